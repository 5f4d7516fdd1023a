//! The program of the `cosy` ioengine. It does the I/Os of a table in turn, and notes when each
//! ends. It is built for one job, and leaves out every load and branch that the job has no use for.

use cosy::build::{AluOp, Builder, Cond, Instruction, Label, Operand, Reg, Span, Step, Type};
use cosy::{Arguments, Program, Results};

use crate::config::Spec;
use crate::content::Refresh;
use crate::os::PAGE;
use crate::sequence::{Io, Operation};

/// The size of a row of the table, and the offsets of its fields.
pub const ROW_BYTES: usize = 32;
const OFFSET: usize = 0;
const ENDED: usize = 8;
const LEN: usize = 16;
const SLOT: usize = 20;
const OPERATION: usize = 24;
/// The program has no use for this one.
const FILE: usize = 28;

// Arguments, which are results too. So is register 3, which says how much of what was read the
// caller wants to see.
const TABLE: Reg = Reg::new(1);
const TABLE_BYTES: Reg = Reg::new(2);
// Arguments whose registers end as the results below.
const TIME_LIMIT: Reg = Reg::new(4);
const STAMP: Reg = Reg::new(5);
const DATA: Reg = Reg::new(6);
const RESULTS: [(Reg, Reg); 3] = [(TIME_LIMIT, STARTED), (STAMP, ROW), (DATA, ERROR)];
// Variables, above the arguments' registers.
const STARTED: Reg = Reg::new(16);
const ROW: Reg = Reg::new(17);
const ERROR: Reg = Reg::new(18);
const TABLE_END: Reg = Reg::new(19);
const IO_OFFSET: Reg = Reg::new(20);
const IO_LEN: Reg = Reg::new(21);
const IO_SLOT: Reg = Reg::new(22);
/// With cells, where the current I/O's buffer lies behind the first.
const CELL: Reg = Reg::new(23);
const SCRATCH: Reg = Reg::new(24);
const SCRATCH_END: Reg = Reg::new(25);

const CLOCK: Step = Step::Clock {
    clock: libc::CLOCK_MONOTONIC as u32,
};

#[inline]
pub fn write_row(row: &mut [u8; ROW_BYTES], io: &Io, slot: u32) {
    row[OFFSET..][..8].copy_from_slice(&io.offset.to_le_bytes());
    row[LEN..][..4].copy_from_slice(&io.len.to_le_bytes());
    row[SLOT..][..4].copy_from_slice(&slot.to_le_bytes());
    row[OPERATION] = io.operation as u8;
    row[FILE..][..4].copy_from_slice(&io.file.to_le_bytes());
}

/// The I/O, and when it ended.
#[inline]
pub fn read_row(row: &[u8; ROW_BYTES]) -> (Io, u64) {
    use Operation::{Fdatasync, Fsync, Read, Write};
    fn field<const N: usize>(row: &[u8], at: usize) -> [u8; N] {
        *row[at..].first_chunk().expect("the row holds the field")
    }
    let io = Io {
        operation: [Read, Write, Fsync, Fdatasync][usize::from(row[OPERATION] % 4)],
        file: u32::from_le_bytes(field(row, FILE)),
        offset: u64::from_le_bytes(field(row, OFFSET)),
        len: u32::from_le_bytes(field(row, LEN)),
    };
    (io, u64::from_le_bytes(field(row, ENDED)))
}

/// The arguments but for the files, which follow in the order of their slots. The run starts no
/// I/O after `time_limit`, other than its first. It writes from `data`.
#[inline]
pub fn arguments<'a>(
    table: &'a [u8],
    kept_bytes: usize,
    time_limit: u64,
    data: &'a [u8],
) -> Arguments<'a> {
    Arguments::new()
        .bytes(table)
        .value(kept_bytes as u64)
        .value(time_limit)
        .value(if data.is_empty() {
            0
        } else {
            fastrand::u64(..)
        })
        .bytes(data)
}

/// What a run has done.
pub struct Receipt {
    pub table: Vec<u8>,
    /// The buffers of the reads, if the caller wanted them.
    pub kept: Vec<u8>,
    pub started: u64,
    /// The I/Os that succeeded.
    pub done: usize,
    /// Why the next one failed, or 0 if it was not tried.
    pub errno: i32,
}

impl Receipt {
    pub fn decode(results: &mut Results<'_>) -> Receipt {
        let [table, table_bytes, kept_bytes, started, row, error] =
            std::array::from_fn(|index| results.value(index));
        Receipt {
            table: results.bytes(table, table_bytes).into(),
            kept: results.bytes(0, kept_bytes).into(),
            started,
            done: (row - table) as usize / ROW_BYTES,
            errno: -(error as i32),
        }
    }
}

/// What the program is built for.
pub struct Shape<'a> {
    pub spec: &'a Spec,
    pub files: usize,
    pub ios: usize,
    /// With `verify` or `refill_buffers`, each I/O has a buffer of its own, and they lie this far apart.
    pub cell_bytes: Option<usize>,
}

