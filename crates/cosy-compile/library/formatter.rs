// What the block's own `impl`s of `Display` and its kin, and of `fmt::Write`, work with.

trait Display {
    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> { out.judge(Display::fmt(self, &mut Formatter { parts: (out, style) })) }
}

trait Debug {
    fn debug<W, S>(&self, out: &mut W, style: S) -> Result<()> { derive!(debug) }
}

trait LowerHex {
    fn lower_hex<W, S>(&self, out: &mut W, style: S) -> Result<()> { out.judge(LowerHex::fmt(self, &mut Formatter { parts: (out, style) })) }
}

trait UpperHex {
    fn upper_hex<W, S>(&self, out: &mut W, style: S) -> Result<()> { out.judge(UpperHex::fmt(self, &mut Formatter { parts: (out, style) })) }
}

trait Octal {
    fn octal<W, S>(&self, out: &mut W, style: S) -> Result<()> { out.judge(Octal::fmt(self, &mut Formatter { parts: (out, style) })) }
}

trait Binary {
    fn binary<W, S>(&self, out: &mut W, style: S) -> Result<()> { out.judge(Binary::fmt(self, &mut Formatter { parts: (out, style) })) }
}

// For an `io::Write`.
trait Any {
    fn write_scratch(self, bytes: &[u8]) -> Result<()> { self.write_all(bytes) }
    fn judge(self, result: Result<()>) -> Result<()> {
        result.inspect_err(|error| assert!(error.errno != 0, "a formatting trait gave `fmt::Error` though the stream did not fail"))
    }
}

// For a type with `write_str`, which is a `fmt::Write`.
trait TextWrite {
    pub fn write_char(&mut self, character: char) -> Result<()> { character.show(self, Plain {}) }
    pub fn write_fmt<A>(&mut self, arguments: A) -> Result<()> { arguments.show(self, Plain {}) }
    fn write_all(&mut self, bytes: &[u8]) -> Result<()> { self.write_str(sys::cast(bytes)) }
    fn write_decimal<T>(&mut self, value: T) -> Result<()> { io::write_decimal_apart(self, value) }
    fn write_scratch(&mut self, bytes: &[u8]) -> Result<()> { io::write_scratch_apart(self, bytes) }
    fn judge(&mut self, result: Result<()>) -> Result<()> { result }
}

// The parts are where to write, and the options.
pub struct Formatter<P> {
    parts: P,
}

impl<W, S> Formatter<(&mut W, S)> {
    pub fn write_str(&mut self, text: &str) -> Result<()> { self.write_all(text.as_bytes()) }
    fn write_all(&mut self, bytes: &[u8]) -> Result<()> { self.parts.0.write_all(bytes) }
    fn write_decimal<T>(&mut self, value: T) -> Result<()> { self.parts.0.write_decimal(value) }
    fn write_scratch(&mut self, bytes: &[u8]) -> Result<()> { self.parts.0.write_scratch(bytes) }
    // `value.fmt(self)`.
    fn put<T, H>(&mut self, value: &T, how: H) -> Result<()> { how.put(self.parts.0, value, self.parts.1) }

    pub fn pad(&mut self, text: &str) -> Result<()> { self.parts.1.pad(self.parts.0, text) }
    pub fn alternate(&self) -> bool { self.parts.1.in_full().alternate }
    pub fn sign_plus(&self) -> bool { self.parts.1.in_full().plus }
    pub fn fill(&self) -> char { self.parts.1.in_full().fill }
    pub fn precision(&self) -> Option<usize> { self.parts.1.in_full().precision }

    pub fn debug_struct(&mut self, name: &str) -> DebugStruct<W, S> { DebugStruct { items: self.items(name, " { ") } }
    pub fn debug_tuple(&mut self, name: &str) -> DebugTuple<W, S> { DebugTuple { items: self.items(name, "("), is_anonymous: name.is_empty() } }
    pub fn debug_list(&mut self) -> DebugList<W, S> { DebugList { items: self.items("[", "") } }
    fn items(&mut self, name: &str, opening: &str) -> Items<W, S> {
        self.parts.1.refuse_pretty();
        Items { result: self.write_str(name), out: self.parts.0, style: self.parts.1, opening, count: 0 }
    }
}

impl Plain {
    fn refuse_pretty(self) {}
}

impl Style {
    fn refuse_pretty(self) { assert!(!self.alternate, "cosy! does not spread a `Debug` over lines; leave out the `#`") }
}

// The fields or entries of a hand-written `Debug`.
struct Items<W, S> {
    result: Result<()>,
    out: &mut W,
    style: S,
    opening: &str,
    count: usize,
}

impl<W, S> Items<W, S> {
    fn write(&mut self, text: &str) -> Result<()> {
        self.result = self.result.and_then(|()| self.out.write_all(text.as_bytes()));
        self.result
    }
    fn begin(&mut self) {
        _ = self.write(if self.count == 0 { self.opening } else { ", " });
        self.count += 1;
    }
    fn value<T>(&mut self, value: &T) { self.result = self.result.and_then(|()| value.debug(self.out, self.style)); }
}

struct DebugStruct<W, S> {
    items: Items<W, S>,
}

impl<W, S> DebugStruct<W, S> {
    pub fn field<T>(&mut self, name: &str, value: &T) -> &mut Self {
        self.items.begin();
        _ = self.items.write(name);
        _ = self.items.write(": ");
        self.items.value(value);
        self
    }
    pub fn finish(&mut self) -> Result<()> { self.items.write(if self.items.count == 0 { "" } else { " }" }) }
    pub fn finish_non_exhaustive(&mut self) -> Result<()> { self.items.write(if self.items.count == 0 { " { .. }" } else { ", .. }" }) }
}

struct DebugTuple<W, S> {
    items: Items<W, S>,
    is_anonymous: bool,
}

impl<W, S> DebugTuple<W, S> {
    pub fn field<T>(&mut self, value: &T) -> &mut Self {
        self.items.begin();
        self.items.value(value);
        self
    }
    pub fn finish(&mut self) -> Result<()> {
        self.items.write(if self.items.count == 0 { "" } else if self.items.count == 1 && self.is_anonymous { ",)" } else { ")" })
    }
}

struct DebugList<W, S> {
    items: Items<W, S>,
}

impl<W, S> DebugList<W, S> {
    pub fn entry<T>(&mut self, value: &T) -> &mut Self {
        self.items.begin();
        self.items.value(value);
        self
    }
    pub fn entries<I>(&mut self, values: I) -> &mut Self {
        for value in values {
            self.entry(&value);
        }
        self
    }
    pub fn finish(&mut self) -> Result<()> { self.items.write("]") }
}
