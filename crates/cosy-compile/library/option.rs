// `Option` and `Result`.

#[derive(PartialEq, PartialOrd, Ord, Debug)]
pub enum Option<T> {
    None,
    Some(T),
}

impl<T> Option<T> {
    pub fn is_some(&self) -> bool { matches!(self, Some(_)) }
    pub fn is_none(&self) -> bool { matches!(self, None) }
    pub fn is_some_and(self, test: fn(T) -> bool) -> bool { self.map_or(false, test) }
    pub fn is_none_or(self, test: fn(T) -> bool) -> bool { self.map_or(true, test) }
    pub fn unwrap(self) -> T { if let Some(value) = self { value } else { panic!() } }
    pub fn expect(self, _text: &str) -> T { self.unwrap() }
    pub fn unwrap_or(self, other: T) -> T { if let Some(value) = self { value } else { other } }
    pub fn unwrap_or_else(self, make: fn() -> T) -> T { if let Some(value) = self { value } else { make() } }
    pub fn map<U>(self, change: fn(T) -> U) -> Option<U> { Some(change(self?)) }
    pub fn map_or<U>(self, other: U, change: fn(T) -> U) -> U { if let Some(value) = self { change(value) } else { other } }
    pub fn and_then<U>(self, next: fn(T) -> Option<U>) -> Option<U> { next(self?) }
    pub fn or(self, other: Self) -> Self { if self.is_some() { self } else { other } }
    pub fn or_else(self, make: fn() -> Self) -> Self { if self.is_some() { self } else { make() } }
    pub fn ok_or<E>(self, error: E) -> Result<T, E> { if let Some(value) = self { Ok(value) } else { Err(error) } }
    pub fn ok_or_else<E>(self, make: fn() -> E) -> Result<T, E> { if let Some(value) = self { Ok(value) } else { Err(make()) } }
    pub fn as_ref(&self) -> Option<&T> { if let Some(value) = self { Some(value) } else { None } }
    pub fn as_mut(&mut self) -> Option<&mut T> { if let Some(value) = self { Some(value) } else { None } }
    pub fn unwrap_or_default(self) -> T { self.unwrap_or(T::default()) }
    pub fn map_or_else<U>(self, make: fn() -> U, change: fn(T) -> U) -> U { self.map(change).unwrap_or_else(make) }
    pub fn zip<U>(self, other: Option<U>) -> Option<(T, U)> { Some((self?, other?)) }
    pub fn replace(&mut self, value: T) -> Self { mem::replace(self, Some(value)) }
    pub fn insert(&mut self, value: T) -> &mut T {
        *self = Some(value);
        self.as_mut().unwrap()
    }
    pub fn get_or_insert(&mut self, value: T) -> &mut T {
        if self.is_none() {
            *self = Some(value);
        }
        self.as_mut().unwrap()
    }
    pub fn default() -> Self { None }
    pub fn into_iter(self) -> Once<T> { Once { item: self } }
    pub fn iter(&self) -> Once<&T> { self.as_ref().into_iter() }
    pub fn iter_mut(&mut self) -> Once<&mut T> { self.as_mut().into_iter() }
    pub fn and<U>(self, other: Option<U>) -> Option<U> { if self.is_some() { other } else { None } }
    pub fn xor(self, other: Self) -> Self { if self.is_none() { other } else if other.is_none() { self } else { None } }
    pub fn take_if(&mut self, test: fn(&mut T) -> bool) -> Self { if self.as_mut().is_some_and(test) { self.take() } else { None } }
    pub fn get_or_insert_with(&mut self, make: fn() -> T) -> &mut T {
        if self.is_none() {
            *self = Some(make());
        }
        self.as_mut().unwrap()
    }
    pub fn inspect(self, look: fn(&T)) -> Self {
        self.as_ref().map(look);
        self
    }
    // What `try_fold` needs of a type that `?` works on.
    fn of_output(value: T) -> Self { Some(value) }
    fn output(self) -> Result<T, Self> { self.ok_or(None) }
    pub fn filter(self, test: fn(&T) -> bool) -> Self {
        let value = self?;
        if test(&value) { Some(value) } else { None }
    }
    pub fn take(&mut self) -> Self {
        let old = *self;
        *self = None;
        old
    }
}

impl<T> Option<&T> {
    pub fn copied(self) -> Option<T> { Some(*self?) }
    pub fn cloned(self) -> Option<T> { Some(self?.clone()) }
}

