//! Ways to set a ring up that are newer than 6.12.

use crate::*;
use io_uring::{IoUring, squeue::Flags};
use std::io::Write;

#[test]
fn a_drain_waits_for_a_chain() {
    for mut rig in Rig::asynchronous() {
        let (ours, mut peer) = socket_pair();
        rig.submit(&rig.chain(&Run::new(0).file(&ours), &build(listen)));
        rig.submit(&[with_flags(nop(1), Flags::IO_DRAIN)]);
        assert!(rig.ring.completion().is_empty());
        peer.write_all(b"x").unwrap();
        assert_eq!([rig.wait(), rig.wait()], [(0, 0), (1, 0)]);
    }
}

#[test]
fn an_empty_entry_of_the_buffer_table_is_no_window() {
    let donor = Rig::new(Mode::Plain, 1);
    let program = donor.load(&[nop(0)]);
    let ring = IoUring::new(8).unwrap();
    ring.submitter().register_buffers_sparse(1).unwrap();
    let mut rig = Rig { ring, ..donor };
    rig.submit(&[rig.head(&Run::new(0), &program)]);
    assert_eq!(rig.wait_for(1), [(0, -libc::EFAULT)]);
}
