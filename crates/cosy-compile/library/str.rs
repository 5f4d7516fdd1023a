// `str`, and the patterns that it is searched for.

impl str {
    pub fn as_bytes(&self) -> &[u8] { sys::cast(self) }
    pub fn len(&self) -> usize;
    pub fn is_empty(&self) -> bool { self.len() == 0 }
    pub fn bytes(&self) -> Copied<Iter<u8>, u8> { self.as_bytes().iter().copied() }
    pub fn is_ascii(&self) -> bool { self.as_bytes().is_ascii() }
    pub fn eq_ignore_ascii_case(&self, other: &str) -> bool { self.as_bytes().eq_ignore_ascii_case(other.as_bytes()) }
    pub fn trim_ascii(&self) -> &str { sys::cast(self.as_bytes().trim_ascii()) }
    pub fn trim_ascii_start(&self) -> &str { sys::cast(self.as_bytes().trim_ascii_start()) }
    pub fn trim_ascii_end(&self) -> &str { sys::cast(self.as_bytes().trim_ascii_end()) }
    pub fn as_ref<T>(&self) -> &T { sys::cast(self) }
    fn path_bytes(&self) -> &[u8] { self.as_bytes() }

    fn index<R>(&self, range: R) -> &str {
        let (bytes, (start, end)) = (self.as_bytes(), range.within(self.len()));
        let is_inside = |at| matches!(bytes.get(at), Some(0x80..0xc0));
        sys::in_range(!is_inside(start) && !is_inside(end));
        sys::cast(range.part_of(bytes))
    }
    fn get_range<R>(&self, range: R) -> Option<&str> {
        let (start, end) = range.within(self.len());
        (start <= end && self.is_char_boundary(start) && self.is_char_boundary(end)).then(|| self.before(end).behind(start))
    }
    pub fn split_at(&self, at: usize) -> (&str, &str) { (&self[..at], self.behind(at)) }
    pub fn split_at_checked(&self, at: usize) -> Option<(&str, &str)> { self.is_char_boundary(at).then(|| (self.before(at), self.behind(at))) }
    // For a boundary that is known to be one.
    fn before(&self, at: usize) -> &str { sys::cast(unsafe { &self.as_bytes()[..at] }) }
    fn behind(&self, at: usize) -> &str { sys::cast(unsafe { &self.as_bytes()[at..] }) }

    pub fn starts_with<P>(&self, pattern: P) -> bool { pattern.strip_from_start(self).is_some() }
    pub fn ends_with<P>(&self, pattern: P) -> bool { pattern.strip_from_end(self).is_some() }
    pub fn strip_prefix<P>(&self, pattern: P) -> Option<&str> { pattern.strip_from_start(self) }
    pub fn strip_suffix<P>(&self, pattern: P) -> Option<&str> { pattern.strip_from_end(self) }
    pub fn contains<P>(&self, pattern: P) -> bool { pattern.first_in(self).is_some() }
    pub fn find<P>(&self, pattern: P) -> Option<usize> { Some(pattern.first_in(self)?.0) }
    pub fn rfind<P>(&self, pattern: P) -> Option<usize> { Some(pattern.last_in(self)?.0) }
    pub fn split_once<P>(&self, pattern: P) -> Option<(&str, &str)> { pattern.first_in(self).map(|(start, end)| (self.before(start), self.behind(end))) }
    pub fn rsplit_once<P>(&self, pattern: P) -> Option<(&str, &str)> { pattern.last_in(self).map(|(start, end)| (self.before(start), self.behind(end))) }

    pub fn trim(&self) -> &str { self.trim_start().trim_end() }
    pub fn trim_start(&self) -> &str { self.trim_start_matches(char::is_whitespace) }
    pub fn trim_end(&self) -> &str { self.trim_end_matches(char::is_whitespace) }
    pub fn trim_matches<P>(&self, pattern: P) -> &str { self.trim_start_matches(pattern).trim_end_matches(pattern) }
    pub fn trim_start_matches<P>(&self, pattern: P) -> &str { self.shorten(|text| pattern.strip_from_start(text)) }
    pub fn trim_end_matches<P>(&self, pattern: P) -> &str { self.shorten(|text| pattern.strip_from_end(text)) }
    fn shorten(&self, strip: fn(&str) -> Option<&str>) -> &str {
        let mut text = self;
        while let Some(rest) = strip(text) && rest.len() < text.len() {
            text = rest;
        }
        text
    }

