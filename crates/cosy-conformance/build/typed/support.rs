//! The items that programs have in common. Each gets those that it names.

/// A text whose presence calls for an item, and the item. It may call for those below it.
#[rustfmt::skip]
const ITEMS: &[(&str, &str)] = &[
    ("choose", "fn choose<T>(is_first: bool, first: T, second: T) -> T { if is_first { first } else { second } }"),
    ("apply(", "fn apply<T, U>(value: T, change: impl FnOnce(T) -> U) -> U { change(value) }"),
    ("twice(", "fn twice<T, F>(value: T, mut change: F) -> T where F: FnMut(T) -> T { let once = change(value); change(once) }"),
    ("edit(", "fn edit<T, F: FnOnce(&mut T)>(place: &mut T, change: F) { change(place) }"),
    ("times(", "fn times<F: FnMut()>(count: usize, mut work: F) { for _ in 0..count { work(); } }"),
    ("first([", "fn first<T, const N: usize>(items: [T; N]) -> T { items.into_iter().next().unwrap() }"),
    ("through(", "trait Through: Sized { fn through(self, change: impl FnOnce(Self) -> Self) -> Self { change(self) } }\n\
                  impl<T> Through for T {}"),
    ("put(", "#[inline(never)]\nfn put(to: &mut [u8], from: &[u8]) -> u64 { \
              let len = to.len().min(from.len()); to[..len].copy_from_slice(&from[..len]); len as u64 }"),
    ("Countdown", "struct Countdown<F> { left: usize, make: F }\n\
                   impl<F> Countdown<F> { fn new(left: usize, make: F) -> Self { Self { left, make } } }\n\
                   impl<T, F: FnMut() -> T> Iterator for Countdown<F> { type Item = T;\n\
                   fn next(&mut self) -> Option<T> { self.left = self.left.checked_sub(1)?; Some((self.make)()) } }"),
    ("mark(", "#[inline(never)]\nfn mark(env: Env, log: &mut Log) { env.open(log); }"),
    ("env.open(", "impl Env<'_> { fn open(self, log: &mut Log) -> File { try_open(self, log).unwrap() } }"),
    ("try_open(", "fn try_open(env: Env, log: &mut Log) -> Result<File> { log.opened = (log.opened + 1) % 64; \
                   env.dir.open_at(OsStr::from_bytes(&[b'0' + log.opened])) }"),
    ("f32", "impl Digest for f32 { fn digest(&self) -> u64 { if self.is_nan() { 1 } else { self.to_bits().into() } } }"),
    ("f64", "impl Digest for f64 { fn digest(&self) -> u64 { if self.is_nan() { 1 } else { self.to_bits() } } }"),
    ("u128", "impl Digest for u128 { fn digest(&self) -> u64 { (*self as u64).mixed((self >> 64) as u64) } }"),
    ("i128", "impl Digest for i128 { fn digest(&self) -> u64 { (*self as u64).mixed((self >> 64) as u64) } }"),
    ("", "impl Digest for String { fn digest(&self) -> u64 { self.as_bytes().crc32c().into() } }\n\
          impl<T: Digest> Digest for Vec<T> { const SALT: u64 = T::SALT + 1; fn digest(&self) -> u64 { self[..].digest() } }\n\
          impl<T: Digest, const N: usize> Digest for [T; N] { const SALT: u64 = N as u64; fn digest(&self) -> u64 { self[..].digest() } }\n\
          impl<T: Digest> Digest for [T] { fn digest(&self) -> u64 { let mut sum = 1; for item in self { sum = item.mixed(sum); } sum } }\n\
          impl<T: Digest> Digest for Option<T> { fn digest(&self) -> u64 { match self { Some(item) => item.mixed(1), None => 0 } } }\n\
          impl<A: Digest, B: Digest> Digest for (A, B) { fn digest(&self) -> u64 { self.0.mixed(self.1.digest()) } }\n\
          impl Digest for File { fn digest(&self) -> u64 { self.metadata().unwrap().ino() } }\n\
          struct Log { hash: u64, opened: u8 }\n\
          trait Digest { const SALT: u64 = 3; fn digest(&self) -> u64;\n\
          fn mixed(&self, sum: u64) -> u64 { sum.wrapping_mul(0x01f3_5a7b) ^ self.digest() } }\n\
          fn see(value: u64, log: &mut Log) { log.hash = value.mixed(log.hash); }\n\
          type Outcome<T> = std::result::Result<T, Fault>;"),
];

