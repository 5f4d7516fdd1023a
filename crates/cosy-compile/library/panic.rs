// The values of a panic. `cosy_isa::panic` has their layout.

// A writer into one part. Its length stops at one more than fits, which shows that it was cut.
struct PanicText {
    part: &mut [u8],
    len: usize,
}

impl PanicText {
    fn write_all(&mut self, bytes: &[u8]) -> Result<()> {
        let count = bytes.len().min(unsafe { panic::limit() + 1 - self.len });
        sys::copy(self.rest(), unsafe { &bytes[..count] });
        self.advance(count)
    }
    fn write_decimal<T>(&mut self, value: T) -> Result<()> {
        let count = sys::format(unsafe { &mut self.rest()[..20] }, value);
        self.advance(count)
    }
    fn rest(&mut self) -> &mut [u8] { unsafe { &mut self.part[2 + self.len..] } }
    // The error ends the loop over a long list.
    fn advance(&mut self, count: usize) -> Result<()> {
        self.len = unsafe { (self.len + count).min(panic::limit() + 1) };
        if self.len <= panic::limit() { Ok(()) } else { Err(Error { errno: libc::COSY_ERROR_WRITE_ZERO, detail: 0, is_made: true }) }
    }
}

mod panic {
    // Whether the values of a panic at this place are to be shown.
    fn is_explained() -> bool;
    fn limit() -> usize;
    // Its argument is a constant.
    fn part(number: u64) -> &mut [u8];
    // Each ends the run: with the part of an unwrapped error, or with the code of one.
    fn raise_text();
    fn raise_code(code: i32);
    fn has_data<T>(value: &T) -> bool;

    fn open(number: u64) -> PanicText { PanicText { part: panic::part(number), len: 0 } }
    fn close(text: &mut PanicText) { sys::store(sys::address(text.part), text.len as u16) }
    // The checker calls this in place of a function of `fmt` that does not suit its value.
    fn placeholder(out: &mut PanicText) -> Result<()> { out.write_all(b"_") }

    // Panics with an error that is being unwrapped, if that says more than a plain panic.
    fn with_error<E>(error: &E) {
        if panic::is_explained() && panic::has_data(error) {
            error.raise_unwrapped();
        }
    }
    // The checker calls this in place of `with_error`, for an error that cannot be formatted.
    fn without_error() {}
    #[inline(never)]
    fn describe<E>(error: &E) {
        let mut text = panic::open(1);
        let _ = error.debug(&mut text, Plain {});
        panic::close(&mut text);
    }
}

trait Any {
    fn raise_unwrapped(self) {
        panic::describe(self);
        panic::raise_text();
    }
}

impl Error {
    fn raise_unwrapped(&self) { panic::raise_code(self.errno) }
}
