//! A thread that waits on futexes for those who have only a waker.
//!
//! A run in the kernel wakes nothing but the futex. So this is how tasks, and runs in the process,
//! wait for a word that such a run can reach.

use std::collections::HashMap;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{io, mem, thread};

use io_uring::opcode;
use io_uring::squeue::Entry;

use super::waiter::Waiter;
use crate::os::fork::PerProcess;
use crate::os::queue::Queue;
use crate::os::{futex, syscalls};

const QUEUE_DEPTH: u32 = 64;
// The `user_data` of any other request is the address of its waiter.
const IGNORED: u64 = 0;
const NEWS: u64 = 1;

enum Order {
    Wait(Arc<Waiter>, usize, u32),
    /// It keeps the waiter, so that no other has its address meanwhile.
    Cancel(Arc<Waiter>),
}

#[derive(Default)]
struct Inbox {
    orders: Vec<Order>,
    has_thread: bool,
}

static INBOX: PerProcess<Inbox> = PerProcess::new();
/// It changes with the first order in the inbox.
static BELL: AtomicU32 = AtomicU32::new(0);

/// Wakes `waiter` when a wait on the futex at `address` for the value `expected` would end.
pub(super) fn wait(waiter: Arc<Waiter>, address: usize, expected: u32) -> io::Result<()> {
    send(Order::Wait(waiter, address, expected))
}

pub(super) fn cancel(waiter: Arc<Waiter>) {
    // The wait has started the thread.
    let _ = send(Order::Cancel(waiter));
}

fn send(order: Order) -> io::Result<()> {
    let mut inbox = INBOX.lock();
    if !inbox.has_thread {
        let queue = Queue::new(QUEUE_DEPTH, None)?;
        let builder = thread::Builder::new().name("cosy-futex".into());
        builder.spawn(move || serve(queue))?;
        inbox.has_thread = true;
    }
    inbox.orders.push(order);
    if inbox.orders.len() == 1 {
        drop(inbox);
        BELL.fetch_add(1, Ordering::SeqCst);
        futex::wake(BELL.as_ptr().addr(), 1);
    }
    Ok(())
}

fn push(queue: &mut Queue, entry: Entry, user_data: u64) {
    // SAFETY: these requests write no memory, and a word that is gone makes its request fail.
    unsafe { queue.push(&entry.user_data(user_data)) };
}

fn serve(mut queue: Queue) {
    let name = |waiter: &Arc<Waiter>| Arc::as_ptr(waiter).addr() as u64;
    let (mut waits, mut has_news) = (HashMap::new(), true);
    loop {
        if mem::take(&mut has_news) {
            let (bell, seen) = (BELL.as_ptr().addr(), BELL.load(Ordering::SeqCst));
            push(&mut queue, futex::wait_entry(bell, seen), NEWS);
            let orders = mem::take(&mut INBOX.lock().orders);
            for order in orders {
                match order {
                    Order::Wait(waiter, address, expected) => {
                        let entry = futex::wait_entry(address, expected);
                        push(&mut queue, entry, name(&waiter));
                        waits.insert(name(&waiter), (waiter, address));
                    }
                    Order::Cancel(waiter) => {
                        let entry = opcode::AsyncCancel::new(name(&waiter)).build();
                        push(&mut queue, entry, IGNORED);
                    }
                }
            }
        }
        queue.submit(false);
        if !queue.has_work() {
            // A sleep in `io_uring_enter` counts as a wait for a disk.
            let _ = syscalls::poll(queue.as_fd().as_raw_fd(), libc::POLLIN as u32, None);
            queue.submit(false);
        }
        queue.drain(|user_data, result| {
            has_news |= user_data == NEWS;
            // A cancel can hide a wake that came at the same time, so each is passed on.
            if let Some((waiter, address)) = waits.remove(&user_data)
                && !waiter.wake()
                && result != -libc::EAGAIN
            {
                futex::wake(address, 1);
            }
        });
    }
}
