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

fn register(rig: &Rig, memory: &Window, len: usize, tag: u64) {
    let buffer = libc::iovec {
        iov_base: memory.pointer(0, len).cast(),
        iov_len: len,
    };
    let submitter = rig.ring.submitter();
    // SAFETY: the kernel pins the pages, and `Window` allows for writes at any time.
    unsafe { submitter.register_buffers_update(0, &[buffer], Some(&[tag])) }.unwrap();
}

#[test]
fn a_buffers_tag_follows_the_cqe_of_its_last_run() {
    const TAG: u64 = 77;
    let (file, run) = (file_with(b""), Run::new(0));
    let ends_on_worker = build(|b| {
        listen(b);
        fsync(b, 1);
    });
    for mut rig in Rig::asynchronous() {
        let (ours, mut peer) = socket_pair();
        register(&rig, &rig.window, run.window_bytes as usize, TAG);
        rig.start(&run.clone().file(&ours).file(&file), &ends_on_worker);
        rig.ring.submitter().unregister_buffers().unwrap();
        rig.assert_quiet();
        peer.write_all(b"x").unwrap();
        assert_eq!([rig.wait(), rig.wait()], [(0, 0), (TAG, 0)]);
    }
}

#[test]
#[ignore = "the kernel maps no buffer that is larger than memory: boot with --memory 6144"]
fn direct_io_finds_a_window_that_lies_4_gib_into_its_buffer() {
    use std::os::{fd::AsRawFd, unix::fs::OpenOptionsExt};
    const FAR: usize = 4 << 30;
    const PIECE: usize = 4 << 20;
    // The same few pages stand in for all that comes before the window.
    let (memory, filler) = (
        Window::new(FAR + PIECE),
        tempfile::tempfile_in("/dev/shm").unwrap(),
    );
    filler.set_len(PIECE as u64).unwrap();
    for at in (0..FAR).step_by(PIECE) {
        let (at, how) = (
            memory.pointer(at, PIECE).cast(),
            libc::MAP_SHARED | libc::MAP_FIXED,
        );
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: this replaces pages of `memory`, to which there is no reference.
        let mapped = unsafe { libc::mmap(at, PIECE, access, how, filler.as_raw_fd(), 0) };
        assert_eq!(mapped, at);
    }
    let source = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&source, pattern(4096)).unwrap();
    let mut options = std::fs::File::options();
    let direct = options
        .read(true)
        .custom_flags(libc::O_DIRECT)
        .open(&source)
        .unwrap();

    let (mut rig, run) = (Rig::new(Mode::Plain, 1), Run::new(0).file(&direct));
    let program = rig.load(&build(|b| {
        b.step(R0, Step::read_at(0, Span::new(0, 4096), 0))
    }));
    let (mut head, frame) = (rig.head(&run, &program), run.frame as usize);
    memory.write(
        FAR + frame,
        &rig.window.read(frame, Run::FRAME_ROOM as usize),
    );
    let addr = std::mem::offset_of!(cosy_sys::cosy_head, addr);
    head.0[addr..][..8].copy_from_slice(&(memory.pointer(FAR, 0) as u64).to_ne_bytes());
    register(&rig, &memory, FAR + PIECE, 0);
    rig.submit(&[head]);
    assert_eq!(rig.wait_for(1), [(0, 0)]);
    assert_eq!(memory.read(FAR, 4096), pattern(4096));
}
