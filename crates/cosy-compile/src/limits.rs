//! The front end's limits. Each keeps time, memory or the stack bounded on any input.

/// Brackets and levels of a type inside one another.
pub const BRACKETS: usize = 64;
/// Operators, keywords and brackets that lead up to one token, which bounds the parser's stack.
pub const CHAIN: usize = 512;
/// Helpers, constants and types that lead to one another.
pub const CALLS: usize = 32;
/// Aliases, associated types and `impl`s that are looked into for one expression or item.
pub const LOOKUPS: usize = 30_000;
/// Expressions inside one another, counted through calls.
pub const DEPTH: usize = 600;
/// Parts of one type.
pub const TYPE_PARTS: usize = 256;
/// Words, arrays and tags of one value, with those of all variants of an enum counted.
pub const LEAVES: usize = 1024;
/// Functions of one block, with a generic one counted for each list of type arguments.
pub const INSTANCES: usize = 20_000;
/// Imports that lead to one another.
pub const IMPORTS: usize = 32;
/// Expressions of one program, with each helper counted at every call.
pub const EXPRESSIONS: usize = 400_000;
/// Bytes of one array.
pub const ARRAY_BYTES: u64 = cosy_sys::COSY_MAX_WINDOW as u64;
/// Values that go into a run, and that come out of it.
pub const VALUES: usize = cosy_sys::COSY_MAX_VALUES as usize;
/// Strands of one `spawn` that exist at once, if the loops around it have no known bound.
pub const FRAMES: u64 = 64;
/// The same if they have one.
pub const MOST_FRAMES: u64 = 1024;
/// Undo blocks that are armed at once.
pub const UNDOS: usize = cosy_sys::COSY_MAX_UNDOS as usize;
/// Shared memories of one run.
pub const MEMORIES: usize = cosy_sys::COSY_MAX_SHARED as usize;
/// Bytes of one of them.
pub const SHARED_BYTES: u64 = 1 << 30;
