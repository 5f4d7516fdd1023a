// Clocks, sleep and the process.

#[derive(PartialEq, PartialOrd, Ord)]
pub struct Duration {
    seconds: u64,
    nanos: u32,
}

impl Duration {
    pub const ZERO: Duration = Duration { seconds: 0, nanos: 0 };
    pub const MAX: Duration = Duration { seconds: u64::MAX, nanos: 999_999_999 };
    pub fn from_secs(seconds: u64) -> Duration { Duration { seconds, nanos: 0 } }
    pub fn from_millis(millis: u64) -> Duration { Duration::of_parts(millis, 1_000) }
    pub fn from_micros(micros: u64) -> Duration { Duration::of_parts(micros, 1_000_000) }
    pub fn from_nanos(nanos: u64) -> Duration { Duration::of_parts(nanos, 1_000_000_000) }
    fn of_parts(count: u64, per_second: u64) -> Duration {
        Duration { seconds: count / per_second, nanos: unsafe { count % per_second * (1_000_000_000 / per_second) } as u32 }
    }
    pub fn new(seconds: u64, nanos: u32) -> Duration { Duration { seconds: seconds + nanos as u64 / 1_000_000_000, nanos: nanos % 1_000_000_000 } }
    pub fn default() -> Duration { Duration::ZERO }
    pub fn as_secs(&self) -> u64 { self.seconds }
    pub fn as_millis(&self) -> u128 { self.count(1_000, self.subsec_millis()) }
    pub fn as_micros(&self) -> u128 { self.count(1_000_000, self.subsec_micros()) }
    pub fn as_nanos(&self) -> u128 { self.count(1_000_000_000, self.nanos) }
    // Nothing here branches or traps, so the upper word costs nothing where `as` drops it.
    fn count(&self, per_second: u64, part: u32) -> u128 { wide::product(self.seconds, per_second).wrapping_add(part as u128) }
    pub fn as_secs_f64(&self) -> f64 { self.seconds as f64 + self.nanos as f64 / 1e9 }
    pub fn as_secs_f32(&self) -> f32 { self.seconds as f32 + self.nanos as f32 / 1e9 }
    // For a step, whose longest wait is 584 years.
    fn wait_nanos(&self) -> u64 { self.seconds.saturating_mul(1_000_000_000).saturating_add(self.nanos as u64) }
    pub fn subsec_nanos(&self) -> u32 { self.nanos }
    pub fn subsec_micros(&self) -> u32 { self.nanos / 1_000 }
    pub fn subsec_millis(&self) -> u32 { self.nanos / 1_000_000 }
    pub fn is_zero(&self) -> bool { self.seconds | self.nanos as u64 == 0 }
    pub fn saturating_sub(self, other: Duration) -> Duration { self.checked_sub(other).unwrap_or(Duration::ZERO) }
    pub fn checked_sub(self, other: Duration) -> Option<Duration> { (self >= other).then(|| self - other) }
    pub fn min(self, other: Duration) -> Duration { if other < self { other } else { self } }
    pub fn max(self, other: Duration) -> Duration { if other < self { self } else { other } }
    fn add(self, other: Duration) -> Duration { Duration::new(self.seconds + other.seconds, unsafe { self.nanos + other.nanos }) }
    fn sub(self, other: Duration) -> Duration {
        let (nanos, borrow) = time::subtract_nanos(self.nanos, other.nanos);
        Duration { seconds: self.seconds - other.seconds - borrow as u64, nanos }
    }
    fn mul(self, factor: u32) -> Duration {
        let part = Duration::from_nanos(unsafe { self.nanos as u64 * factor as u64 });
        Duration { seconds: self.seconds * factor as u64 + part.seconds, nanos: part.nanos }
    }
    fn div(self, divisor: u32) -> Duration {
        let (seconds, rest) = (self.seconds / divisor as u64, self.seconds % divisor as u64);
        Duration { seconds, nanos: (unsafe { rest * 1_000_000_000 + self.nanos as u64 } / divisor as u64) as u32 }
    }
    fn add_assign(&mut self, other: Duration) { *self = *self + other; }
    fn sub_assign(&mut self, other: Duration) { *self = *self - other; }
    fn mul_assign(&mut self, factor: u32) { *self = *self * factor; }
    fn div_assign(&mut self, divisor: u32) { *self = *self / divisor; }
}

