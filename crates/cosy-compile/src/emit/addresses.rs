//! Lays out arrays and data.

use std::cmp::Reverse;

use cosy_isa::{Builder, Span, shared_address, view_address};

use crate::ir::{Module, Object, Op, StepCode, Symbol, Writes};

/// Direct I/O wants a buffer aligned to the device's block, which is one of these.
const BLOCK_BYTES: [u64; 2] = [4096, 512];

pub(super) struct Addresses {
    /// Per symbol, the address by which the program knows it.
    pub of: Vec<u64>,
    /// Per view, its array and that array's range of the window.
    pub views: Vec<(Symbol, Span)>,
    /// The cells of the heap, unless all its uses were dead code.
    pub heap: Option<u32>,
    /// Per symbol, whether the program needs it.
    pub named: Vec<bool>,
    /// Per strand with a pool, the size of a frame.
    pub frame_bytes: Vec<u64>,
    /// Whether the program reads files.
    reads: bool,
}

impl Addresses {
    /// Gives addresses to the objects that `functions` name, and to those that the runtime reads.
    pub fn assign(module: &Module, functions: &[usize], builder: &mut Builder) -> Addresses {
        let mut named = vec![false; module.objects.len()];
        let (mut reads, mut accepts) = (false, false);
        for inst in functions
            .iter()
            .flat_map(|&index| module.functions[index].insts())
        {
            for arg in &inst.args {
                named[arg.symbol.0 as usize] = true;
            }
            if let Op::Step(kind) = inst.op {
                reads |= kind.code == StepCode::Read;
                accepts |= kind.code == StepCode::Accept;
            }
        }
        // A slice keeps its cells even if every write to it has proved to be dead code.
        for slice in &module.slices {
            if let Writes::Noted(cells) = slice.writes {
                named[cells.0 as usize] = true;
            }
        }
        let mut of = vec![0; module.objects.len()];
        let heap = module.heap.filter(|cells| named[cells.0 as usize]);
        let mut arrays = Vec::new();
        for symbol in (1..of.len()).filter(|&symbol| named[symbol]) {
            match module.objects[symbol] {
                _ if is_placed_later(module, Symbol(symbol as u32)) => {}
                Object::Array { bytes, align } => {
                    arrays.push((symbol, bytes, align.max(alignment(bytes, reads))))
                }
                Object::Data(ref data) => of[symbol] = builder.data(data).addr.imm,
                Object::Shared(number) => of[symbol] = shared_address(number),
                Object::Blame(_) => {}
            }
        }
        arrays.sort_by_key(|&(_, bytes, align)| (Reverse(align), Reverse(bytes)));
        // To an accept, address 0 means that nobody wants the peer's address.
        if accepts
            && arrays
                .first()
                .is_some_and(|&(.., align)| align < BLOCK_BYTES[1])
        {
            builder.reserve(1, 1);
        }
        let narrow = |number: u64| u32::try_from(number).unwrap_or(u32::MAX);
        for (symbol, bytes, align) in arrays {
            of[symbol] = builder.reserve(narrow(bytes), narrow(align)).addr.imm;
        }
        let views = module.views.iter().zip(0..).map(|(&array, view)| {
            let in_window = std::mem::replace(&mut of[array.0 as usize], view_address(view));
            (
                array,
                Span::new(in_window, module.objects[array.0 as usize].bytes()),
            )
        });
        Addresses {
            views: views.collect(),
            heap: heap.map(|cells| of[cells.0 as usize] as u32),
            of,
            named,
            frame_bytes: Vec::new(),
            reads,
        }
    }

    /// The size and alignment of an array.
    pub fn layout(&self, module: &Module, array: usize) -> (u64, u64) {
        match module.objects[array] {
            Object::Array { bytes, align } => (bytes, align.max(alignment(bytes, self.reads))),
            _ => (0, 1),
        }
    }
}

/// Whether an array is a pool of frames or in one, whose size is only known with the spills.
fn is_placed_later(module: &Module, array: Symbol) -> bool {
    module.home_of(array).is_some() || module.strands.iter().any(|it| it.pool == Some(array))
}

/// The alignment that an array of this size gets, in a program that reads files or not.
pub(crate) fn alignment(bytes: u64, reads: bool) -> u64 {
    let is_whole_blocks = |block: &u64| reads && bytes != 0 && bytes.is_multiple_of(*block);
    BLOCK_BYTES
        .into_iter()
        .find(is_whole_blocks)
        .unwrap_or(bytes.clamp(1, 8).next_power_of_two())
}
