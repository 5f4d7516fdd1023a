//! Durations and instants over their whole range.

use std::os::unix::net::UnixStream;
use std::time::Duration;

use crate::support::runners;
use crate::twins::value;

twins! {
    pub fn parts(time: Duration) -> Result<(Duration, u64, u32, u64, u64, u64, bool)> {
        let (millis, micros, nanos) = (time.as_millis() as u64, time.as_micros() as u64, time.as_nanos() as u64);
        Ok((time, time.as_secs(), time.subsec_micros(), millis, micros, nanos, time.is_zero()))
    }

    pub fn made(count: u64) -> Result<(Duration, Duration, Duration, Duration)> {
        Ok((Duration::from_secs(count), Duration::from_millis(count), Duration::from_micros(count), Duration::new(count / 2, count as u32)))
    }

    pub fn combined(a: Duration, b: Duration, how: u8) -> Result<Option<Duration>> {
        Ok(Some(match how {
            0 => a + b,
            1 => a - b,
            2 => a.saturating_sub(b),
            3 => return Ok(a.checked_sub(b)),
            4 => a * b.subsec_nanos(),
            5 => a / b.subsec_nanos(),
            6 => a.min(b),
            7 => a.max(b),
            8 => return Ok((UNIX_EPOCH + a).duration_since(UNIX_EPOCH - b).ok()),
            9 => return Ok((UNIX_EPOCH - a + b).duration_since(UNIX_EPOCH).ok()),
            _ => {
                let now = Instant::now();
                (now + a / 4) - (now - b / 4)
            }
        }))
    }

    pub fn patient(mut socket: &UnixStream, mut peer: &UnixStream, time: Duration) -> Result<(bool, usize)> {
        socket.set_read_timeout(Some(time))?;
        peer.write_all(b"!")?;
        Ok((socket.wait_readable(Some(time))?, socket.read(&mut [0; 2])?))
    }
}

cosy::cosy! {
    fn sleep(time: Duration) {
        thread::sleep(time);
    }
}

const TIMES: [Duration; 7] = [
    Duration::ZERO,
    Duration::new(0, 3),
    Duration::new(1, 999_999_999),
    Duration::from_nanos(u64::MAX),
    Duration::new(1 << 40, 500_000_000),
    Duration::new(1 << 63, 1),
    Duration::MAX,
];

#[test]
fn a_duration_of_any_length_keeps_its_value() {
    for time in TIMES {
        agree!(parts(time));
        agree!(made(time.as_secs()));
        for other in TIMES {
            for how in 0..=10 {
                agree!(combined(time, other, how));
            }
        }
    }
}

#[test]
fn the_longest_duration_is_for_ever() {
    let (socket, peer) = UnixStream::pair().unwrap();
    let ending = agree_every_way!(patient(&socket, &peer, Duration::MAX));
    assert_eq!(
        (ending, socket.read_timeout().unwrap()),
        (value((true, 1)), None)
    );
    for runner in runners() {
        // The first would be a short sleep if its nanoseconds wrapped.
        for time in [Duration::new(18_446_744_073, 709_551_617), Duration::MAX] {
            let error = runner.run(sleep(time).deadline(Duration::from_millis(5)));
            assert_eq!(error.unwrap_err().kind(), cosy::ErrorKind::Deadline);
        }
    }
}

#[test]
fn a_timeout_stays_with_its_socket() {
    for runner in runners() {
        let ((socket, peer), time) = (UnixStream::pair().unwrap(), Duration::from_secs(90));
        runner
            .run(optimised::patient(&socket, &peer, time))
            .unwrap();
        assert_eq!(socket.read_timeout().unwrap(), Some(time));
        assert_eq!(socket.write_timeout().unwrap(), None);
    }
}
