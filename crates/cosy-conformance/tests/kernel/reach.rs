//! A window that grows beyond its registered buffer.

use crate::*;
use cosy_isa::{Intrinsic, view_address};
use cosy_sys::cosy_head;
use io_uring::types::CancelBuilder;
use libc::ENOMEM;
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
use rustix::process::{Resource, Uid};
use rustix::thread::{self, CapabilitySet, CapabilitySets};
use std::mem::offset_of;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;

const PAGE: usize = 4096;
/// What is registered. The frame is in its first page.
const FRONT: usize = 2 * PAGE;
/// What the first growth pins. Each later one doubles it.
const FIRST: usize = 64 << 10;
/// It is no power of two, and ends inside a page.
const REACH: usize = 9 * FIRST + 100;
const MAPPED: usize = 10 * FIRST;

/// Gives `rig` a new window, of which only the front is registered.
fn reaching(mut rig: Rig) -> Rig {
    rig.ring.submitter().unregister_buffers().unwrap();
    rig.window = Window::new(MAPPED);
    let buffer = libc::iovec {
        iov_base: rig.window.pointer(0, MAPPED).cast(),
        iov_len: FRONT,
    };
    // SAFETY: the advice changes no content. The kernel pins the pages, and `Window` allows for writes at any time.
    unsafe {
        libc::madvise(buffer.iov_base, MAPPED, libc::MADV_NOHUGEPAGE);
        rig.ring.submitter().register_buffers(&[buffer]).unwrap();
    }
    rig
}

fn growing() -> Run {
    Run {
        window_bytes: FRONT as u32,
        reach: REACH as u32,
        frame: 1024,
        ..patient(0)
    }
}

/// Runs `program` in every way, loaded and inline, in a new window that starts with `contents`.
fn in_every_way(run: &Run, program: &[Sqe], contents: &[u8], check: impl Fn(&Rig, Outcome)) {
    for mut rig in Rig::all() {
        for way in [Rig::run, Rig::run_inline] {
            rig = reaching(rig);
            rig.window.write(0, contents);
            let outcome = way(&mut rig, run, program);
            check(&rig, outcome);
        }
    }
}

/// Maps `len` bytes of the window anew: to the start of `file`, or else so that nothing can access them.
fn remap(window: &Window, offset: usize, len: usize, file: Option<&File>) {
    let (access, kind, fd) = match file {
        Some(file) => (
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_SHARED,
            file.as_raw_fd(),
        ),
        None => (libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1),
    };
    let at = window.pointer(offset, len).cast();
    // SAFETY: the range is the window's, to which no reference exists.
    let mapped = unsafe { libc::mmap(at, len, access, kind | libc::MAP_FIXED, fd, 0) };
    assert_eq!(mapped, at);
}

fn shared_memory(len: usize) -> File {
    let file = File::from(memfd_create("reach", MemfdFlags::ALLOW_SEALING).unwrap());
    file.set_len(len as u64).unwrap();
    file
}

/// The bytes that this process is charged for pinning.
fn pinned() -> usize {
    proc_number("/proc/self/status", "VmPin") as usize * 1024
}

/// Makes this thread a user who may run compounds and lock `bytes`. No other test may use `uid`.
fn become_user(uid: u32, bytes: usize) {
    set_limit(Resource::Memlock, bytes as u64);
    thread::set_keep_capabilities(true).unwrap();
    let uid = Uid::from_raw(uid);
    thread::set_thread_res_uid(uid, uid, uid).unwrap();
    let kept = CapabilitySets {
        effective: CapabilitySet::SYS_ADMIN,
        permitted: CapabilitySet::SYS_ADMIN,
        inheritable: CapabilitySet::empty(),
    };
    thread::set_capabilities(None, kept).unwrap();
}

/// Loads the byte whose address is the run's first value.
fn touch(b: &mut Builder) {
    b.load(Type::U8, R2, R1);
}

