// Clocks, sleep and the process.

pub struct Duration {
    nanos: u64,
}

impl Duration {
    pub const ZERO: Duration = Duration { nanos: 0 };
    pub fn from_secs(seconds: u64) -> Duration { Duration { nanos: seconds * 1_000_000_000 } }
    pub fn from_millis(millis: u64) -> Duration { Duration { nanos: millis * 1_000_000 } }
    pub fn from_micros(micros: u64) -> Duration { Duration { nanos: micros * 1_000 } }
    pub fn from_nanos(nanos: u64) -> Duration { Duration { nanos } }
    pub fn new(seconds: u64, nanos: u32) -> Duration { Duration::from_secs(seconds) + Duration { nanos: nanos as u64 } }
    pub fn default() -> Duration { Duration::ZERO }
    pub fn as_secs(&self) -> u64 { self.nanos / 1_000_000_000 }
    // In Rust these three give a `u128`, so the checker allows them only before `as`.
    fn as_millis(&self) -> u64 { self.nanos / 1_000_000 }
    fn as_micros(&self) -> u64 { self.nanos / 1_000 }
    fn as_nanos(&self) -> u64 { self.nanos }
    pub fn subsec_nanos(&self) -> u32 { (self.nanos % 1_000_000_000) as u32 }
    pub fn subsec_micros(&self) -> u32 { self.subsec_nanos() / 1_000 }
    pub fn subsec_millis(&self) -> u32 { self.subsec_nanos() / 1_000_000 }
    pub fn is_zero(&self) -> bool { self.nanos == 0 }
    pub fn saturating_sub(self, other: Duration) -> Duration { Duration { nanos: self.nanos.saturating_sub(other.nanos) } }
    pub fn checked_sub(self, other: Duration) -> Option<Duration> { Some(Duration { nanos: self.nanos.checked_sub(other.nanos)? }) }
    pub fn min(self, other: Duration) -> Duration { Duration { nanos: self.nanos.min(other.nanos) } }
    pub fn max(self, other: Duration) -> Duration { Duration { nanos: self.nanos.max(other.nanos) } }
    fn add(self, other: Duration) -> Duration { Duration { nanos: self.nanos + other.nanos } }
    fn sub(self, other: Duration) -> Duration { Duration { nanos: self.nanos - other.nanos } }
    fn mul(self, factor: u32) -> Duration { Duration { nanos: self.nanos * factor as u64 } }
    fn div(self, divisor: u32) -> Duration { Duration { nanos: self.nanos / divisor as u64 } }
    fn add_assign(&mut self, other: Duration) { self.nanos += other.nanos; }
    fn sub_assign(&mut self, other: Duration) { self.nanos -= other.nanos; }
    fn mul_assign(&mut self, factor: u32) { self.nanos *= factor as u64; }
    fn div_assign(&mut self, divisor: u32) { self.nanos /= divisor as u64; }
}

impl u32 {
    fn mul(self, time: Duration) -> Duration { time * self }
}

// Signed, because Rust's can lie before the boot.
pub struct Instant {
    nanos: i64,
}

impl Instant {
    pub fn now() -> Instant { Instant { nanos: step::Clock { len: libc::CLOCK_MONOTONIC, certain: true }.unwrap() as i64 } }
    pub fn elapsed(&self) -> Duration { Instant::now().duration_since(*self) }
    pub fn duration_since(&self, earlier: Instant) -> Duration { Duration { nanos: self.nanos.max(earlier.nanos).abs_diff(earlier.nanos) } }
    pub fn saturating_duration_since(&self, earlier: Instant) -> Duration { self.duration_since(earlier) }
    pub fn checked_duration_since(&self, earlier: Instant) -> Option<Duration> { (*self >= earlier).then_some(self.duration_since(earlier)) }
    fn since(self, earlier: Instant) -> Duration { self.duration_since(earlier) }
    fn add(self, time: Duration) -> Instant { Instant { nanos: self.nanos + time::signed(time) } }
    fn sub(self, time: Duration) -> Instant { Instant { nanos: self.nanos - time::signed(time) } }
    fn add_assign(&mut self, time: Duration) { self.nanos += time::signed(time); }
    fn sub_assign(&mut self, time: Duration) { self.nanos -= time::signed(time); }
}

pub struct SystemTime {
    seconds: i64,
    nanos: u32,
}

struct SystemTimeError {}

impl SystemTime {
    pub const UNIX_EPOCH: SystemTime = SystemTime { seconds: 0, nanos: 0 };
    pub fn now() -> SystemTime { UNIX_EPOCH + Duration { nanos: step::Clock { len: libc::CLOCK_REALTIME, certain: true }.unwrap() } }
    pub fn elapsed(&self) -> Result<Duration, SystemTimeError> { SystemTime::now().duration_since(*self) }
    pub fn duration_since(&self, earlier: SystemTime) -> Result<Duration, SystemTimeError> {
        if *self < earlier {
            return Err(SystemTimeError {});
        }
        let whole = Duration::from_secs(self.seconds.abs_diff(earlier.seconds));
        Ok(Duration { nanos: whole.nanos + self.nanos as u64 - earlier.nanos as u64 })
    }
    fn add(self, time: Duration) -> SystemTime {
        let nanos = self.nanos + time.subsec_nanos();
        SystemTime { seconds: self.seconds + time.as_secs() as i64 + (nanos / 1_000_000_000) as i64, nanos: nanos % 1_000_000_000 }
    }
    fn sub(self, time: Duration) -> SystemTime {
        let earlier = SystemTime { seconds: self.seconds - time.as_secs() as i64 - 1, nanos: self.nanos };
        earlier + Duration { nanos: 1_000_000_000 - time.subsec_nanos() as u64 }
    }
}

mod time {
    pub const UNIX_EPOCH: SystemTime = SystemTime::UNIX_EPOCH;
    fn signed(time: Duration) -> i64 {
        sys::no_overflow(time.nanos <= i64::MAX as u64);
        time.nanos as i64
    }
}

mod thread {
    pub fn sleep(time: Duration) { step::Sleep { off: time.nanos, certain: true }.unwrap(); }
}

mod process {
    pub fn id() -> u32 { sys::cast(step::GetPid { certain: true }.unwrap()) }
}
