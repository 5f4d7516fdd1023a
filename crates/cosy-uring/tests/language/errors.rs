//! Which errors steps give, and what a program and its caller see of them.

use std::fs::File;
use std::io::ErrorKind;
use std::net::{TcpListener, TcpStream};
use std::path::Path;

use crate::mounts;
use crate::support::runners;
use crate::twins::{Ending, value};

twins! {
    fn seen(result: Result<()>) -> (bool, bool, Option<i32>) {
        let Err(error) = result else { return (false, false, Some(0)) };
        (error.kind() == ErrorKind::UnexpectedEof, error.kind() == ErrorKind::InvalidInput, error.raw_os_error())
    }

    pub fn fill(mut file: &File) -> Result<()> {
        file.read_exact(&mut [0; 8])
    }

    pub fn fill_seen(file: &File) -> Result<(bool, bool, Option<i32>)> {
        Ok(seen(fill(file)))
    }

    pub fn raise(errno: i32) -> Result<()> {
        Err(Error::from_raw_os_error(errno))
    }

    pub fn same_kind(a: i32, b: i32) -> Result<bool> {
        Ok(Error::from_raw_os_error(a).kind() == Error::from_raw_os_error(b).kind())
    }

    pub fn made(which: u8) -> Result<u8> {
        match which {
            0 => Err(Error::new(ErrorKind::UnexpectedEof, "cut")),
            1 => Err(Error::new(ErrorKind::InvalidData, "odd")),
            2 => Err(ErrorKind::WriteZero.into()),
            3 => Err(Error::other("else")),
            4 => Err(Error::new(ErrorKind::WouldBlock, "later")),
            _ => u8::try_from(which as u32 * 100).map_err(Error::other),
        }
    }

    pub fn made_seen(which: u8) -> Result<(bool, bool, Option<i32>)> {
        Ok(seen(made(which).map(drop)))
    }

    pub fn refused_by_std(path: &Path, file: &File) -> Result<(u8, u8)> {
        let all = [
            seen(File::open(path).map(drop)),
            seen(fs::metadata(path).map(drop)),
            seen(fs::rename("/no/such/file", path)),
            seen(file.set_len(u64::MAX)),
        ];
        Ok((all.iter().filter(|it| it.1).count() as u8, all.iter().filter(|it| it.2.is_none()).count() as u8))
    }

    pub fn moves_nothing(path: &Path, len: usize) -> Result<()> {
        let (mut buffer, mut file) = ([0; 1], File::options().write(true).open(path)?);
        file.read_exact(&mut buffer[..len])?;
        file.read_exact_at(&mut buffer[..len], u64::MAX)?;
        File::open(path)?.write_all(&buffer[..len])
    }

    pub fn removed_listing(dir: &Path) -> Result<(usize, bool)> {
        fs::create_dir(dir)?;
        let mut entries = fs::read_dir(dir)?;
        fs::remove_dir(dir)?;
        Ok((entries.by_ref().count(), entries.count() == 0))
    }

    pub fn open_with(path: &Path, flags: i32, mode: u32) -> Result<u32> {
        let _ = fs::remove_file(path);
        Ok(File::options().write(true).create(true).custom_flags(flags).mode(mode).open(path)?.metadata()?.mode())
    }

    pub fn connect_in_vain(address: SocketAddr) -> Result<(bool, Option<i32>)> {
        let error = TcpStream::connect_timeout(&address, Duration::from_millis(5)).unwrap_err();
        Ok((error.kind() == ErrorKind::TimedOut, error.raw_os_error()))
    }
}

#[test]
fn a_read_that_fails_with_enodata_is_no_end_of_file() {
    mounts::with_right_to_mount(|| {
        let (bad, empty) = (mounts::context(), File::open("/dev/null").unwrap());
        let expected = (false, false, Some(libc::ENODATA));
        assert_eq!(agree_every_way!(fill_seen(&bad)), value(expected));
        assert_eq!(
            agree_every_way!(fill_seen(&empty)),
            value((true, false, None::<i32>))
        );
        assert_ne!(
            agree_every_way!(fill(&bad)),
            Ending::Error(ErrorKind::UnexpectedEof)
        );
        for runner in runners() {
            let error = runner.run(optimised::fill(&bad)).unwrap_err();
            assert_eq!(
                (error.kind(), error.errno()),
                (cosy::ErrorKind::Io, libc::ENODATA)
            );
        }
    });
}

#[test]
fn an_errno_keeps_its_kind_inside_and_outside() {
    for errno in (1..134).chain([4087]) {
        agree!(raise(errno));
        for other in [libc::EBADF, libc::EACCES, libc::ELOOP] {
            agree!(same_kind(errno, other));
        }
    }
}

#[test]
fn a_number_that_is_no_errno_is_refused_by_name() {
    for (ring, number) in crate::support::rings().zip([0, 4088, -1]) {
        let error = ring.run_blocking(optimised::raise(number)).unwrap_err();
        assert!(error.to_string().contains("an errno is 1 to"), "{error}");
    }
}

#[test]
fn an_error_that_a_program_makes_has_its_kind_its_cause_and_no_errno() {
    for which in 0..6 {
        agree!(made(which));
        agree!(made_seen(which));
    }
    for ring in crate::support::rings() {
        for (which, cause) in [(1, "odd"), (5, "TryFromIntError")] {
            let error = ring.run_blocking(optimised::made(which)).unwrap_err();
            assert_eq!(error.operation(), Some(cause));
        }
    }
}

#[test]
fn what_std_refuses_by_itself_has_no_errno() {
    let file = tempfile::tempfile().unwrap();
    assert_eq!(
        agree!(refused_by_std(Path::new("a\0b"), &file)),
        value((4, 4))
    );
    assert_eq!(
        agree!(refused_by_std(Path::new("/no/such"), &file)),
        value((1, 1))
    );
}

#[test]
fn reading_or_writing_all_of_nothing_cannot_fail() {
    let null = Path::new("/dev/null");
    assert_eq!(agree_every_way!(moves_nothing(null, 0)), value(()));
    assert_ne!(agree_every_way!(moves_nothing(null, 1)), value(()));
}

#[test]
fn the_listing_of_a_removed_folder_ends() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("gone");
    assert_eq!(agree_every_way!(removed_listing(&path)), value((0, true)));
}

#[test]
fn open_takes_every_flag_and_mode() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("file");
    for bit in 0..32 {
        agree!(open_with(&path, 1 << bit, 0o600));
        agree!(open_with(&path, 0, 0o600 | 1 << bit));
    }
    for flags in [-1, libc::O_TMPFILE, 1 << 30 | libc::O_DSYNC] {
        agree_every_way!(open_with(&path, flags, u32::MAX));
    }
}

#[test]
fn a_connect_that_times_out_has_no_errno() {
    // A listener whose queue is full drops further requests.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    rustix::net::listen(&listener, 0).unwrap();
    let address = listener.local_addr().unwrap();
    let _queued = TcpStream::connect(address).unwrap();
    assert!(cosy::prelude::DescriptorExt::wait_readable(&listener, None).unwrap());
    assert_eq!(agree!(connect_in_vain(address)), value((true, None::<i32>)));
}
