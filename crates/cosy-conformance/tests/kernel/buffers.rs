//! A run works in the pages that its buffer's index names when it is submitted.

use crate::*;
use std::os::fd::AsRawFd;

const BYTES: usize = (Run::MEMORY_BYTES + 64 * Run::FRAME_ROOM) as usize;

/// Gives the rig a new window at the same index, and returns the old one.
fn replace_window(rig: &mut Rig) -> Window {
    let old = std::mem::replace(&mut rig.window, Window::new(BYTES));
    let new = libc::iovec {
        iov_base: rig.window.pointer(0, BYTES).cast(),
        iov_len: BYTES,
    };
    let submitter = rig.ring.submitter();
    // SAFETY: the kernel pins the pages, and `Window` allows for writes at any time.
    unsafe { submitter.register_buffers_update(0, &[new], None) }.unwrap();
    old
}

fn receive(rig: &mut Rig, byte: u8) {
    let (ours, mut peer) = socket_pair();
    peer.write_all(&[byte]).unwrap();
    rig.run(&Run::new(1).file(&ours), &build(listen)).unwrap();
    assert_eq!(rig.window.read(0, 1), [byte]);
}

#[test]
fn a_replaced_buffer_is_left_to_the_runs_that_began_in_it() {
    for mut rig in Rig::asynchronous() {
        let (ours, mut peer) = socket_pair();
        let run = Run::new(0).file(&ours);
        rig.start(&run, &build(listen));
        let first = replace_window(&mut rig);
        // The kernel's records of buffers come back at the same addresses.
        for byte in 1..20 {
            receive(&mut rig, byte);
            replace_window(&mut rig);
        }
        peer.write_all(b"x").unwrap();
        assert_eq!(rig.wait_for(1), [(0, 0)]);
        assert_eq!(first.read(0, 1), b"x");
        assert_eq!(rig.window.read(0, 1), [0]);
    }
}

#[test]
fn a_cloned_buffer_outlives_the_ring_that_registered_it() {
    const IORING_REGISTER_CLONE_BUFFERS: u32 = 30;
    let mut rig = Rig::new(Mode::Plain, 64);
    for byte in 1..5 {
        receive(&mut rig, byte);
        let heir = io_uring::IoUring::new(8).unwrap();
        let (to, from) = (
            heir.as_raw_fd(),
            [rig.ring.as_raw_fd(), 0, 0, 0, 0, 0, 0, 0],
        );
        let (call, opcode) = (libc::SYS_io_uring_register, IORING_REGISTER_CLONE_BUFFERS);
        // SAFETY: `from` is a `struct io_uring_clone_buffers`.
        assert_eq!(unsafe { libc::syscall(call, to, opcode, &from, 1) }, 0);
        rig.ring.submitter().unregister_buffers().unwrap();
        rig.ring = heir;
    }
}