    pub fn split<P>(&self, pattern: P) -> Pieces<P> { Pieces { rest: Some(self), pattern, follows_empty: false, keeps_last_empty: true } }
    pub fn rsplit<P>(&self, pattern: P) -> Rev<Pieces<P>> { self.split(pattern).rev() }
    pub fn split_terminator<P>(&self, pattern: P) -> Pieces<P> { Pieces { keeps_last_empty: false, ..self.split(pattern) } }
    pub fn split_inclusive<P>(&self, pattern: P) -> InclusivePieces<P> { InclusivePieces { pieces: self.split_terminator(pattern) } }
    pub fn splitn<P>(&self, count: usize, pattern: P) -> SplitN<Pieces<P>> { SplitN { inner: self.split(pattern), count } }
    pub fn rsplitn<P>(&self, count: usize, pattern: P) -> SplitN<Rev<Pieces<P>>> { SplitN { inner: self.rsplit(pattern), count } }
    pub fn split_whitespace(&self) -> SplitWhitespace { SplitWhitespace { rest: self } }
    pub fn split_ascii_whitespace(&self) -> SplitAsciiWhitespace { SplitAsciiWhitespace { rest: self } }
    pub fn lines(&self) -> Lines { Lines { rest: self } }
    pub fn match_indices<P>(&self, pattern: P) -> MatchIndices<P> { MatchIndices { pieces: self.split(pattern), len: self.len() } }
    pub fn matches<P>(&self, pattern: P) -> Map<MatchIndices<P>, (usize, &str), &str> { self.match_indices(pattern).map(|found| found.1) }
}

// A pattern has these four methods. The last two give where a match starts and ends.
impl str {
    fn strip_from_start(&self, text: &str) -> Option<&str> { sys::cast(text.as_bytes().strip_prefix(self.as_bytes())) }
    fn strip_from_end(&self, text: &str) -> Option<&str> { sys::cast(text.as_bytes().strip_suffix(self.as_bytes())) }
    fn first_in(&self, text: &str) -> Option<(usize, usize)> { text.as_bytes().find(self.as_bytes()).map(|at| (at, unsafe { at + self.len() })) }
    fn last_in(&self, text: &str) -> Option<(usize, usize)> {
        (0..=text.len()).rev().find(|&end| text.before(end).ends_with(self)).map(|end| (end - self.len(), end))
    }
}

// A pattern of one character: a closure, a `char`, or a list of them.
trait Any {
    fn is_match(self, character: char) -> bool { self(character) }
    fn strip_from_start(self, text: &str) -> Option<&str> {
        let mut chars = text.chars();
        self.is_match(chars.next()?).then_some(chars.as_str())
    }
    fn strip_from_end(self, text: &str) -> Option<&str> {
        let mut chars = text.chars();
        self.is_match(chars.next_back()?).then_some(chars.as_str())
    }
    fn first_in(self, text: &str) -> Option<(usize, usize)> {
        let mut chars = text.char_indices();
        Some((chars.find(|found| self.is_match(found.1))?.0, chars.offset()))
    }
    fn last_in(self, text: &str) -> Option<(usize, usize)> {
        text.char_indices().rfind(|found| self.is_match(found.1)).map(|(at, found)| (at, at + found.len_utf8()))
    }
}

impl [char] {
    fn is_match(&self, character: char) -> bool { self.contains(&character) }
}

impl char {
    fn is_match(self, character: char) -> bool { self == character }
    fn first_in(self, text: &str) -> Option<(usize, usize)> {
        if self.is_ascii() { text.as_bytes().find_byte(self as u8).map(|at| (at, unsafe { at + 1 })) } else { [self].first_in(text) }
    }
}

struct Pieces<P> {
    rest: Option<&str>,
    pattern: P,
    // The last match was empty, so the next is a character further.
    follows_empty: bool,
    keeps_last_empty: bool,
}