#[test]
fn a_loop_of_loads_and_stores_takes_each_turn_once() {
    // The first word straddles the end of the front, and later ones each end of what is pinned.
    let places = || (FRONT - 4..REACH - 8).step_by(PAGE);
    let program = build(|b| {
        b.mov(R3, FRONT - 4);
        let top = b.here();
        b.load(Type::U64, R2, R3);
        b.wrapping(AluOp::Add, Type::U64, R1, R1, R2);
        b.mov(R2, R2 + 1);
        b.store(Type::U64, R3, R2);
        b.mov(R3, R3 + PAGE as i64);
        b.branch(Cond::Lt, Type::U64, R3, REACH - 8, top);
        b.exit(1);
    });
    let before = pattern(MAPPED);
    let (mut after, mut sum) = (before.clone(), 0u64);
    for at in places() {
        let word = u64::from_le_bytes(*before[at..].first_chunk().unwrap());
        after[at..][..8].copy_from_slice(&(word + 1).to_le_bytes());
        sum = sum.wrapping_add(word);
    }
    in_every_way(&growing(), &program, &before, |rig, outcome| {
        assert_eq!(outcome.values(), [sum]);
        assert!(rig.window.read(PAGE, MAPPED - PAGE) == after[PAGE..]);
    });
}

#[test]
fn a_window_that_starts_inside_a_page_grows_from_there() {
    const SHIFT: usize = 520;
    let program = build(|b| {
        b.store(Type::U8, REACH - 1, R1);
        b.store(Type::U8, PAGE, R1);
    });
    let mut rig = reaching(Rig::new(Mode::Plain, 1));
    let (run, program) = (growing().value(7), rig.load(&program));
    let mut head = rig.head(&run, &program);
    let mut set = |at: usize, bytes: &[u8]| head.0[at..][..bytes.len()].copy_from_slice(bytes);
    let start = rig.window.pointer(SHIFT, 0) as u64;
    set(offset_of!(cosy_head, addr), &start.to_ne_bytes());
    let (frame, len) = (run.frame - SHIFT as u32, (FRONT - SHIFT) as u32);
    set(offset_of!(cosy_head, frame), &frame.to_ne_bytes());
    set(offset_of!(cosy_head, len), &len.to_ne_bytes());
    rig.submit(&[head]);
    rig.finish(&run).unwrap();
    for at in [PAGE, REACH - 1] {
        assert_eq!(rig.window.read(SHIFT + at - 1, 3), [0, 7, 0]);
    }
}

#[test]
fn intrinsics_grow_it_for_what_they_read_and_what_they_write() {
    let program = build(|b| {
        let (to, byte) = (Span::new(PAGE, FIRST - PAGE), 7.into());
        b.intrinsic(Intrinsic::Fill { to, byte });
        // The copy overlaps its source, so making any of it twice would show.
        let (to, from) = (Span::new(PAGE + 10, FIRST), PAGE.into());
        b.intrinsic(Intrinsic::Copy { to, from });
        b.intrinsic(Intrinsic::Format {
            dst: R1,
            ty: Type::U64,
            to: Span::new(2 * FIRST - 2, 20),
            value: 12345.into(),
        });
        b.intrinsic(Intrinsic::Compare {
            dst: R2,
            left: Span::new(PAGE, 8),
            right: Span::new(4 * FIRST, 8),
        });
        b.intrinsic(Intrinsic::FindByte {
            dst: R3,
            haystack: Span::new(PAGE, REACH - PAGE),
            byte: 9.into(),
        });
        b.exit(3);
    });
    let mut before = vec![0; REACH];
    before[REACH - 1] = 9;
    let mut after = before.clone();
    after[PAGE..FIRST + 10].fill(7);
    after[2 * FIRST - 2..][..5].copy_from_slice(b"12345");
    in_every_way(&growing(), &program, &before, |rig, outcome| {
        assert_eq!(outcome.values(), [5, 1, (REACH - 1 - PAGE) as u64]);
        assert!(rig.window.read(PAGE, REACH - PAGE) == after[PAGE..]);
    });
}

#[test]
fn steps_that_grow_it_move_their_bytes_once() {
    let bytes = pattern(2 * FIRST);
    let file = file_with(&bytes);
    let program = build(|b| {
        b.step(R1, Step::read_at(0, Span::new(PAGE, bytes.len()), 0));
        b.step(R2, Step::Pipe);
        b.wrapping(AluOp::Shr, Type::U64, R3, R2, 32);
        b.wrapping(AluOp::Mov, Type::U32, R4, R0, R2);
        b.step(R0, Step::write_all(R3, Span::new(4 * FIRST - 2, 4)));
        b.step(R2, Step::read(R4, Span::new(REACH - 8, 8)));
        b.exit(2);
    });
    let mut before = vec![0; REACH];
    before[4 * FIRST - 2..][..4].copy_from_slice(b"once");
    in_every_way(&growing().file(&file), &program, &before, |rig, outcome| {
        assert_eq!(outcome.values(), [bytes.len() as u64, 4]);
        assert!(rig.window.read(PAGE, bytes.len()) == bytes);
        assert_eq!(rig.window.read(REACH - 8, 8), b"once\0\0\0\0");
    });
}

