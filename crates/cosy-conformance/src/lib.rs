//! What the tests of the raw kernel ABI share. Nothing here uses `cosy-uring`, so a fault that they find is the
//! kernel's.

mod file_system;
mod lending;
mod mapping;
mod mount;
mod outside;
mod parts;
mod random;
mod rig;
mod run;
mod spans;
mod system;
mod threadless;
mod window;

pub use file_system::{FileSystem, Overlay};
pub use lending::{assert_lent, with_loans};
pub use mapping::Mapping;
pub use mount::Mount;
pub use outside::*;
pub use parts::*;
pub use random::{Trials, Way};
pub use rig::{Mode, PATIENCE, Rig, raw, usual_execution};
pub use run::{Ending, Outcome, Run};
pub use spans::{Pages, SPAN_BYTES, scan_span};
pub use system::{allow_files, kernel_version, proc_number};
pub use threadless::check_without_workers;
pub use window::Window;
