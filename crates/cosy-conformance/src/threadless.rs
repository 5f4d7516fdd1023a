//! What must work on a ring that can get no io-wq worker.

use cosy_isa::{Path, Reason, Step};
use io_uring::types::CancelBuilder;

use crate::outside::{Fifo, contents, file_with};
use crate::parts::{R0, R1, arm, build, cancel, fsync, say};
use crate::rig::Rig;
use crate::run::{Ending, Run};

/// Runs steps that block, a long loop, an open that waits, and an undo block that blocks.
pub fn check_without_workers(rig: &mut Rig) {
    let (file, fifo) = (file_with(b""), Fifo::new());
    let work = build(|b| {
        say(b, "data");
        let top = b.here();
        b.repeat(R1, 300_000, top);
        fsync(b, 0);
    });
    let waits = build(|b| {
        let (path, directory) = (Path::new(b.data(fifo.name())), false);
        arm(b, |b| b.step(R0, Step::Unlink { path, directory }));
        fifo.open(b, libc::O_WRONLY);
    });
    rig.start(&Run::new(1), &waits);
    rig.run(&Run::new(0).file(&file), &work).unwrap();
    assert_eq!(contents(&file), b"data");

    rig.submit(&[cancel(CancelBuilder::user_data(1))]);
    let (_, res) = rig.wait_for(2)[0];
    let (_, reason, _) = Run::new(1).outcome(&rig.window, res).failure();
    assert_eq!((reason, fifo.path().exists()), (Reason::Canceled, false));
}