#[test]
fn direct_reads_land_in_it_before_and_after_each_growth() {
    let (bytes, named) = (pattern(3 * PAGE), tempfile::NamedTempFile::new_in("/tmp"));
    let named = named.unwrap();
    named.as_file().write_all_at(&bytes, 0).unwrap();
    named.as_file().sync_all().unwrap();
    let mut options = File::options();
    let file = options.read(true).custom_flags(libc::O_DIRECT).open(&named);
    let file = file.unwrap();
    let reads = [
        (PAGE, PAGE),
        (FRONT, 3 * PAGE),
        (FIRST - PAGE, 3 * PAGE),
        (9 * FIRST - PAGE, PAGE),
        (FIRST / 2, 2 * PAGE),
    ];
    let program = build(|b| {
        for (at, len) in reads {
            b.step(R0, Step::read_at(0, Span::new(at, len), 0));
        }
    });
    let mut after = vec![0; MAPPED];
    for (at, len) in reads {
        after[at..][..len].copy_from_slice(&bytes[..len]);
    }
    in_every_way(&growing().file(&file), &program, &[], |rig, outcome| {
        outcome.unwrap();
        assert!(rig.window.read(PAGE, MAPPED - PAGE) == after[PAGE..]);
    });
}

#[test]
fn views_keep_their_place_and_what_they_were_lent() {
    let bytes = pattern(PAGE);
    let (file, near, far) = (file_with(&bytes), view_address(0), view_address(2));
    let bind = |b: &mut Builder, view, at: usize| {
        let range = Span::new(at, PAGE);
        b.push(Instruction::View { view, range });
        b.step(R0, Step::read_at(0, Span::new(view_address(view), PAGE), 0));
    };
    let program = build(|b| {
        bind(b, 0, PAGE);
        b.store(Type::U8, FRONT, R0);
        b.load(Type::U8, R1, near + 5);
        bind(b, 2, FIRST);
        b.store(Type::U8, REACH - 1, R0);
        b.load(Type::U8, R2, far + 6);
        for (view, at) in [(near, 2 * FIRST), (far, 3 * FIRST)] {
            b.store(Type::U8, view, R0);
            let (to, from) = (Span::new(at, PAGE), view.into());
            b.intrinsic(Intrinsic::Copy { to, from });
        }
        b.exit(2);
    });
    let (stored, lent) = ([&[0], &bytes[1..]].concat(), std::cell::Cell::new(0));
    in_every_way(&growing().file(&file), &program, &[], |rig, outcome| {
        assert_eq!(outcome.values(), [bytes[5], bytes[6]].map(u64::from));
        lent.update(|sum| sum + rig.counter("CosySharedReads"));
        for at in [2 * FIRST, 3 * FIRST] {
            assert!(rig.window.read(at, PAGE) == stored);
        }
    });
    // Writeback can hold the page during any one run, which then rightly copies it.
    assert_ne!(lent.get(), 0);
    assert!(contents(&file) == bytes);
}

#[test]
fn an_undo_block_grows_it() {
    let program = build(|b| {
        arm(b, |b| b.store(Type::U8, REACH - 1, R1));
        let (errno, detail) = (libc::EIO.into(), 3.into());
        b.push(Instruction::Fail { errno, detail });
    });
    in_every_way(&growing().value(7), &program, &[], |rig, outcome| {
        let failure = outcome.unwrap_err();
        assert_eq!(
            (failure.reason, failure.errno, failure.detail),
            (Reason::Fail, libc::EIO, 3)
        );
        assert_eq!(rig.window.read(REACH - 1, 1), [7]);
    });
}