impl Shape<'_> {
    pub fn build(&self) -> anyhow::Result<Program> {
        let is_timed = !self.spec.options.gtod_reduce;
        let mut b = Builder::new("job");
        let reads_into = self.reserve_for_reads(&mut b);
        let (next, done) = (b.label(), b.label());
        b.mov(ROW, TABLE);
        b.wrapping(AluOp::Add, Type::U64, TABLE_END, TABLE, TABLE_BYTES);
        if is_timed {
            b.step(STARTED, CLOCK);
        }

        let again = b.here();
        b.load(Type::U64, IO_OFFSET, ROW + OFFSET as i64);
        if self.files > 1 {
            b.load(Type::U32, IO_SLOT, ROW + SLOT as i64);
        }
        let failed = b.label();
        let operations = self.operations();
        let (&last, others) = operations.split_last().expect("a job reads or writes");
        if !others.is_empty() {
            b.load(Type::U8, SCRATCH, ROW + OPERATION as i64);
        }
        for &operation in others {
            let other = b.label();
            b.branch(Cond::Ne, Type::U64, SCRATCH, operation as u8, other);
            self.perform(&mut b, operation, reads_into, failed);
            b.jump(next);
            b.bind(other);
        }
        self.perform(&mut b, last, reads_into, failed);

        b.bind(next);
        b.mov(ROW, ROW + ROW_BYTES as i64);
        if let Some(cell_bytes) = self.cell_bytes {
            b.mov(CELL, CELL + cell_bytes as i64);
        }
        if is_timed {
            b.step(SCRATCH, CLOCK);
            b.store(Type::U64, ROW + (ENDED as i64 - ROW_BYTES as i64), SCRATCH);
            b.branch(Cond::Ge, Type::U64, SCRATCH, TIME_LIMIT, done);
        }
        b.branch(Cond::Lt, Type::U64, ROW, TABLE_END, again);

        b.bind(done);
        b.mov(ERROR, 0);
        b.bind(failed);
        for (result, variable) in RESULTS {
            b.mov(result, variable);
        }
        b.exit(DATA.number());
        Ok(Program::new(b.finish()?)?)
    }

    fn operations(&self) -> Vec<Operation> {
        let options = &self.spec.options;
        let writes = options.rw.writes;
        let all = [
            (Operation::Read, options.rw.reads || self.spec.reads_back()),
            (Operation::Write, writes),
            (Operation::Fsync, writes && options.fsync != 0),
            (Operation::Fdatasync, writes && options.fdatasync != 0),
        ];
        let used = all.into_iter().filter(|&(_, is_used)| is_used);
        used.map(|(operation, _)| operation).collect()
    }

    fn has_view(&self) -> bool {
        let options = &self.spec.options;
        options.zero_copy && !options.direct && self.cell_bytes.is_none()
    }

    /// Returns the address that a read goes to. The memory starts at address 0.
    fn reserve_for_reads(&self, b: &mut Builder) -> Operand {
        if !self.operations().contains(&Operation::Read) {
            return Operand::ZERO;
        }
        if let Some(cell_bytes) = self.cell_bytes {
            b.reserve((self.ios * cell_bytes) as u32, PAGE as u32);
            return CELL.into();
        }
        let range = b.reserve(self.spec.lengths[0].max, PAGE as u32);
        if !self.has_view() {
            return range.addr;
        }
        b.push(Instruction::View { view: 0, range });
        cosy::build::view_address(0).into()
    }

    fn perform(&self, b: &mut Builder, operation: Operation, reads_into: Operand, failed: Label) {
        let (file, offset, all) = (IO_SLOT.into(), Some(IO_OFFSET.into()), true);
        let step = match operation {
            Operation::Read => Step::Read {
                file,
                buffer: Span::new(reads_into, self.length(b, operation)),
                offset,
                all,
            },
            Operation::Write => {
                let len = self.length(b, operation);
                Step::Write {
                    file,
                    buffer: Span::new(self.prepare_write(b, len), len),
                    offset,
                    all,
                }
            }
            Operation::Fsync | Operation::Fdatasync => Step::Fsync {
                file,
                data_only: operation == Operation::Fdatasync,
            },
        };
        b.try_step(ERROR, step, failed);
        // Before any step but a read of the same file, the kernel would copy a view that still
        // holds pages. Binding it again says that they are not needed.
        let options = &self.spec.options;
        let only_reads = self.files == 1 && !options.rw.writes && options.gtod_reduce;
        if operation == Operation::Read && self.has_view() && !only_reads {
            let range = Span::new(0, self.spec.lengths[0].max);
            b.push(Instruction::View { view: 0, range });
        }
    }

    fn length(&self, b: &mut Builder, operation: Operation) -> Operand {
        let lengths = &self.spec.lengths[operation as usize];
        // What is read back has the length of a write.
        if lengths.min == lengths.max && !self.spec.reads_back() {
            return lengths.min.into();
        }
        b.load(Type::U32, IO_LEN, ROW + LEN as i64);
        IO_LEN.into()
    }

    /// Returns the address of the data. Unless it has a cell, each of its pages may get a new word.
    fn prepare_write(&self, b: &mut Builder, len: Operand) -> Reg {
        if self.cell_bytes.is_some() {
            b.wrapping(AluOp::Add, Type::U64, SCRATCH, DATA, CELL);
            return SCRATCH;
        }
        if Refresh::of(&self.spec.options) != Refresh::Stamp {
            return DATA;
        }
        if self.spec.lengths[1].max as usize <= PAGE {
            b.mov(STAMP, STAMP + 1);
            b.store(Type::U64, DATA, STAMP);
            return DATA;
        }
        b.mov(SCRATCH, DATA);
        b.wrapping(AluOp::Add, Type::U64, SCRATCH_END, DATA, len);
        let again = b.here();
        b.mov(STAMP, STAMP + 1);
        b.store(Type::U64, SCRATCH, STAMP);
        b.mov(SCRATCH, SCRATCH + PAGE as i64);
        b.branch(Cond::Lt, Type::U64, SCRATCH, SCRATCH_END, again);
        DATA
    }
}
