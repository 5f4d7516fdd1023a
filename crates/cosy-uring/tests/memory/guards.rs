//! When a guard unlocks, and what poisons.

use std::io::Write;

use cosy::ErrorKind;
use cosy::sync::{Memory, Mutex};

use crate::support::{async_runners, poll_once, runners};
use crate::twins::{Ending, value};

twins! {
    struct Held<'a> {
        guard: MutexGuard<'a, u32>,
        bonus: u32,
    }

    /// A bit for each mutex that is locked.
    #[inline(never)]
    fn locked(mutexes: &[Mutex<u32>]) -> u32 {
        mutexes.iter().rev().fold(0, |bits, it| bits << 1 | u32::from(it.try_lock().is_err()))
    }

    #[inline(never)]
    fn take(mutex: &Mutex<u32>) -> MutexGuard<'_, u32> {
        mutex.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline(never)]
    fn spend(mut held: Held) {
        *held.guard += held.bonus;
    }

    pub fn moves(is_kept: bool) -> Result<Vec<u32>> {
        let all: [Mutex<u32>; 3] = Default::default();
        let mut seen = Vec::new();
        let first = take(&all[0]);
        let held = Held { guard: take(&all[1]), bonus: 5 };
        let mut maybe = is_kept.then(|| take(&all[2]));
        seen.push(locked(&all));
        if !is_kept {
            drop(first);
        }
        spend(held);
        seen.push(locked(&all));
        if let Some(guard) = &mut maybe {
            **guard += 1;
        }
        maybe = Some(take(&all[1]));
        seen.push(locked(&all));
        seen.extend(maybe.take().map(|guard| *guard));
        *take(&all[2]) += locked(&all);
        let _ = take(&all[1]);
        seen.extend([*take(&all[2]), locked(&all)]);
        Ok(seen)
    }

    pub fn temporaries() -> Result<[u32; 7]> {
        let all = [Mutex::new(1), Mutex::new(2), Mutex::new(3)];
        let copied = *take(&all[0]);
        let (inner, after) = (*take(&all[1]), locked(&all));
        let borrowed = &mut *take(&all[2]);
        *borrowed += copied;
        let in_match = match *take(&all[0]) {
            1 => locked(&all),
            _ => 0,
        };
        let in_if = if *take(&all[0]) == 1 { locked(&all) } else { 0 };
        let in_else = if let 0 = *take(&all[1]) { 0 } else { locked(&all) };
        while *take(&all[0]) < 3 {
            *take(&all[0]) += 1;
        }
        Ok([inner, after, *borrowed, in_match, in_if, in_else, locked(&all)])
    }

    pub fn in_lists(count: usize) -> Result<Vec<u32>> {
        let all: [Mutex<u32>; 4] = std::array::from_fn(|at| Mutex::new(at as u32));
        let mut seen = Vec::new();
        {
            let mut guards: Vec<_> = all[..count].iter().map(take).collect();
            seen.push(locked(&all));
            guards.pop();
            seen.push(locked(&all));
        }
        for turn in 0..2 {
            let guards: [_; 4] = std::array::from_fn(|at| take(&all[at]));
            seen.push(locked(&all));
            if turn == count {
                continue;
            }
            seen.extend(guards.map(|guard| *guard + locked(&all)));
        }
        let pair = (count > 1).then(|| [take(&all[0]), take(&all[3])]);
        seen.push(locked(&all));
        for guard in pair.into_iter().flatten().take(1) {
            seen.push(*guard + locked(&all));
        }
        let list = vec![take(&all[1]), take(&all[2])];
        seen.push(locked(&all));
        drop(list);
        seen.push(locked(&all));
        Ok(seen)
    }

    pub fn with_heap(count: u8) -> Result<(Vec<u8>, String)> {
        let (mut list, unit) = (Mutex::new(Vec::new()), Mutex::new(()));
        let _unit = unit.lock().unwrap();
        for item in 0..count {
            list.lock().unwrap().push(item);
        }
        list.get_mut().unwrap().reverse();
        let guard = list.lock().unwrap_or_else(|error| error.into_inner());
        let is_busy = matches!(unit.try_lock(), Err(TryLockError::WouldBlock));
        let text = format!("{guard:?} {} {is_busy} {}", guard[1], list.is_poisoned());
        drop(guard);
        Ok((list.into_inner().unwrap(), text))
    }

    #[inline(never)]
    fn open(path: &Path) -> Result<u64> {
        Ok(fs::metadata(path)?.len())
    }

    #[inline(never)]
    fn fails_inside(mutex: &Mutex<u32>, path: &Path) -> Result<u64> {
        let _guard = take(mutex);
        open(path)
    }

    pub fn ends(mutex: &Memory<Mutex<u32>>, how: u8) -> Result<u64> {
        let missing = Path::new("/nonexistent/cosy");
        if how == 0 {
            return fails_inside(mutex, missing);
        }
        let mut guards = vec![mutex.lock().unwrap()];
        *guards[0] += 1;
        match how {
            1 => Ok(File::open(missing)?.metadata()?.len()),
            2 => Ok(open(missing)? + 1),
            3 => Err(ErrorKind::NotFound.into()),
            4 => Ok(4),
            _ => panic!("under the lock"),
        }
    }

    pub fn recovers(mutex: &Memory<Mutex<u32>>) -> Result<(bool, bool, u32, bool)> {
        let is_refused = matches!(mutex.try_lock(), Err(TryLockError::Poisoned(_)));
        let (was_poisoned, count) = (mutex.is_poisoned(), *take(mutex));
        mutex.clear_poison();
        let is_sound = mutex.lock().is_ok();
        Ok((is_refused, was_poisoned, count, is_sound))
    }
}