#[test]
fn an_access_past_the_reach_has_no_effect() {
    let accesses: [Body; 5] = [
        |b| b.load(Type::U8, R1, REACH),
        |b| b.store(Type::U16, REACH - 1, R1),
        |b| {
            let (to, byte) = (Span::new(REACH - 8, 9), R1.into());
            b.intrinsic(Intrinsic::Fill { to, byte });
        },
        |b| b.step(R0, Step::read_at(0, Span::new(REACH - 8, 9), 0)),
        |b| {
            let range = Span::new(REACH - 8, 9);
            b.push(Instruction::View { view: 0, range });
        },
    ];
    let file = file_with(&pattern(9));
    let run = growing().value(0x0707).file(&file);
    for mut rig in Rig::all().map(reaching) {
        for access in accesses {
            let failure = rig.run(&run, &build(access)).failure();
            assert_eq!(failure, (0, Reason::BadAddress, EFAULT));
            assert_eq!(rig.window.read(REACH - 8, 16), [0; 16]);
        }
    }
}

#[test]
fn the_next_run_has_only_its_own_reach() {
    let program = build(touch);
    for mut rig in Rig::all().map(reaching) {
        for reach in [0, FRONT as u32] {
            let run = growing().value(FRONT as u64);
            rig.run(&run, &program).unwrap();
            let failure = rig.run(&Run { reach, ..run }, &program).failure();
            assert_eq!(failure, (0, Reason::BadAddress, EFAULT));
        }
    }
}

#[test]
fn a_range_that_is_not_mapped_fails_the_run_and_leaves_the_rest_to_its_undo_blocks() {
    // No other thread may map anything in the hole.
    in_own_process(|| {
        let program = build(|b| {
            arm(b, |b| b.store(Type::U32, FIRST - 4, R1));
            touch(b);
        });
        let run = growing().value(FIRST as u64);
        for mut rig in Rig::all() {
            for unmap in [false, true] {
                rig = reaching(rig);
                let (loaded, hole) = (rig.load(&program), 2 * FIRST - PAGE);
                remap(&rig.window, hole, PAGE, None);
                if unmap {
                    // SAFETY: the page is the window's, to which no reference exists.
                    unsafe { libc::munmap(rig.window.pointer(hole, PAGE).cast(), PAGE) };
                }
                rig.submit(&[rig.head(&run, &loaded)]);
                let (_, reason, errno) = rig.finish(&run).failure();
                assert_eq!((reason, errno), (Reason::NoMemory, EFAULT));
                assert_eq!(rig.window.read(FIRST - 4, 4), (FIRST as u32).to_le_bytes());
            }
        }
    });
}

#[test]
fn a_user_grows_it_up_to_rlimit_memlock_and_gets_all_of_that_back() {
    const ALLOWED: usize = 8 * FIRST;
    in_own_process(|| {
        become_user(4246, FRONT + ALLOWED);
        // Inline, since machine code would count too.
        let program = build(touch);
        for mut rig in Rig::all().map(reaching) {
            for _ in 0..2 {
                let run = |at: usize| growing().value(at as u64);
                rig.run_inline(&run(ALLOWED - 1), &program).unwrap();
                assert_eq!(pinned(), FRONT);
                let failure = rig.run_inline(&run(ALLOWED), &program).failure();
                assert_eq!(failure, (0, Reason::NoMemory, ENOMEM));
                assert_eq!(pinned(), FRONT);
            }
            // A closed ring would give its buffer back only later.
            rig.ring.submitter().unregister_buffers().unwrap();
        }
    });
}

