//! Shared memory: who pays for it, how long it lasts, and its mutexes.

use crate::*;
use cosy_isa::{AtomicOp, Intrinsic, shared_address};
use cosy_sys::{COSY_MUTEX_CONTENDED, COSY_MUTEX_LOCKED, COSY_MUTEX_POISONED};
use rustix::thread::futex;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

const PAGE: usize = 4096;
const FIRST: u64 = shared_address(0);

fn word(memory: &Window) -> &AtomicU32 {
    // SAFETY: it is aligned, lasts as long as the borrow, and is only used atomically.
    unsafe { AtomicU32::from_ptr(memory.pointer(0, 4).cast()) }
}

fn lock(b: &mut Builder) {
    let (address, waits) = (FIRST.into(), true);
    b.step(R1, Step::Lock { address, waits });
}

#[test]
fn bad_ranges_are_refused() {
    let (rig, memory) = (Rig::new(Mode::Plain, 1), Window::new(2 * PAGE));
    let start = memory.pointer(0, 0) as u64;
    for (addr, len, errno) in [
        (start, 0, EINVAL),
        (start + 8, 8, EINVAL),
        (start, cosy_sys::COSY_MAX_WINDOW + 1, EINVAL),
        (0, 8, EFAULT),
    ] {
        assert_eq!(
            rig.try_share(addr, len).err(),
            Some(errno),
            "{addr:#x} {len}"
        );
    }
}

#[test]
fn only_its_own_kind_of_fd_is_shared_memory() {
    let (mut rig, file) = (Rig::new(Mode::Plain, 1), file_with(b""));
    let nothing = build(|_| {});
    let program = rig.load(&nothing);
    for fd in [
        -1,
        file.as_raw_fd(),
        program.as_raw_fd(),
        rig.ring.as_raw_fd(),
    ] {
        let run = Run {
            shared: vec![fd],
            ..patient(0)
        };
        assert_eq!(
            rig.run(&run, &nothing).failure(),
            (0, Reason::BadFile, EBADF)
        );
    }
}

#[test]
fn each_memory_has_its_region_and_its_length() {
    let mut rig = Rig::new(Mode::Plain, 1);
    let memories = [(); 6].map(|()| Window::new(PAGE));
    let fds = memories.each_ref().map(|memory| rig.share(memory, 100));
    let run = Run {
        shared: fds.iter().map(AsRawFd::as_raw_fd).collect(),
        ..patient(0)
    };
    let program = build(|b| {
        for index in 0..6 {
            b.mov(R1, index + 1);
            b.store(Type::U8, shared_address(index) + 99, R1);
        }
        b.store(Type::U8, FIRST + 100, R1);
    });
    assert_eq!(
        rig.run(&run, &program).failure(),
        (12, Reason::BadAddress, EFAULT)
    );
    assert_eq!(
        memories.each_ref().map(|it| it.read(99, 1)[0]),
        [1, 2, 3, 4, 5, 6]
    );

    // The next run, which has none, does not find them.
    let load = build(|b| b.load(Type::U8, R1, FIRST));
    assert_eq!(rig.run(&patient(0), &load).failure().1, Reason::BadAddress);
}

#[test]
fn direct_io_goes_into_it() {
    let (bytes, memory) = (pattern(2 * PAGE), Window::new(3 * PAGE));
    let file = direct_file(&bytes);
    let program = build(|b| b.step(R0, Step::read_at(0, Span::new(FIRST + 4096, 8192), 0)));
    for mut rig in Rig::all() {
        memory.write(PAGE, &[0; 2 * PAGE]);
        let fd = rig.share(&memory, 3 * PAGE);
        rig.run(&patient(0).file(&file).memory(&fd), &program)
            .unwrap();
        assert!(memory.read(PAGE, 2 * PAGE) == bytes);
    }
}

