//! A user who may start no more threads.

use crate::*;
use rustix::process::{Resource, getrlimit, setrlimit};

#[test]
fn runs_go_on_when_no_worker_can_be_started() {
    let _alone = alone();
    let (_who, before) = (Setting::new(WHO, 2), getrlimit(Resource::Nproc));
    // Root is exempt.
    let mut one = before;
    one.current = Some(1);
    setrlimit(Resource::Nproc, one).unwrap();
    let checked = std::thread::spawn(|| {
        become_user(&[]);
        for mode in [Mode::Plain, Mode::DeferTaskrun] {
            check_without_workers(&mut Rig::new(mode, 2));
        }
    });
    let checked = checked.join();
    setrlimit(Resource::Nproc, before).unwrap();
    checked.unwrap();
}
