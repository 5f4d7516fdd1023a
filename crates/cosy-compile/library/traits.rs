// What the traits of `std` provide, for the types that implement or derive them.

trait Any {
    pub fn from(value: Self) -> Self { value }
    pub fn into<T>(self) -> T { T::from(self) }
    pub fn try_into<T>(self) -> Result<T, T::Error> { T::try_from(self) }
}

// A function of a trait that is named without a type.
mod From {
    pub fn from<T, U>(value: T) -> U { U::from(value) }
}

mod Into {
    pub fn into<T, U>(value: T) -> U { value.into() }
}

mod TryFrom {
    pub fn try_from<T, U>(value: T) -> Result<U, U::Error> { U::try_from(value) }
}

mod Default {
    pub fn default<T>() -> T { T::default() }
}

#[derive(PartialEq, PartialOrd, Ord, Default)]
pub struct PhantomData<T>;

trait Defaults {
    pub fn default() -> Self { derive!(default) }
}

trait Clone {
    pub fn clone(&self) -> Self { derive!(clone) }
}

trait PartialEq {
    pub fn eq(&self, other: &Self) -> bool { *self == *other }
    pub fn ne(&self, other: &Self) -> bool { *self != *other }
}

trait PartialOrd {
    pub fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        if *self < *other { Some(Ordering::Less) } else if *self > *other { Some(Ordering::Greater) } else { (*self <= *other).then_some(Ordering::Equal) }
    }
    pub fn lt(&self, other: &Self) -> bool { *self < *other }
    pub fn le(&self, other: &Self) -> bool { *self <= *other }
    pub fn gt(&self, other: &Self) -> bool { *self > *other }
    pub fn ge(&self, other: &Self) -> bool { *self >= *other }
}

trait Ord {
    pub fn cmp(&self, other: &Self) -> Ordering { if *self < *other { Ordering::Less } else if *self > *other { Ordering::Greater } else { Ordering::Equal } }
    pub fn min(self, other: Self) -> Self { if other < self { other } else { self } }
    pub fn max(self, other: Self) -> Self { if other < self { self } else { other } }
    pub fn clamp(self, low: Self, high: Self) -> Self {
        assert!(low <= high);
        if self < low { low } else if self > high { high } else { self }
    }
}

// What lowering calls for the operators. An order is -1, 0 or 1, and 2 if there is none.
mod cmp {
    fn equal<T>(a: &T, b: &T) -> bool { T::eq(a, b) }
    fn order<T>(a: &T, b: &T) -> i8 { T::partial_cmp(a, b).map_or(2, |order| order as i8) }
    fn equal_lists<T>(a: &[T], b: &[T]) -> bool { a.len() == b.len() && (0..a.len()).all(|index| unsafe { a[index] == b[index] }) }
    fn order_lists<T>(a: &[T], b: &[T]) -> i8 {
        for index in 0..a.len().min(b.len()) {
            match unsafe { cmp::order(&a[index], &b[index]) } {
                0 => {}
                order => return order,
            }
        }
        a.len().cmp(&b.len()) as i8
    }
}

trait Read {
    pub fn read_exact(&mut self, buffer: &mut [u8]) -> Result<()> { io::read_exact_in_parts(self, buffer) }
    pub fn take(self, limit: u64) -> Take<Self> { Take { inner: self, limit } }
    pub fn bytes(self) -> Bytes<Self> { Bytes { inner: self } }
    pub fn by_ref(&mut self) -> &mut Self { self }
}

trait BufRead {
    pub fn skip_until(&mut self, delimiter: u8) -> Result<usize> {
        let mut total = 0;
        loop {
            let bytes = self.fill_buf()?;
            let found = bytes.find_byte(delimiter);
            let count = found.map_or(bytes.len(), |at| at + 1);
            self.consume(count);
            total += count;
            if found.is_some() || count == 0 {
                return Ok(total);
            }
        }
    }
}

trait Write {
    pub fn write_all(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            match self.write(bytes) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(count) => bytes = &bytes[count..],
                Err(error) if error.errno == libc::EINTR => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
    fn write_decimal<T>(&mut self, value: T) -> Result<()> { io::write_decimal_apart(self, value) }
    fn write_scratch(&mut self, bytes: &[u8]) -> Result<()> { io::write_scratch_apart(self, bytes) }
    fn copy_from_file(&mut self, from: &File, left: &mut u64) -> Result<()> { io::copy_through(from, self, left) }
}

trait Seek {
    pub fn stream_position(&mut self) -> Result<u64> { self.seek(SeekFrom::Current(0)) }
    pub fn seek_relative(&mut self, offset: i64) -> Result<()> { io::done(self.seek(SeekFrom::Current(offset))?) }
    pub fn rewind(&mut self) -> Result<()> { io::done(self.seek(SeekFrom::Start(0))?) }
}