#[test]
fn a_run_keeps_the_pages_when_the_fd_and_the_mapping_are_gone() {
    in_own_process(|| {
        let pinned_kib = || proc_number("/proc/self/status", "VmPin");
        let (mut rig, memory) = (Rig::new(Mode::Plain, 1), Window::new(16 * PAGE));
        let ((ours, mut peer), before) = (socket_pair(), pinned_kib());
        memory.write(8, &[40]);
        let fd = rig.share(&memory, 16 * PAGE);
        let run = patient(0).file(&ours).memory(&fd);
        let program = build(|b| {
            listen(b);
            let (op, ty, address) = (AtomicOp::Add, Type::U64, (FIRST + 8).into());
            let (value, expected) = (2.into(), 0.into());
            b.intrinsic(Intrinsic::Atomic {
                dst: R0,
                op,
                ty,
                address,
                value,
                expected,
            });
            b.load(ty, R1, address);
            b.exit(1);
        });
        rig.start(&run, &program);
        drop((fd, memory));
        assert_eq!(pinned_kib(), before + 64);
        peer.write_all(b"!").unwrap();
        assert_eq!(rig.finish(&run).values(), [42]);
        rig.until("it is unpinned", |_| pinned_kib() == before);
    });
}

#[test]
fn it_counts_against_rlimit_memlock() {
    in_own_process(|| {
        use rustix::thread::{CapabilitySet, capabilities, set_capabilities};
        set_limit(rustix::process::Resource::Memlock, 4 << 20);
        let mut sets = capabilities(None).unwrap();
        sets.effective -= CapabilitySet::IPC_LOCK;
        set_capabilities(None, sets).unwrap();
        let (rig, memory) = (Rig::new(Mode::Plain, 1), Window::new(8 << 20));
        // SAFETY: the advice changes no content.
        unsafe { libc::madvise(memory.pointer(0, 0).cast(), 8 << 20, libc::MADV_NOHUGEPAGE) };
        let share = |len| rig.try_share(memory.pointer(0, 0) as u64, len);
        assert_eq!(share(8 << 20).err(), Some(libc::ENOMEM));
        let first = share(2 << 20).unwrap();
        assert_eq!(share(2 << 20).err(), Some(libc::ENOMEM));
        drop(first);
        share(2 << 20).unwrap();
    });
}

#[test]
fn a_thread_wakes_a_run_by_the_futex() {
    let (memory, program) = (Window::new(PAGE), build(lock));
    for mut rig in Rig::asynchronous() {
        let (fd, mutex) = (rig.share(&memory, PAGE), word(&memory));
        let run = patient(0).memory(&fd);
        mutex.store(COSY_MUTEX_LOCKED, SeqCst);
        rig.start(&run, &program);
        rig.until("it parks", |rig| rig.counter("CosyParks") > 0);
        assert_eq!(
            mutex.swap(0, SeqCst),
            COSY_MUTEX_LOCKED | COSY_MUTEX_CONTENDED
        );
        assert_eq!(futex::wake(mutex, futex::Flags::PRIVATE, 1), Ok(1));
        rig.finish(&run).unwrap();
        assert_eq!(mutex.load(SeqCst), COSY_MUTEX_POISONED);
    }
}

#[test]
fn the_end_of_a_ring_or_a_thread_releases_a_mutex_and_wakes_its_waiter() {
    let program = build(|b| {
        lock(b);
        sleep_long(b);
    });
    for (mode, closes) in Mode::ALL
        .into_iter()
        .flat_map(|it| [(it, true), (it, false)])
    {
        let memory = Window::new(PAGE);
        let (mutex, contended) = (word(&memory), COSY_MUTEX_LOCKED | COSY_MUTEX_CONTENDED);
        let hold = || {
            let mut rig = Rig::new(mode, 1);
            let fd = rig.share(&memory, PAGE);
            rig.start(&Run::new(0).memory(&fd), &program);
            rig.until("a thread waits", |_| mutex.load(SeqCst) == contended);
            (!closes && !matches!(mode, Mode::SqPoll(_))).then_some(rig)
        };
        std::thread::scope(|scope| {
            let holder = scope.spawn(hold);
            while mutex
                .compare_exchange(COSY_MUTEX_LOCKED, contended, SeqCst, SeqCst)
                .is_err()
            {
                std::thread::yield_now();
            }
            let patience = PATIENCE.try_into().unwrap();
            while mutex.load(SeqCst) == contended {
                let waited = futex::wait(mutex, futex::Flags::PRIVATE, contended, Some(&patience));
                assert_ne!(waited, Err(rustix::io::Errno::TIMEDOUT));
            }
            let _rig = holder.join().unwrap();
            while mutex.load(SeqCst) & COSY_MUTEX_LOCKED != 0 {
                std::thread::yield_now();
            }
        });
        assert_eq!(mutex.load(SeqCst), COSY_MUTEX_POISONED);
    }
}
