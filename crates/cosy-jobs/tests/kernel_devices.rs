//! The guard on block devices. It runs only in the guest, whose disks are discarded afterwards.

mod harness;

use std::fs;
use std::os::unix::fs::symlink;

use harness::{Folder, fail, number, report};

const RAM_DISK: &str = "/dev/ram0";

#[test]
fn a_device_is_written_only_with_the_flag_and_never_while_mounted() {
    let is_guest = std::env::var_os("COSY_GUEST").is_some();
    assert!(is_guest, "run this with `cargo xtask test --only guest`");
    let folder = Folder::new();
    let start = || {
        let mut start = [0; 8192];
        std::io::Read::read_exact(&mut fs::File::open(RAM_DISK).unwrap(), &mut start).unwrap();
        start
    };
    let before = start();
    symlink(RAM_DISK, folder.path("link")).unwrap();
    for job in [
        "--name=a --filename=/dev/ram0 --rw=write",
        "--name=a --filename=plain:link --rw=randrw --size=16k",
        "--name=/dev/ram0 --rw=write",
    ] {
        fail(&mut folder.harness(job), &["--allow-device-writes"]);
    }
    let read = report(&mut folder.harness("--name=a --filename=link --size=8k --unlink"));
    assert_eq!(number(&read, "jobs/0/read/io_bytes"), 8192);
    assert_eq!((start(), folder.listing().len()), (before, 1));

    let write = "--allow-device-writes --name=a --rw=write --size=8k --verify=crc32c --filename";
    report(folder.harness(write).args([RAM_DISK, "--direct"]));
    assert_ne!(start(), before);

    let mounts = fs::read_to_string("/proc/mounts").unwrap();
    let mut disks = mounts
        .lines()
        .filter_map(|line| line.split_once(' '))
        .filter(|(source, _)| ["/dev/vda", "/dev/loop0"].contains(source));
    let (disk, _) = disks.next().expect("the guest's /tmp is on a disk");
    fail(folder.harness(write).arg(disk), &["mounted"]);
}