impl<T, U> Option<(T, U)> {
    pub fn unzip(self) -> (Option<T>, Option<U>) { if let Some((first, second)) = self { (Some(first), Some(second)) } else { (None, None) } }
}

impl<T> Option<Option<T>> {
    pub fn flatten(self) -> Option<T> { self? }
}

impl<T, E> Option<Result<T, E>> {
    pub fn transpose(self) -> Result<Option<T>, E> { if let Some(result) = self { result.map(Some) } else { Ok(None) } }
}

#[derive(PartialEq, PartialOrd, Ord, Debug)]
pub enum Result<T, E> {
    Ok(T),
    Err(E),
}

impl<T, E> Result<T, E> {
    pub fn is_ok(&self) -> bool { matches!(self, Ok(_)) }
    pub fn is_err(&self) -> bool { matches!(self, Err(_)) }
    pub fn is_ok_and(self, test: fn(T) -> bool) -> bool { if let Ok(value) = self { test(value) } else { false } }
    pub fn is_err_and(self, test: fn(E) -> bool) -> bool { if let Err(error) = self { test(error) } else { false } }
    pub fn ok(self) -> Option<T> { if let Ok(value) = self { Some(value) } else { None } }
    pub fn err(self) -> Option<E> { if let Err(error) = self { Some(error) } else { None } }
    pub fn unwrap(self) -> T {
        match self {
            Ok(value) => value,
            Err(error) => {
                panic::with_error(&error);
                panic!()
            }
        }
    }
    pub fn expect(self, _text: &str) -> T { self.unwrap() }
    pub fn unwrap_or(self, other: T) -> T { if let Ok(value) = self { value } else { other } }
    pub fn map<U>(self, change: fn(T) -> U) -> Result<U, E> { Ok(change(self?)) }
    pub fn map_or<U>(self, other: U, change: fn(T) -> U) -> U { if let Ok(value) = self { change(value) } else { other } }
    pub fn and_then<U>(self, next: fn(T) -> Result<U, E>) -> Result<U, E> { next(self?) }
    pub fn unwrap_or_default(self) -> T { self.unwrap_or(T::default()) }
    pub fn and<U>(self, other: Result<U, E>) -> Result<U, E> { if let Err(error) = self { Err(error) } else { other } }
    pub fn unwrap_err(self) -> E { self.err().unwrap() }
    pub fn expect_err(self, _text: &str) -> E { self.unwrap_err() }
    pub fn or<F>(self, other: Result<T, F>) -> Result<T, F> { if let Ok(value) = self { Ok(value) } else { other } }
    pub fn map_or_else<U>(self, make: fn(E) -> U, change: fn(T) -> U) -> U { self.map(change).unwrap_or_else(make) }
    pub fn into_iter(self) -> Once<T> { self.ok().into_iter() }
    pub fn iter(&self) -> Once<&T> { self.as_ref().into_iter() }
    fn of_output(value: T) -> Self { Ok(value) }
    fn output(self) -> Result<T, Self> { self.map_err(Err) }
    pub fn inspect(self, look: fn(&T)) -> Self {
        self.as_ref().map(look);
        self
    }
    pub fn as_mut(&mut self) -> Result<&mut T, &mut E> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(error),
        }
    }
    pub fn inspect_err(self, look: fn(&E)) -> Self {
        if let Err(error) = &self {
            look(error);
        }
        self
    }
    pub fn as_ref(&self) -> Result<&T, &E> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(error),
        }
    }
    pub fn or_else<F>(self, recover: fn(E) -> Result<T, F>) -> Result<T, F> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => recover(error),
        }
    }
    pub fn unwrap_or_else(self, make: fn(E) -> T) -> T {
        match self {
            Ok(value) => value,
            Err(error) => make(error),
        }
    }
    pub fn map_err<F>(self, change: fn(E) -> F) -> Result<T, F> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(change(error)),
        }
    }
}

impl<T, E> Result<&T, E> {
    pub fn copied(self) -> Result<T, E> { Ok(*self?) }
    pub fn cloned(self) -> Result<T, E> { Ok(self?.clone()) }
}

impl<T, E> Result<Option<T>, E> {
    pub fn transpose(self) -> Option<Result<T, E>> { self.map_or_else(|error| Some(Err(error)), |value| value.map(Ok)) }
}

impl<T, E> Result<Result<T, E>, E> {
    pub fn flatten(self) -> Result<T, E> { self? }
}
