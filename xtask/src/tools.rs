//! Running other programs.

use std::env;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::cache;

/// Ways to run a command, with errors that name it.
pub trait Run {
    /// Starts it. It is sent `SIGTERM` if the calling thread ends first.
    fn start(&mut self) -> Result<Child>;
    /// Runs it to a successful end.
    fn run(&mut self) -> Result<()>;
    /// Runs it to a successful end and returns its standard output.
    fn read(&mut self) -> Result<String>;
    /// Runs it to a successful end, showing its output only if it fails.
    fn run_quietly(&mut self) -> Result<()>;
    /// Runs it and returns whether it succeeded, and all that it printed.
    fn capture(&mut self) -> Result<(bool, String)>;
}

impl Run for Command {
    fn start(&mut self) -> Result<Child> {
        let end_with_parent = || {
            // SAFETY: this `prctl` takes no pointers.
            match unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM as libc::c_ulong) } {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            }
        };
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { self.pre_exec(end_with_parent) };
        self.spawn()
            .with_context(|| format!("cannot run {}", self.get_program().display()))
    }

    fn run(&mut self) -> Result<()> {
        let status = self.start()?.wait()?;
        ensure!(status.success(), "`{}` failed ({status})", line(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = self.stdout(Stdio::piped()).start()?.wait_with_output()?;
        let status = output.status;
        ensure!(status.success(), "`{}` failed ({status})", line(self));
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn run_quietly(&mut self) -> Result<()> {
        let (success, text) = self.capture()?;
        ensure!(success, "`{}` failed:\n{}", line(self), text.trim_end());
        Ok(())
    }

    fn capture(&mut self) -> Result<(bool, String)> {
        self.stdin(Stdio::null());
        self.stdout(Stdio::piped()).stderr(Stdio::piped());
        let output = self.start()?.wait_with_output()?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Ok((output.status.success(), text))
    }
}

fn line(command: &Command) -> String {
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    words.join(" ")
}

/// `cargo` with these space-separated arguments, in the root of the checkout.
pub fn cargo(args: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(args.split(' ')).current_dir(cache::repo());
    // `cargo run` set these for xtask. Build scripts that watch them would run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
    command
}

/// The user's `PATH`, followed by the folders that Debian gives to root alone.
pub fn root_path() -> OsString {
    let mut path = env::var_os("PATH").unwrap_or("/usr/bin:/bin".into());
    path.push(":/usr/sbin:/sbin");
    path
}
