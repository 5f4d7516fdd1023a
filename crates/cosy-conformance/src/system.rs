//! What the kernel says about itself and this process, and the limits that it sets.

/// The major and minor version of the running kernel.
pub fn kernel_version() -> (u32, u32) {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let mut numbers = release.split('.').map(|number| number.parse().unwrap());
    (numbers.next().unwrap(), numbers.next().unwrap())
}

/// Lets the process hold `files` files.
pub fn allow_files(files: u64) {
    let limit = libc::rlimit {
        rlim_cur: files,
        rlim_max: files,
    };
    // SAFETY: `limit` outlives the call.
    let result = unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) };
    assert_eq!(result, 0, "{}", std::io::Error::last_os_error());
}

/// The number behind `key:` in a file of `/proc`.
pub fn proc_number(path: &str, key: &str) -> u64 {
    let text = std::fs::read_to_string(path).unwrap();
    number_behind(&text, key).unwrap_or_else(|| panic!("no {key} in {path}:\n{text}"))
}

pub(crate) fn number_behind(text: &str, key: &str) -> Option<u64> {
    let number = |line: &str| {
        line.trim()
            .strip_prefix(key)?
            .strip_prefix(':')?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    };
    text.lines().find_map(number)
}
