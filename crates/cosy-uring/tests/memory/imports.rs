//! Shared code and blocks name the types of `cosy::sync` by their paths.

use cosy::sync::{Memory, Mutex};

use crate::support::runners;

#[cosy::shared]
mod counter {
    use cosy::sync::{self, Mutex};

    pub fn bump(count: &Mutex<u32>) -> u32 {
        let step = sync::Mutex::new(2);
        let mut count: cosy::sync::MutexGuard<'_, u32> = count.lock().unwrap();
        *count += step.into_inner().unwrap();
        *count
    }
}

cosy::cosy! {
    use cosy::sync::Mutex as Lock;

    use self::counter::bump;

    fn bump_shared(count: &cosy::sync::Memory<Lock<u32>>) -> u32 {
        bump(count)
    }
}

#[test]
fn the_types_of_sync_are_known_by_their_paths() {
    for runner in runners() {
        let count = Memory::new(Mutex::new(1)).unwrap();
        assert_eq!(runner.run(bump_shared(&count)).unwrap(), 3);
        assert_eq!(counter::bump(&count), 5);
    }
}
