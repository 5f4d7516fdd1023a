// `Display` and `Debug`. Of each type, `show` writes the first and `debug` the second.

trait Display {
    fn show<W>(&self, out: &mut W) -> Result<()> { Display::fmt(self, &mut Formatter { out }) }
}

trait Debug {
    fn debug<W>(&self, out: &mut W) -> Result<()> { derive!(debug) }
}

mod fmt {
    fn debug<W, T>(out: &mut W, value: &T) -> Result<()> { value.debug(out) }
    fn debug_list<W, T>(out: &mut W, list: &[T]) -> Result<()> {
        out.write_all(b"[")?;
        for index in 0..list.len() {
            if index > 0 {
                out.write_all(b", ")?;
            }
            list[index].debug(out)?;
        }
        out.write_all(b"]")
    }
}

pub struct Formatter<W> {
    out: &mut W,
}

impl<W> Formatter<W> {
    pub fn write_str(&mut self, text: &str) -> Result<()> { self.out.write_all(text.as_bytes()) }
    fn write_all(&mut self, bytes: &[u8]) -> Result<()> { self.out.write_all(bytes) }
    fn write_decimal<T>(&mut self, value: T) -> Result<()> { self.out.write_decimal(value) }
}
