//! Channels in runs that have strands.

use std::thread;

use cosy::cosy;
use cosy::sync::channel;

use crate::support::{runners, scaled};

cosy! {
    /// Gives the sum of all items, of which many come while a race is being lost.
    fn sum_in_races(from: &mut Receiver<[u32; 20]>) -> u64 {
        let mut sum = 0;
        loop {
            let is_over = race(
                || from.recv().map(|item| sum += item.iter().map(|&it| u64::from(it)).sum::<u64>()).is_err(),
                || {
                    thread::sleep(Duration::from_micros(20));
                    false
                },
            );
            if is_over {
                return sum;
            }
        }
    }

    /// Three strands fill a channel that a fourth empties.
    fn loop_back(to: &Sender<u64>, from: &mut Receiver<u64>, each: u64) -> u64 {
        thread::scope(|scope| {
            for _ in 0..3 {
                let own = to.clone();
                scope.spawn(move || (0..each).for_each(|number| own.send(number).unwrap()));
            }
            scope.spawn(|| from.iter().take(3 * each as usize).sum()).join().unwrap()
        })
    }

    fn send_or_give_up(to: &Sender<u8>) -> bool {
        race(|| to.send(1).is_ok(), || {
            thread::sleep(Duration::from_millis(1));
            false
        })
    }
}

#[test]
fn a_receive_that_loses_a_race_takes_nothing() {
    let count = scaled(300) as u32;
    for runner in runners() {
        let (sender, mut receiver) = channel(1).unwrap();
        thread::spawn(move || (0..count).for_each(|it| sender.send([it; 20]).unwrap()));
        let sum = runner.run(sum_in_races(&mut receiver)).unwrap();
        assert_eq!(sum, 20 * (0..count.into()).sum::<u64>());
    }
}

#[test]
fn a_send_that_loses_a_race_sends_nothing() {
    for runner in runners() {
        let (sender, receiver) = channel(1).unwrap();
        sender.send(0).unwrap();
        assert!(!runner.run(send_or_give_up(&sender)).unwrap());
        drop(sender);
        assert!(receiver.into_iter().eq([0]));
    }
}

#[test]
fn strands_of_one_run_wait_for_each_other_through_a_channel() {
    let each = scaled(200) as u64;
    for runner in runners() {
        let (sender, mut receiver) = channel(2).unwrap();
        let sum = runner.run(loop_back(&sender, &mut receiver, each)).unwrap();
        assert_eq!(sum, 3 * (0..each).sum::<u64>());
    }
}
