//! Channels with a run at one end, or at both.

use std::io::{Read, Write};
use std::os::unix::fs::FileExt;
use std::sync::mpsc::TrySendError;
use std::thread;
use std::time::Duration;

use cosy::sync::{RecvError, channel};
use cosy::{ErrorKind, cosy};
use futures_util::future::join;

use crate::support::{async_runners, block_on, poll_once, runners, scaled};

cosy! {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C)]
    struct Row {
        flag: u8,
        number: u64,
        name: [u8; 3],
    }

    #[derive(Debug, PartialEq)]
    enum Order {
        Add(Row),
        Wait(Duration),
        Total,
    }

    /// Gives how many were sent before the receiver went.
    fn count(to: &Sender<u64>, end: u64) -> u64 {
        for number in 0..end {
            if let Err(SendError(unsent)) = to.send(number) {
                return unsent;
            }
        }
        end
    }

    fn sum(from: &mut Receiver<u64>) -> u64 {
        from.iter().sum()
    }

    fn serve(orders: &mut Receiver<Order>, replies: &Sender<(u64, Option<Row>)>) {
        let (mut total, mut last) = (0, None);
        for order in orders {
            match order {
                Order::Add(row) => (total, last) = (total + row.number, Some(row)),
                Order::Wait(time) => thread::sleep(time),
                Order::Total => replies.send((total, last)).unwrap(),
            }
        }
    }

    fn scan(file: &File, rows: &Sender<(u64, u8)>) -> Result<u64> {
        let (mut page, mut offset) = ([0u8; 4096], 0);
        loop {
            let len = file.read_at(&mut page, offset)?;
            for &byte in &page[..len] {
                rows.send((offset, byte)).map_err(|_| Error::other("nobody listens"))?;
                offset += 1;
            }
            if len == 0 {
                return Ok(offset);
            }
        }
    }

    fn probe(to: &Sender<u8>, from: &mut Receiver<u8>) -> (u8, u8, u8, usize) {
        let sent = match to.try_send(7) {
            Ok(()) => 0,
            Err(TrySendError::Full(item)) => item + 10,
            Err(TrySendError::Disconnected(item)) => item + 20,
        };
        let tried = match from.try_recv() {
            Ok(item) => item,
            Err(TryRecvError::Empty) => 10,
            Err(TryRecvError::Disconnected) => 20,
        };
        let awaited = match from.recv_timeout(Duration::from_millis(2)) {
            Ok(item) => item,
            Err(RecvTimeoutError::Timeout) => 10,
            Err(RecvTimeoutError::Disconnected) => 20,
        };
        (sent, tried, awaited, to.capacity() + from.capacity())
    }

    fn forward(from: &mut Receiver<Row>, to: &Sender<Row>) -> usize {
        let (mut rows, mut total) = (Vec::new(), 0);
        while from.recv_many(&mut rows, 10) != 0 {
            if let Err(SendError(rest)) = to.send_all(&rows) {
                return total + rows.len() - rest.len();
            }
            total += rows.len();
            rows.clear();
        }
        total
    }

    fn echo(from: &mut Receiver<u8>, mut to: &Sender<u8>) -> Result<()> {
        let mut head = [0; 4];
        from.read_exact(&mut head)?;
        write!(to, "{}:", u32::from_le_bytes(head))?;
        let len = io::copy(from, &mut to)?;
        writeln!(to, ":{len}")
    }
}

fn row(number: u64) -> Row {
    let (flag, name) = (number as u8, [1, 2, number as u8]);
    Row { flag, number, name }
}

#[test]
fn a_run_sends_to_a_thread_and_to_a_task() {
    let end = scaled(1000) as u64;
    for runner in runners() {
        for (capacity, is_task) in [(1, false), (3, true), (100, false), (100, true)] {
            let (sender, mut receiver) = channel(capacity).unwrap();
            let next = move || match is_task {
                true => block_on(receiver.recv_async()).ok(),
                false => receiver.recv().ok(),
            };
            let listener = thread::spawn(move || std::iter::from_fn(next).eq(0..end));
            assert_eq!(runner.run(count(&sender, end)).unwrap(), end);
            drop(sender);
            assert!(listener.join().unwrap());
        }
    }
}