impl u32 {
    fn mul(self, time: Duration) -> Duration { time * self }
}

// It has the range of a `SystemTime`, and counts from the boot.
#[derive(PartialEq, PartialOrd, Ord)]
pub struct Instant {
    time: SystemTime,
}

impl Instant {
    pub fn now() -> Instant { Instant { time: SystemTime::of_clock(step::Clock { len: libc::CLOCK_MONOTONIC, certain: true }.unwrap()) } }
    pub fn elapsed(&self) -> Duration { Instant::now().duration_since(*self) }
    pub fn duration_since(&self, earlier: Instant) -> Duration { self.checked_duration_since(earlier).unwrap_or(Duration::ZERO) }
    pub fn saturating_duration_since(&self, earlier: Instant) -> Duration { self.duration_since(earlier) }
    pub fn checked_duration_since(&self, earlier: Instant) -> Option<Duration> { self.time.duration_since(earlier.time).ok() }
    fn since(self, earlier: Instant) -> Duration { self.duration_since(earlier) }
    fn add(self, time: Duration) -> Instant { Instant { time: self.time + time } }
    fn sub(self, time: Duration) -> Instant { Instant { time: self.time - time } }
    fn add_assign(&mut self, time: Duration) { *self = *self + time; }
    fn sub_assign(&mut self, time: Duration) { *self = *self - time; }
}

#[derive(PartialEq, PartialOrd, Ord)]
pub struct SystemTime {
    seconds: i64,
    nanos: u32,
}

pub struct SystemTimeError {}

impl SystemTime {
    pub const UNIX_EPOCH: SystemTime = SystemTime { seconds: 0, nanos: 0 };
    pub fn now() -> SystemTime { SystemTime::of_clock(step::Clock { len: libc::CLOCK_REALTIME, certain: true }.unwrap()) }
    fn of_clock(nanos: u64) -> SystemTime { SystemTime { seconds: (nanos / 1_000_000_000) as i64, nanos: (nanos % 1_000_000_000) as u32 } }
    pub fn elapsed(&self) -> Result<Duration, SystemTimeError> { SystemTime::now().duration_since(*self) }
    pub fn duration_since(&self, earlier: SystemTime) -> Result<Duration, SystemTimeError> {
        if *self < earlier {
            return Err(SystemTimeError {});
        }
        let (nanos, borrow) = time::subtract_nanos(self.nanos, earlier.nanos);
        Ok(Duration { seconds: self.seconds.wrapping_sub(earlier.seconds).wrapping_sub(borrow as i64) as u64, nanos })
    }
    fn add(self, time: Duration) -> SystemTime {
        sys::no_overflow(time.seconds <= self.seconds.abs_diff(i64::MAX));
        let nanos = unsafe { self.nanos + time.nanos };
        SystemTime { seconds: self.seconds.wrapping_add(time.seconds as i64) + (nanos / 1_000_000_000) as i64, nanos: nanos % 1_000_000_000 }
    }
    fn sub(self, time: Duration) -> SystemTime {
        sys::no_overflow(time.seconds <= self.seconds.abs_diff(i64::MIN));
        let (nanos, borrow) = time::subtract_nanos(self.nanos, time.nanos);
        SystemTime { seconds: self.seconds.wrapping_sub(time.seconds as i64) - borrow as i64, nanos }
    }
}

mod time {
    pub const UNIX_EPOCH: SystemTime = SystemTime::UNIX_EPOCH;
    // The difference of two fractions of a second, and whether it had to borrow one.
    fn subtract_nanos(a: u32, b: u32) -> (u32, bool) { (unsafe { a + (a < b) as u32 * 1_000_000_000 - b }, a < b) }
}

mod thread {
    pub fn sleep(time: Duration) { step::Sleep { off: time.wait_nanos(), certain: true }.unwrap(); }
}

mod process {
    pub fn id() -> u32 { sys::cast(step::Getpid { certain: true }.unwrap()) }
}