cosy::cosy! {
    fn holds_until_fed(mutex: &Memory<Mutex<u32>>, mut input: &PipeReader) -> Result<()> {
        let _restore = undo(|| *mutex.lock().unwrap_or_else(PoisonError::into_inner) += 100);
        let mut guard = mutex.lock().unwrap();
        *guard += 1;
        input.read_exact(&mut [0])
    }
}

#[test]
fn guards_unlock_where_they_are_dropped() {
    assert_eq!(agree!(moves(true)), value([7, 5, 3, 5, 2, 5]));
    assert_ne!(agree!(moves(false)), Ending::Trap);
    assert_eq!(agree!(temporaries()), value([2, 2, 4, 5, 4, 4, 4]));
    for count in 0..=4 {
        assert_ne!(agree!(in_lists(count)), Ending::Trap);
    }
    let expected = ([2, 1, 0], "[2, 1, 0] 1 true false");
    assert_eq!(agree_every_way!(with_heap(3)), value(expected));
}

#[test]
fn an_error_unlocks_and_does_not_poison() {
    let mutex = Memory::new(Mutex::new(0)).unwrap();
    for how in 0..=4 {
        assert_ne!(agree_every_way!(ends(&mutex, how)), Ending::Trap);
        assert!(mutex.try_lock().is_ok(), "after way {how}");
    }
}

#[test]
fn a_panic_poisons() {
    for runner in runners() {
        let mutex = Memory::new(Mutex::new(0)).unwrap();
        let error = runner.run(optimised::ends(&mutex, 5)).unwrap_err();
        assert!(error.to_string().contains("under the lock"), "{error}");
        assert!(mutex.is_poisoned());
        let error = runner.run(optimised::ends(&mutex, 4)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Panic);
        assert!(error.to_string().contains("PoisonError { .. }"), "{error}");
        let in_rust = Memory::new(Mutex::new(0)).unwrap();
        assert_eq!(
            crate::twins::in_rust(|| rust::ends(&in_rust, 5)),
            Ending::Trap
        );
        let recovered = runner.run(optimised::recovers(&mutex)).unwrap();
        assert_eq!(recovered, (true, true, 1, true));
        assert_eq!(recovered, rust::recovers(&in_rust).unwrap());
        assert!(mutex.try_lock().is_ok());
    }
}

#[test]
fn a_cancel_poisons_after_the_undo_blocks() {
    for runner in async_runners() {
        let mutex = Memory::new(Mutex::new(0)).unwrap();
        let (input, mut feed) = std::io::pipe().unwrap();
        let mut run = runner.start(holds_until_fed(&mutex, &input));
        assert!(runner.block_on(async { poll_once(&mut run) }).is_pending());
        runner.wait_until(|| mutex.try_lock().is_err());
        let error = runner.block_on(run.cancel()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Canceled);
        assert_eq!(*mutex.lock().unwrap_err().into_inner(), 101);

        mutex.clear_poison();
        feed.write_all(b"x").unwrap();
        runner.run(holds_until_fed(&mutex, &input)).unwrap();
        assert_eq!(*mutex.try_lock().unwrap(), 202);
    }
}
