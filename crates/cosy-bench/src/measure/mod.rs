//! What a workload is written with: its setting, its variants and its targets.

mod bench;
mod progress;
mod row;
mod target;

pub use self::bench::Bench;
pub use self::progress::Progress;
pub use self::row::{COSY, Figures, MMAP, Measured, Row};
pub use self::target::Target;