/// What a program with strands adds.
const FOR_STRANDS: &str = "use std::sync::atomic::Ordering::SeqCst;\n\
    impl Log { fn copy(&self) -> Log { Log { hash: self.hash, opened: self.opened } } }\n\
    impl<T: Digest> Digest for Outcome<T> { fn digest(&self) -> u64 { \
    match self { Ok(value) => value.mixed(1), Err(Fault::Held(held)) => held.mixed(2), Err(_) => 3 } } }\n";

/// The items that `code` needs. `scalars` are its types that `as` turns into a `u64`.
pub fn items(code: &str, scalars: &[String], has_strands: bool) -> String {
    let (more, fields) = match has_strands {
        true => (
            FOR_STRANDS,
            ", counts: &'a [AtomicU64; 4], table: &'a Mutex<[u64; 4]>",
        ),
        false => ("", ""),
    };
    let mut items = format!(
        "{more}#[derive(Clone, Copy)]\nstruct Env<'a> {{ a: u64, b: u64, c: u64, data: &'a [u8], dir: &'a File{fields} }}\n"
    );
    for (sign, item) in ITEMS {
        if code.contains(sign) || items.contains(sign) {
            items += &format!("{item}\n");
        }
    }
    for ty in scalars {
        items +=
            &format!("impl Digest for {ty} {{ fn digest(&self) -> u64 {{ *self as u64 }} }}\n");
    }
    items
}

/// The error type, which can hold a `held`.
pub fn fault(held: &str) -> String {
    format!(
        "enum Fault {{ Io(Error), Range, Held({held}) }}\n\
         impl From<Error> for Fault {{ fn from(error: Error) -> Self {{ Self::Io(error) }} }}\n\
         impl From<std::num::TryFromIntError> for Fault {{ fn from(_: std::num::TryFromIntError) -> Self {{ Self::Range }} }}\n\
         impl From<std::convert::Infallible> for Fault {{ fn from(_: std::convert::Infallible) -> Self {{ Self::Range }} }}\n\
         impl From<{held}> for Fault {{ fn from(held: {held}) -> Self {{ Fault::Held(held) }} }}\n"
    )
}

/// The function that is run. After `round`, it fills the heap with `ballast` small lists, for
/// which there is room only if nothing has leaked.
pub fn entry(has_heap: bool, has_strands: bool) -> String {
    let [parameters, fields] = match has_strands {
        true => [
            ", counts: &Memory<[AtomicU64; 4]>, table: &Memory<Mutex<[u64; 4]>>",
            ", counts, table",
        ],
        false => ["", ""],
    };
    let [before, after] = match has_heap {
        true => [
            "let mut lists: Vec<Vec<u8>> = Vec::with_capacity(ballast);\n",
            "for _ in 0..ballast { lists.push(Vec::with_capacity(1)); }\n",
        ],
        false => ["", ""],
    };
    format!(
        "pub fn run(a: u64, b: u64, c: u64, data: &[u8], out: &mut [u8], dir: &File, ballast: usize{parameters}) -> Result<u64> {{\n\
         {before}let mut log = Log {{ hash: a ^ b, opened: 0 }};\n\
         let end = match round(Env {{ a, b, c, data, dir{fields} }}, out, &mut log) {{\n\
         Ok(value) => value.digest(), Err(Fault::Held(held)) => held.mixed(1), Err(Fault::Range) => 2, \
         Err(Fault::Io(error)) if c % 4 == 0 => return Err(error), \
         Err(Fault::Io(error)) => (error.kind() == ErrorKind::NotFound).into() }};\n\
         {after}see(end, &mut log);\nOk(log.hash)\n}}\n"
    )
}