#[test]
fn a_run_receives_from_threads_tasks_and_runs() {
    let end = scaled(500) as u64;
    for runner in runners() {
        let (sender, mut receiver) = channel(16).unwrap();
        for way in 0..3 {
            let sender = sender.clone();
            thread::spawn(move || match way {
                0 => (0..end).for_each(|it| sender.send(it).unwrap()),
                1 => (0..end).for_each(|it| block_on(sender.send_async(it)).unwrap()),
                _ => _ = cosy::Ring::new().unwrap().run_blocking(count(&sender, end)),
            });
        }
        drop(sender);
        let total = runner.run(sum(&mut receiver)).unwrap();
        assert_eq!(total, 3 * (0..end).sum::<u64>());
    }
}

#[test]
fn a_task_holds_a_dialogue_with_a_run_on_its_own_thread() {
    for runner in async_runners() {
        let ((ask, mut orders), (replies, mut answers)) =
            (channel(8).unwrap(), channel(8).unwrap());
        let client = async move {
            ask.send_async(Order::Wait(Duration::from_millis(1)))
                .await
                .unwrap();
            for number in 1..=50 {
                ask.send_all_async(&[Order::Add(row(number)), Order::Total])
                    .await
                    .unwrap();
                let expected = (number * (number + 1) / 2, Some(row(number)));
                assert_eq!(answers.recv_async().await, Ok(expected));
            }
        };
        let server = runner.start(serve(&mut orders, &replies));
        runner.block_on(join(server, client)).0.unwrap();
    }
}

#[test]
fn a_full_channel_holds_a_run_back_until_its_receiver_goes() {
    for runner in runners() {
        let (sender, mut receiver) = channel(5).unwrap();
        let leaver = thread::spawn(move || receiver.iter().take(10).count());
        let sent = runner.run(count(&sender, u64::MAX)).unwrap();
        assert!((10..=15).contains(&sent) && leaver.join().unwrap() == 10);

        let (sender, receiver) = channel(5).unwrap();
        while sender.try_send(0).is_ok() {}
        let late = count(&sender, 9).deadline(Duration::from_millis(5));
        assert_eq!(runner.run(late).unwrap_err().kind(), ErrorKind::Deadline);
        drop(sender);
        assert_eq!(receiver.into_iter().count(), 5);
    }
}

#[test]
fn a_run_tells_full_and_empty_from_closed() {
    for runner in runners() {
        let ((to, far), (near, mut from)) = (channel(1).unwrap(), channel(2).unwrap());
        near.send_all(&[1, 2]).unwrap();
        assert_eq!(runner.run(probe(&to, &mut from)).unwrap(), (0, 1, 2, 3));
        assert_eq!(runner.run(probe(&to, &mut from)).unwrap(), (17, 10, 10, 3));
        assert_eq!(to.try_send(1), Err(TrySendError::Full(1)));
        drop((far, near));
        assert_eq!(runner.run(probe(&to, &mut from)).unwrap(), (27, 20, 20, 3));
    }
}

#[test]
fn a_run_moves_slices_and_bytes() {
    let rows: Vec<_> = (0..300).map(row).collect();
    let bytes: Vec<_> = (0..30_000u32).map(|it| (it % 251) as u8).collect();
    for runner in runners() {
        let ((feed, mut from), (to, drain)) = (channel(23).unwrap(), channel(7).unwrap());
        thread::scope(|scope| {
            let rows = &rows;
            scope.spawn(move || feed.send_all(rows).unwrap());
            scope.spawn(move || assert!(drain.into_iter().eq(rows.iter().copied())));
            let compound = forward(&mut from, &to).heap_limit(1 << 16);
            assert_eq!(runner.run(compound).unwrap(), rows.len());
            drop(to);
        });

        let ((mut feed, mut from), (to, mut drain)) =
            (channel(999).unwrap(), channel(500).unwrap());
        let mut copy = Vec::new();
        thread::scope(|scope| {
            let input = [&12u32.to_le_bytes()[..], &bytes].concat();
            scope.spawn(move || feed.write_all(&input).unwrap());
            scope.spawn(|| drain.read_to_end(&mut copy).unwrap());
            runner.run(echo(&mut from, &to)).unwrap();
            drop(to);
        });
        assert!(copy == [b"12:", &bytes[..], b":30000\n"].concat());

        let ((feed, mut from), (to, _)) = (channel(4).unwrap(), channel(4).unwrap());
        feed.send_all(&[0; 4]).unwrap();
        let error = runner.run(echo(&mut from, &to)).unwrap_err();
        assert_eq!(error.errno(), libc::EPIPE);
    }
}

