// `String`, and what text and readers make of one.

pub struct String {
    bytes: Vec<u8>,
}

pub struct FromUtf8Error {}

impl String {
    pub fn new() -> String { String { bytes: Vec::new() } }
    pub fn default() -> String { String::new() }
    pub fn with_capacity(capacity: usize) -> String { String { bytes: Vec::with_capacity(capacity) } }
    pub fn from<S>(source: S) -> String { source.into_string() }
    fn into_string(self) -> String { self }
    fn into_vec(self) -> Vec<u8> { self.bytes }
    pub fn into_bytes(self) -> Vec<u8> { self.bytes }
    fn deref(&self) -> &str { self.as_str() }
    pub fn as_str(&self) -> &str { sys::cast(self.bytes.as_slice()) }
    pub fn len(&self) -> usize { self.bytes.len() }
    pub fn capacity(&self) -> usize { self.bytes.capacity }
    pub fn reserve(&mut self, more: usize) { self.bytes.reserve(more) }
    pub fn clear(&mut self) { self.bytes.clear() }
    pub fn push_str(&mut self, text: &str) { self.bytes.adopt(text.as_bytes()) }
    pub fn make_ascii_lowercase(&mut self) { self.bytes.make_ascii_lowercase() }
    pub fn make_ascii_uppercase(&mut self) { self.bytes.make_ascii_uppercase() }

    pub fn from_iter<I>(items: I) -> String {
        let mut text = String::new();
        text.extend(items);
        text
    }

    pub fn from_utf8(bytes: Vec<u8>) -> Result<String, FromUtf8Error> {
        if str::from_utf8(&bytes).is_ok() { Ok(String { bytes }) } else { Err(FromUtf8Error {}) }
    }

    pub fn from_utf8_lossy(bytes: &[u8]) -> Cow { Cow { text: String::from_iter(Lossy { bytes }) } }

    pub fn push(&mut self, letter: char) {
        if letter.is_ascii() { self.bytes.push(letter as u8) } else { self.push_wide(letter) }
    }

    fn push_wide(&mut self, letter: char) {
        letter.encode_utf8(self.bytes.lengthen(letter.len_utf8()));
    }

    pub fn pop(&mut self) -> Option<char> {
        let letter = self.chars().next_back()?;
        self.bytes.set_len(unsafe { self.len() - letter.len_utf8() });
        Some(letter)
    }

    pub fn truncate(&mut self, len: usize) {
        assert!(!matches!(self.bytes.get(len), Some(0x80..0xc0)));
        self.bytes.truncate(len)
    }

    pub fn split_off(&mut self, at: usize) -> String {
        assert!(self.is_char_boundary(at));
        String { bytes: self.bytes.split_off(at) }
    }

    pub fn insert(&mut self, at: usize, letter: char) { self.insert_str(at, letter.encode_utf8(&mut [0; 4])) }

    pub fn insert_str(&mut self, at: usize, text: &str) {
        assert!(self.is_char_boundary(at));
        self.push_str(text);
        self.bytes[at..].rotate_right(text.len());
    }

    pub fn remove(&mut self, at: usize) -> char {
        let letter = self[at..].chars().next().unwrap();
        self.bytes.close(at, unsafe { at + letter.len_utf8() });
        letter
    }

    pub fn extend<I>(&mut self, items: I) {
        for item in items {
            self.add_item(item);
        }
    }

    fn add_item<T>(&mut self, item: T) { item.show(self, Plain {}).unwrap() }
    fn add_part(&mut self, part: &str) { self.push_str(part) }
    fn add_assign(&mut self, text: &str) { self.push_str(text) }

    fn add(mut self, text: &str) -> String {
        self.push_str(text);
        self
    }

    pub fn write_str(&mut self, text: &str) -> Result<()> { self.bytes.write_all(text.as_bytes()) }
    pub fn write_char(&mut self, letter: char) -> Result<()> { Ok(self.push(letter)) }
    fn write_all(&mut self, bytes: &[u8]) -> Result<()> { self.bytes.write_all(bytes) }
    fn write_decimal<T>(&mut self, value: T) -> Result<()> { self.bytes.write_decimal(value) }

    pub fn clone(&self) -> String { String { bytes: self.bytes.clone() } }
    pub fn eq(&self, other: &str) -> bool { self.as_str() == other }
    pub fn partial_cmp(&self, other: &String) -> Option<Ordering> { Some(self.cmp(other)) }
    pub fn cmp(&self, other: &String) -> Ordering { self.as_bytes().cmp(other.as_bytes()) }

    // `to_string`.
    fn of<T>(value: &T) -> String {
        let mut text = String::new();
        text.add_item(value);
        text
    }
}

// What `from_utf8_lossy` gives. It always holds a copy.
struct Cow {
    text: String,
}

impl Cow {
    pub fn into_owned(self) -> String { self.text }
    fn into_string(self) -> String { self.text }
    fn deref(&self) -> &str { self.text.as_str() }
    pub fn into<T>(self) -> T { T::from(self.text) }
}

impl str {
    pub fn to_string(&self) -> String { String { bytes: self.into_vec() } }
    pub fn to_owned(&self) -> String { self.to_string() }
    fn into_string(&self) -> String { self.to_string() }
    fn into_vec(&self) -> Vec<u8> { self.as_bytes().to_vec() }
    pub fn repeat(&self, count: usize) -> String { String { bytes: self.as_bytes().repeat(count) } }
    pub fn to_ascii_lowercase(&self) -> String { String { bytes: self.as_bytes().to_ascii_lowercase() } }
    pub fn to_ascii_uppercase(&self) -> String { String { bytes: self.as_bytes().to_ascii_uppercase() } }

    pub fn replace<P>(&self, from: P, to: &str) -> String {
        let mut text = String::new();
        for (index, part) in self.split(from).enumerate() {
            text.push_str(if index > 0 { to } else { "" });
            text.push_str(part);
        }
        text
    }
}

impl [u8] {
    pub fn to_ascii_lowercase(&self) -> Vec<u8> { self.iter().map(u8::to_ascii_lowercase).collect() }
    pub fn to_ascii_uppercase(&self) -> Vec<u8> { self.iter().map(u8::to_ascii_uppercase).collect() }
}

impl char {
    pub fn to_string(&self) -> String { String::of(self) }
    fn into_string(self) -> String { String::of(&self) }
}

impl bool {
    pub fn to_string(&self) -> String { String::of(self) }
}

trait Integer {
    pub fn to_string(&self) -> String { String::of(self) }
}

trait Display {
    pub fn to_string(&self) -> String { String::of(self) }
}

// For the other types of the library, which own nothing.
trait Any {
    pub fn to_string(self) -> String { String::of(&self) }
}

impl OsStr {
    pub fn to_string_lossy(&self) -> Cow { String::from_utf8_lossy(self.as_bytes()) }
}

impl Path {
    pub fn to_string_lossy(&self) -> Cow { self.as_os_str().to_string_lossy() }
}
