// Characters.

impl char {
    pub const MAX: char = '\u{10ffff}';
}
