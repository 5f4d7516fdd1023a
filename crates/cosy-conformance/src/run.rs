//! A run's head and frame.

use std::mem::{offset_of, transmute};
use std::os::fd::{AsRawFd, RawFd};

use cosy_isa::{Reason, Sqe, machine::Failure};
use cosy_sys::{cosy_frame, cosy_head};

use crate::window::Window;

const FRAME_BYTES: usize = size_of::<cosy_frame>();
const STALE: u8 = 0xee;

/// The 16 values in the frame of a run that succeeded, or its failure.
pub type Outcome = Result<Vec<u64>, Failure>;

/// Short ways to say what became of a run.
pub trait Ending {
    /// The first `N` results of a run that must have succeeded.
    fn values<const N: usize>(self) -> [u64; N];
    /// The index, reason and errno of a run that must have failed.
    fn failure(self) -> (u32, Reason, i32);
}

impl Ending for Outcome {
    #[track_caller]
    fn values<const N: usize>(self) -> [u64; N] {
        self.unwrap()[..N].try_into().unwrap()
    }

    #[track_caller]
    fn failure(self) -> (u32, Reason, i32) {
        let failure = self.unwrap_err();
        (failure.index, failure.reason, failure.errno)
    }
}

/// What a run starts with. Its window is the start of the rig's buffer.
#[derive(Clone, Debug)]
pub struct Run {
    pub user_data: u64,
    pub window_bytes: u32,
    /// 0, or the size to which the window may grow.
    pub reach: u32,
    /// The frame's offset in the window.
    pub frame: u32,
    pub values: Vec<u64>,
    pub files: Vec<RawFd>,
    /// The fds of shared memories.
    pub shared: Vec<RawFd>,
    pub deadline_ns: u64,
    pub budget: u64,
}

impl Run {
    /// The bytes at the start of the window that are the program's. Frames follow.
    pub const MEMORY_BYTES: u32 = 256 << 10;
    /// The room for a frame, which is enough for 28 files.
    pub const FRAME_ROOM: u32 = 256;

    /// Run `number`, which is its user data too. Runs with different numbers have different frames.
    pub fn new(number: u64) -> Self {
        let frame = Self::MEMORY_BYTES + number as u32 * Self::FRAME_ROOM;
        Self {
            user_data: number,
            window_bytes: frame + Self::FRAME_ROOM,
            reach: 0,
            frame,
            values: Vec::new(),
            files: Vec::new(),
            shared: Vec::new(),
            deadline_ns: 0,
            budget: 0,
        }
    }

    pub fn value(mut self, value: u64) -> Self {
        self.values.push(value);
        self
    }

    pub fn file(mut self, file: &impl AsRawFd) -> Self {
        self.files.push(file.as_raw_fd());
        self
    }

    pub fn memory(mut self, memory: &impl AsRawFd) -> Self {
        self.shared.push(memory.as_raw_fd());
        self
    }

    /// Writes the frame, and makes a head whose `program_fd` or `nr_insns` is `program`.
    pub(crate) fn head(&self, window: &Window, opcode: u32, program: u32, run_flags: u32) -> Sqe {
        let mut frame: Vec<u8> = self
            .values
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect();
        frame.resize(FRAME_BYTES, STALE);
        let fds = self.files.iter().chain(&self.shared);
        frame.extend(fds.flat_map(|fd| fd.to_le_bytes()));
        window.write(self.frame as usize, &frame);
        let head = cosy_head {
            opcode: opcode as u8,
            __bindgen_anon_1: cosy_sys::cosy_head__bindgen_ty_1 { nr_insns: program },
            frame: self.frame,
            nr_values: self.values.len() as u16,
            nr_files: self.files.len() as u16,
            nr_shared: self.shared.len() as _,
            addr: window.pointer(0, 0) as u64,
            len: self.window_bytes,
            reach: self.reach,
            run_flags,
            user_data: self.user_data,
            deadline_ns: self.deadline_ns,
            budget: self.budget,
            ..Default::default()
        };
        // SAFETY: a head is 64 bytes of integers with no padding.
        unsafe { transmute::<cosy_head, Sqe>(head) }
    }

    fn field(&self, window: &Window, offset: usize, size: usize) -> u64 {
        let bytes = window.read(self.frame as usize + offset, size);
        bytes
            .iter()
            .rfold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    /// The frame's `detail`.
    pub fn detail(&self, window: &Window) -> u64 {
        self.field(window, offset_of!(cosy_frame, detail), 8)
    }

    /// Whether the kernel has left the frame's record alone.
    pub fn is_untouched(&self, window: &Window) -> bool {
        window.read(self.frame as usize + offset_of!(cosy_frame, insn), 16) == [STALE; 16]
    }

    /// Reads the frame of a run whose CQE had `res`.
    #[track_caller]
    pub fn outcome(&self, window: &Window, res: i32) -> Outcome {
        let reason = self.field(window, offset_of!(cosy_frame, reason), 4) as u32;
        if res == 0 {
            assert_eq!(reason, cosy_sys::COSY_REASON_NONE);
            return Ok((0..cosy_sys::COSY_MAX_VALUES as usize)
                .map(|i| self.field(window, 8 * i, 8))
                .collect());
        }
        let Some(reason) = Reason::from_code(reason) else {
            panic!("the CQE has {res} and the frame reason {reason:#x}")
        };
        let index = self.field(window, offset_of!(cosy_frame, insn), 4) as u32;
        Err(Failure {
            index,
            reason,
            errno: -res,
            detail: self.detail(window),
            bound: match reason {
                Reason::BadIndex => self.field(window, offset_of!(cosy_frame, values), 8),
                _ => 0,
            },
        })
    }
}