#[test]
fn its_pages_are_pinned_only_until_the_run_ends() {
    #[derive(Clone, Copy, Debug)]
    enum End {
        Success,
        Failure,
        Cancel,
        ClosedRing,
    }
    let program = build(|b| {
        touch(b);
        say(b, "!");
        b.step(R0, Step::read(0, Span::new(PAGE, 8)));
        b.load(Type::U64, R1, PAGE);
        touch(b);
    });
    let end_by = |mode, end| {
        println!("by {end:?}");
        let mut rig = reaching(Rig::new(mode, 1));
        let (memory, (ours, mut peer)) = (shared_memory(MAPPED - FRONT), socket_pair());
        remap(&rig.window, FRONT, MAPPED - FRONT, Some(&memory));
        // Linux 7.3 does not count the registered buffers of root.
        let registered = pinned();
        let run = growing().value(FIRST as u64).file(&ours);
        rig.start(&run, &program);
        peer.read_exact(&mut [0]).unwrap();
        assert_eq!(pinned(), registered + 2 * FIRST);

        let mut go_on_to = |at: usize| peer.write_all(&at.to_le_bytes()).unwrap();
        match end {
            End::Success => {
                go_on_to(REACH - 1);
                assert_eq!(rig.wait_for(1), [(0, 0)]);
            }
            End::Failure => {
                go_on_to(REACH);
                assert_eq!(rig.wait_for(1), [(0, -EFAULT)]);
            }
            End::Cancel => {
                rig.submit(&[cancel(CancelBuilder::user_data(0))]);
                assert_eq!(rig.wait_for(2)[0], (0, -ECANCELED));
            }
            End::ClosedRing => {}
        }
        if !matches!(end, End::ClosedRing) {
            assert_eq!(pinned(), registered);
        }
        drop(rig);
        let start = std::time::Instant::now();
        while pinned() != 0 {
            assert!(start.elapsed() < PATIENCE, "{} bytes are pinned", pinned());
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        // This is refused while any page of the file is pinned.
        assert_eq!(fcntl_add_seals(&memory, SealFlags::WRITE), Ok(()));
    };
    in_own_process(|| {
        for mode in Mode::ALL {
            for end in [End::Success, End::Failure, End::Cancel, End::ClosedRing] {
                end_by(mode, end);
            }
        }
    });
}

#[test]
fn a_page_that_is_mapped_many_times_counts_each_time() {
    in_own_process(|| {
        become_user(4247, FRONT + 8 * FIRST);
        let (mut rig, page) = (reaching(Rig::new(Mode::Plain, 1)), shared_memory(PAGE));
        for at in (FRONT..MAPPED).step_by(PAGE) {
            remap(&rig.window, at, PAGE, Some(&page));
        }
        let run = growing().value(REACH as u64 - 1);
        let failure = rig.run_inline(&run, &build(touch)).failure();
        assert_eq!(failure, (0, Reason::NoMemory, ENOMEM));
    });
}

#[test]
fn a_step_that_grows_it_is_counted_once() {
    let (mut rig, file) = (reaching(Rig::new(Mode::Plain, 1)), file_with(b"x"));
    let program = build(|b| b.step(R0, Step::read_at(0, Span::new(REACH - 1, 1), 0)));
    rig.run(&growing().file(&file), &program).unwrap();
    assert_eq!(rig.counter("CosySteps"), 1);
}

#[test]
fn the_window_grows_under_the_steps_of_other_strands() {
    let (bytes, fifo) = (pattern(PAGE), Fifo::new());
    let file = direct_file(&bytes);
    let program = build(|b| {
        b.store(Type::U8, FIRST - 1, R0);
        spawn(b, 0, |b| fifo.open(b, libc::O_RDONLY));
        for at in [2 * PAGE, FIRST, 2 * FIRST, 8 * FIRST] {
            spawn(b, 0, |b| {
                b.step(R0, Step::read_at(0, Span::new(at, PAGE), 0))
            });
        }
        join(b, 4);
        fifo.open(b, libc::O_WRONLY);
        join(b, 1);
    });
    in_every_way(&growing().file(&file), &program, &[], |rig, outcome| {
        outcome.unwrap();
        for at in [2 * PAGE, FIRST, 2 * FIRST, 8 * FIRST] {
            assert!(rig.window.read(at, PAGE) == bytes, "at {at}");
        }
    });
}

#[test]
fn the_window_grows_for_a_step_that_only_a_worker_looks_at() {
    let (folder, fifo) = (tempfile::tempdir().unwrap(), Fifo::new());
    let program = build(|b| {
        spawn(b, 0, |b| fifo.open(b, libc::O_RDONLY));
        let (file, buffer) = (0.into(), Span::new(4 * FIRST, PAGE));
        b.step(
            R0,
            Step::Seek {
                file,
                offset: 0.into(),
                whence: 0,
            },
        );
        b.step(R2, Step::Getdents { file, buffer });
        expect(b, Cond::Gt, R2, 0);
        fifo.open(b, libc::O_WRONLY);
        join(b, 1);
    });
    let folder = File::open(&folder).unwrap();
    in_every_way(&growing().file(&folder), &program, &[], |_, outcome| {
        _ = outcome.unwrap()
    });
}
