//! What a thread may do in a process that is confined, a run may do too, and no more.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use cosy::{Compound, Engine, Ring, RingBuilder, Shared, cosy};
use rustix::process::Resource;

use crate::fixtures::*;
use crate::support::{Runner, become_unprivileged, engines, in_own_process};
use crate::watch::*;

cosy! {
    fn read_file(path: &Path) -> Result<u8> {
        let mut file = File::open(path)?;
        let mut byte = [0u8; 1];
        while file.read(&mut byte)? != 0 {}
        Ok(byte[0])
    }

    fn append(path: &Path) -> Result<()> {
        let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
        file.write_all(b"a")?;
        File::create(path.with_extension("new"))?.write_all(b"b")
    }
}

#[test]
fn files_open_where_seccomp_hides_openat2() {
    in_own_process(|| {
        intercept(libc::SYS_openat2, None, libc::ENOSYS);
        each(EVERY_WAY, |runner| {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("log");
            runner.run(append(&path)).unwrap();
            runner.run(append(&path)).unwrap();
            assert_eq!(fs::read(&path).unwrap(), b"aa");
            assert_eq!(fs::metadata(&path).unwrap().permissions().mode(), 0o100600);
            let other = path.with_extension("new");
            assert_eq!(runner.run(read_file(&other)).unwrap(), b'b');
        });
    });
}

/// Makes rings as root, uses half of them, leaves root, and uses them all.
fn leave_root_with(builders: Vec<RingBuilder>) {
    watched(move || {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
        let [public, secret] = [("public", 0o644), ("secret", 0)].map(|(name, mode)| {
            let path = folder.path().join(name);
            fs::write(&path, b"x").unwrap();
            fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
            path
        });
        let mut runners = Vec::new();
        for builder in builders {
            for &way in EVERY_WAY {
                let [used, fresh] = [(); 2].map(|()| Runner::new(builder.clone(), way));
                assert_eq!(used.run(read_file(&public)).unwrap(), b'x');
                runners.extend([used, fresh]);
            }
        }
        become_unprivileged();
        for (index, runner) in runners.iter().enumerate() {
            println!("ring {index}: {}, {:?}", runner.engine(), runner.way);
            let error = runner.run(read_file(&secret)).unwrap_err();
            assert_eq!(error.errno(), libc::EACCES, "{error}");
            assert_eq!(runner.run(read_file(&public)).unwrap(), b'x');
            assert_ne!(runner.engine(), Engine::Kernel);
        }
    });
}

/// `builder` with the best engine, and with each stock one.
fn with_engines(builder: RingBuilder) -> Vec<RingBuilder> {
    // SAFETY: the test has a process of its own, in which no other thread reads the environment.
    unsafe { std::env::remove_var("COSY_ENGINE") };
    let others = engines()[1..].iter();
    let forced = others.map(|&engine| builder.clone().engine(engine));
    forced.chain([builder.clone()]).collect()
}

#[test]
fn a_ring_goes_on_with_the_best_engine_that_is_left_after_setuid() {
    in_own_process(|| leave_root_with(with_engines(Ring::builder())));
}

#[test]
fn a_polling_thread_does_not_keep_the_rights_of_root_after_setuid() {
    in_own_process(|| {
        let polled = Ring::builder().sqpoll(Duration::from_millis(1));
        leave_root_with(with_engines(polled));
    });
}

/// A program is loaded once for the whole process, so each first use needs a block of its own.
macro_rules! summers {
    ($($start:literal)*) => {
        [$({
            cosy! {
                fn sum(file: &File) -> Result<u32> {
                    let mut sum = $start;
                    for offset in 0..3 {
                        let mut byte = [0u8; 1];
                        file.read_exact_at(&mut byte, offset)?;
                        thread::sleep(Duration::from_micros(50));
                        sum += byte[0] as u32;
                    }
                    Ok(sum)
                }
            }
            (|file| sum(file)) as fn(&Shared<File>) -> Compound<'_, u32>
        }),*]
    };
}

#[test]
fn a_block_runs_for_the_first_time_when_no_fd_is_free() {
    in_own_process(|| {
        let sums = summers!(0 1 2 3 4);
        each(EVERY_WAY, move |runner| {
            let file = Shared::new(file_of(&[1, 2, 3]));
            assert_eq!(runner.run(sums[4](&file)).unwrap(), 10);
            let limit = set_limit(Resource::Nofile, Some(3));
            let sum = runner.run(sums[runner.way as usize](&file));
            set_limit(Resource::Nofile, limit);
            assert_eq!(sum.unwrap(), 6 + runner.way as u32);
        });
    });
}