impl<P> Pieces<P> {
    pub fn next(&mut self) -> Option<&str> { self.cut().map(|(text, start, _)| text.before(start.unwrap_or(text.len()))) }
    // The text that was left, where the next match starts in it, and where that or the text ends.
    fn cut(&mut self) -> Option<(&str, Option<usize>, usize)> {
        let text = self.rest.take()?;
        let found = if self.follows_empty { text.chars().next().map(|first| (first.len_utf8(), first.len_utf8())) } else { self.pattern.first_in(text) };
        let Some((start, end)) = found else { return (self.keeps_last_empty || !text.is_empty()).then_some((text, None, text.len())) };
        (self.rest, self.follows_empty) = (Some(text.behind(end)), start == end);
        Some((text, Some(start), end))
    }
    pub fn next_back(&mut self) -> Option<&str> {
        loop {
            let text = self.rest.take()?;
            let found = if self.follows_empty { text.char_indices().next_back().map(|(at, _)| (at, at)) } else { self.pattern.last_in(text) };
            let piece = text.behind(found.map_or(0, |(_, end)| end));
            (self.rest, self.follows_empty) = (found.map(|(start, _)| text.before(start)), found.is_some_and(|(start, end)| start == end));
            if mem::replace(&mut self.keeps_last_empty, true) || !piece.is_empty() {
                return Some(piece);
            }
        }
    }
    fn remainder(&mut self) -> Option<&str> { self.rest.take() }
}

struct InclusivePieces<P> {
    pieces: Pieces<P>,
}

impl<P> InclusivePieces<P> {
    pub fn next(&mut self) -> Option<&str> { self.pieces.cut().map(|(text, _, end)| text.before(end)) }
}

struct MatchIndices<P> {
    pieces: Pieces<P>,
    len: usize,
}

impl<P> MatchIndices<P> {
    pub fn next(&mut self) -> Option<(usize, &str)> {
        let (text, start, end) = self.pieces.cut()?;
        Some((self.len - text.len() + start?, text.before(end).behind(start?)))
    }
}

pub struct Lines {
    rest: &str,
}

impl Lines {
    pub fn next(&mut self) -> Option<&str> {
        let Some((line, rest)) = self.rest.split_once('\n') else { return Some(mem::take(&mut self.rest)).filter(|line| !line.is_empty()) };
        self.rest = rest;
        Some(line.strip_suffix("\r").unwrap_or(line))
    }
    pub fn next_back(&mut self) -> Option<&str> {
        let start = self.rest.as_bytes().split_last()?.1.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let mut last = Lines { rest: self.rest.behind(start) };
        self.rest = self.rest.before(start);
        last.next()
    }
}

pub struct SplitWhitespace {
    rest: &str,
}

impl SplitWhitespace {
    pub fn next(&mut self) -> Option<&str> {
        let text = self.rest.trim_start();
        let end = text.find(char::is_whitespace).unwrap_or(text.len());
        self.rest = text.behind(end);
        (end > 0).then_some(text.before(end))
    }
}

pub struct SplitAsciiWhitespace {
    rest: &str,
}

impl SplitAsciiWhitespace {
    pub fn next(&mut self) -> Option<&str> {
        let text = self.rest.trim_ascii_start();
        let end = text.bytes().take_while(|byte| !byte.is_ascii_whitespace()).count();
        self.rest = text.behind(end);
        (end > 0).then_some(text.before(end))
    }
}

impl &str {
    pub fn default() -> &str { "" }
}

// A `&CStr` is the bytes, with their NUL.
pub struct CStr {
    bytes: &[u8],
}

pub struct FromBytesUntilNulError(());

impl CStr {
    pub fn from_bytes_until_nul(bytes: &[u8]) -> Result<&CStr, FromBytesUntilNulError> {
        bytes.find_byte(0).map(|at| sys::cast(&bytes[..=at])).ok_or(FromBytesUntilNulError(()))
    }
    pub fn count_bytes(&self) -> usize { self.bytes.len() - 1 }
    pub fn is_empty(&self) -> bool { self.count_bytes() == 0 }
    pub fn to_bytes(&self) -> &[u8] { &self.bytes[..self.count_bytes()] }
    pub fn to_bytes_with_nul(&self) -> &[u8] { self.bytes }
    pub fn to_str(&self) -> Result<&str, Utf8Error> { str::from_utf8(self.to_bytes()) }
}