#[test]
fn a_run_that_is_cut_short_anywhere_leaves_the_channel_whole() {
    for runner in runners() {
        let (sender, receiver) = channel(64).unwrap();
        let listener = thread::spawn(move || {
            let mut next = 0;
            for number in receiver {
                assert!(number == next || number == 0);
                next = number + 1;
            }
            next
        });
        for microseconds in (1..30).map(|it| it * 37) {
            let late = count(&sender, u64::MAX).deadline(Duration::from_micros(microseconds));
            assert_eq!(runner.run(late).unwrap_err().kind(), ErrorKind::Deadline);
        }
        runner.run(count(&sender, 3)).unwrap();
        drop(sender);
        assert_eq!(listener.join().unwrap(), 3);
    }
}

#[test]
fn a_run_that_outlives_its_future_keeps_its_end_open() {
    for runner in async_runners() {
        let (sender, mut receiver) = channel(2).unwrap();
        runner
            .block_on(runner.start(count(&sender, 20)).detach())
            .unwrap();
        drop(sender);
        runner.block_on(async {
            for number in 0..20 {
                assert_eq!(receiver.recv_async().await, Ok(number));
            }
            assert_eq!(receiver.recv_async().await, Err(RecvError));
        });

        // The run and its former lender now share the items.
        let ((feed, mut from), (to, mut drain)) = (channel(4).unwrap(), channel(200).unwrap());
        let mut run = runner.start(forward(&mut from, &to).heap_limit(1 << 16));
        assert!(poll_once(&mut run).is_pending());
        std::mem::forget(run);
        thread::spawn(move || (0..200).for_each(|number| feed.send(row(number)).unwrap()));
        let mut rows = Vec::new();
        runner.block_on(async {
            while from.recv_many_async(&mut rows, 1).await != 0 {}
            while rows.len() < 200 {
                drain.recv_many_async(&mut rows, 200).await;
            }
        });
        rows.sort_by_key(|row| row.number);
        assert!(rows.into_iter().eq((0..200).map(row)));
    }
}

/// How often this thread has fallen asleep.
fn sleeps() -> u64 {
    let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
    let line = status
        .lines()
        .find_map(|it| it.strip_prefix("voluntary_ctxt_switches:"));
    line.unwrap().trim().parse().unwrap()
}

#[test]
fn a_scan_wakes_its_receiver_for_batches() {
    let (file, len) = (tempfile::tempfile().unwrap(), scaled(20_000) as u64);
    let bytes: Vec<_> = (0..len).map(|it| (it % 251) as u8).collect();
    file.write_all_at(&bytes, 0).unwrap();
    for (runner, is_task) in runners().zip([false, true, true, false].into_iter().cycle()) {
        let (sender, mut receiver) = channel(1024).unwrap();
        let listener = thread::spawn(move || {
            let (before, all) = (sleeps(), (0..len).map(|it| (it, (it % 251) as u8)));
            let next = move || match is_task {
                true => block_on(receiver.recv_async()).ok(),
                false => receiver.recv().ok(),
            };
            assert!(std::iter::from_fn(next).eq(all));
            sleeps() - before
        });
        assert_eq!(runner.run(scan(&file, &sender)).unwrap(), len);
        drop(sender);
        let wakes = listener.join().unwrap();
        println!("{wakes} wakes for {len} rows");
        assert!(wakes < len / 4);
    }
}
