//! What compounds do with the parts of io_uring that 6.12 lacks. The tests need the patch on 7.3.

mod filters;
mod rings;

use cosy_conformance::*;
use cosy_isa::{Builder, Reason, Span, Step};
use io_uring::opcode;
