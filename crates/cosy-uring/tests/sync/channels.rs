//! Channels between threads and tasks.

use std::io::{Read, Write};
use std::thread;
use std::time::Duration;

use cosy::ErrorKind;
use cosy::sync::{RecvError, RecvTimeoutError, SendError, TryRecvError, TrySendError, channel};

use crate::support::{block_on, poll_once, scaled};

#[test]
fn a_capacity_has_limits() {
    for (capacity, cause) in [(0, "not 0"), (usize::MAX, "items"), (1 << 27, "limit")] {
        let error = channel::<u64>(capacity).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn it_holds_its_capacity_and_closes_with_its_ends() {
    let (sender, mut receiver) = channel::<Option<(u8, char)>>(3).unwrap();
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
    let timeout = Duration::from_millis(1);
    assert_eq!(
        receiver.recv_timeout(timeout),
        Err(RecvTimeoutError::Timeout)
    );
    sender.send_all(&[None, Some((1, 'é'))]).unwrap();
    sender.clone().try_send(Some((2, 'b'))).unwrap();
    assert_eq!(sender.try_send(None), Err(TrySendError::Full(None)));
    assert_eq!(receiver.recv(), Ok(None));
    sender.send(None).unwrap();
    drop(sender);
    let mut rest = Vec::new();
    assert_eq!(receiver.recv_many(&mut rest, 0), 0);
    assert_eq!(receiver.recv_many(&mut rest, usize::MAX), 3);
    assert_eq!(rest, [Some((1, 'é')), Some((2, 'b')), None]);
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Disconnected));
    assert_eq!(block_on(receiver.recv_async()), Err(RecvError));

    let (sender, mut receiver) = channel::<()>(2).unwrap();
    thread::scope(|scope| {
        scope.spawn(move || receiver.recv().unwrap());
        let rest = sender.send_all(&[(); 9]).unwrap_err().0;
        assert!((6..=7).contains(&rest.len()));
    });
    assert_eq!(sender.send(()), Err(SendError(())));
    assert_eq!(sender.try_send(()), Err(TrySendError::Disconnected(())));
}

#[test]
fn the_items_of_each_sender_arrive_in_order() {
    let count = scaled(3000) as u32;
    for (capacity, is_async) in [(1, false), (2, true), (7, false), (256, true)] {
        let (sender, mut receiver) = channel::<(u8, u32)>(capacity).unwrap();
        for way in 0..4 {
            let (sender, all) = (sender.clone(), (0..count).map(move |it| (way, it)));
            thread::spawn(move || {
                for some in all.collect::<Vec<_>>().chunks(if way < 2 { 1 } else { 11 }) {
                    match way {
                        0 => sender.send(some[0]).unwrap(),
                        1 => block_on(sender.send_async(some[0])).unwrap(),
                        2 => sender.send_all(some).unwrap(),
                        _ => block_on(sender.send_all_async(some)).unwrap(),
                    }
                }
            });
        }
        drop(sender);
        let (mut all, mut next) = (Vec::new(), [0; 4]);
        match is_async {
            true => while block_on(receiver.recv_many_async(&mut all, 5)) != 0 {},
            false => all.extend(receiver),
        }
        for (way, number) in all {
            assert_eq!(number, next[usize::from(way)]);
            next[usize::from(way)] += 1;
        }
        assert_eq!(next, [count; 4]);
    }
}

#[test]
fn nothing_is_left_lying_below_half_of_the_capacity() {
    let (sender, mut receiver) = channel::<u32>(64).unwrap();
    let (confirm, confirmed) = std::sync::mpsc::channel();
    thread::spawn(move || {
        // The last of these finds one free slot, and then the receiver waits for the word.
        (0..65).for_each(|number| sender.send(number).unwrap());
        confirm.send(sender).unwrap();
    });
    thread::sleep(Duration::from_millis(20));
    receiver.recv().unwrap();
    let sender = confirmed.recv().unwrap();
    assert_eq!(receiver.iter().take(64).last(), Some(64));
    let mut napping = Box::pin(receiver.recv_async());
    assert!(poll_once(&mut napping).is_pending());
    sender.send(99).unwrap();
    assert_eq!(block_on(napping), Ok(99));
}

#[test]
fn a_future_that_is_dropped_has_moved_nothing() {
    let (sender, mut receiver) = channel::<u8>(1).unwrap();
    let mut receiving = Box::pin(receiver.recv_async());
    assert!(poll_once(&mut receiving).is_pending());
    sender.send(1).unwrap();
    drop(receiving);
    let mut sending = Box::pin(sender.send_async(2));
    assert!(poll_once(&mut sending).is_pending());
    assert_eq!(receiver.try_recv(), Ok(1));
    drop(sending);
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
}

#[test]
fn bytes_are_a_stream() {
    let (mut sender, mut receiver) = channel::<u8>(1000).unwrap();
    let bytes: Vec<u8> = (0..100_000u32).map(|it| (it % 251) as u8).collect();
    let mut copy = Vec::new();
    thread::scope(|scope| {
        let bytes = &bytes;
        scope.spawn(move || sender.write_all(bytes).unwrap());
        receiver.read_to_end(&mut copy).unwrap();
    });
    assert!(copy == bytes);
    let mut sender = channel::<u8>(1).unwrap().0;
    assert_eq!(
        sender.write(b"a").unwrap_err().raw_os_error(),
        Some(libc::EPIPE)
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn tasks_that_change_threads_can_wait() {
    let (sender, mut receiver) = channel::<u8>(1).unwrap();
    let task = tokio::spawn(async move {
        let mutex = cosy::sync::Mutex::new(7);
        let guard = mutex.lock_async().await.unwrap();
        sender.send_async(*guard).await.unwrap();
    });
    let received = tokio::spawn(async move { receiver.recv_async().await });
    assert_eq!(received.await.unwrap(), Ok(7));
    task.await.unwrap();
}
