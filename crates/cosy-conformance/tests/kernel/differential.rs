//! Seeded random programs on the kernel, against the Rust verifier and interpreter.

use crate::*;

#[test]
fn random_programs_end_as_in_rust() {
    let mut trials = Trials::new(1);
    for mut rig in Rig::all() {
        trials.run(&mut rig, scaled(40), Way::Loaded(usual_execution()));
        trials.run(&mut rig, scaled(40), Way::Inline);
    }
    trials.assert_varied();
}
