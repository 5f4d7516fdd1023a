//! Makes a module faster without changing what it does. `docs/compiler.md` lists the passes.
//!
//! Every pass takes a [tidy](crate::ir::Function::tidy) function and leaves one, in about linear time.

mod access;
mod bulk;
mod dead;
mod ending;
mod forward;
mod hoist;
mod knowledge;
mod loans;
mod loops;
mod operands;
mod origins;
mod pools;
mod prefixes;
mod rotate;
mod simplify;
mod sink;
mod slices;
mod thread;
mod values;
mod views;
mod zeroing;

use crate::ir::Module;
pub(crate) use pools::size_pools;
use simplify::simplify;

pub(crate) fn optimise(module: &mut Module) {
    let order = module.callees_first();
    let private = zeroing::private_arrays(module, &order);
    let mut transient = Vec::new();
    for &index in &order {
        let parts = zeroing::find_parts(module, index);
        let function = &mut module.functions[index];
        simplify(function, &module.objects);
        forward::forward(function, &module.objects, &private);
        let points_into = slices::of_variables(module, &order, index);
        let function = &mut module.functions[index];
        let slices = if index == 0 {
            &mut module.slices[..]
        } else {
            &mut []
        };
        transient.extend(zeroing::propagate_and_remove(
            function,
            &module.objects,
            &private,
            &parts,
            (slices, &points_into),
        ));
        dead::sweep(function);
        if function.has_cycle() {
            // Each run finds narrower ranges for the variables of loops, from those of the last.
            values::propagate(function, &module.objects, None);
            dead::remove_dead_assignments(function);
            hoist::hoist(function, hoist::Constants::Stay);
        }
    }
    slices::note_writes(module, &order);
    let order = module.callees_first();
    let mut room = loops::MAX_GROWTH;
    for &index in &order {
        let function = &mut module.functions[index];
        if function.has_cycle() && loops::unroll(function, &mut room) {
            values::propagate(function, &module.objects, None);
            slices::drop_needless_notes(function, &module.slices);
            dead::sweep(function);
            sink::sink(function);
        }
        thread::thread(function, thread::Scope::AcrossLoops);
        dead::remove_dead_assignments(function);
        hoist::hoist(function, hoist::Constants::Move);
        rotate::rotate(function);
    }
    views::choose(module, &order);
    loans::end_early(module, &order, &private, &transient);
    for &index in &order {
        let function = &mut module.functions[index];
        bulk::expand(function, &module.objects, &module.views);
        operands::shape(function);
    }
}
