//! Numbers to and from text.

use std::time::Duration;

twins! {
    use std::fmt::Write as _;
    use crate::text::Text;

    pub fn print(double: f64, single: f32, places: usize) -> Result<Text> {
        let mut text = Text::new();
        write!(text, "{double} {double:?} {double:.places$} {single} {single:?} {single:+012.2} {single:<9.0?}|").unwrap();
        Ok(text)
    }

    pub fn print_time(time: Duration, places: usize) -> Result<Text> {
        let mut text = Text::new();
        write!(text, "{time:?} {time:.places$?} {time:>+14?} {}", time.as_secs_f64()).unwrap();
        Ok(text)
    }

    pub fn parse_float(number: &str) -> Result<Text> {
        let mut text = Text::new();
        text.note(number.parse().map(f64::to_bits));
        text.note(number.parse().map(f32::to_bits));
        Ok(text)
    }

    pub fn parse_integer(number: &str) -> Result<Text> {
        let mut text = Text::new();
        text.note((number.parse::<u8>(), number.parse::<i64>(), number.parse::<u128>(), number.parse::<i128>()));
        text.note((i16::from_str_radix(number, 16), u128::from_str_radix(number, 36), number.parse::<bool>()));
        if let Err(error) = number.parse::<i8>() {
            write!(text, "{error}").unwrap();
        }
        Ok(text)
    }
}

#[test]
fn floats_print_as_in_rust() {
    let edges = [
        0.0,
        -0.0,
        0.5,
        1.5,
        2.5,
        0.25,
        0.3,
        9.995,
        999.9999,
        1e-4,
        9.9e-5,
        1e15,
        1e16,
        1e23,
        5e-324,
        1e-323,
        1e-45,
        f64::MAX,
        f64::MIN_POSITIVE,
        f32::MAX.into(),
        f32::MIN_POSITIVE.into(),
        f64::NEG_INFINITY,
        -f64::NAN,
    ];
    for value in edges {
        for places in [0, 1, 2, 1100] {
            succeed!(print(value, value as f32, places));
        }
    }
    for mut rng in crate::cases() {
        let (bits, places) = (rng.u64(..), rng.usize(..25));
        let (short, power) = (
            rng.i32(-9999..9999) as f64 / 10f64.powi(rng.i32(..6).max(0)),
            2f64.powi(rng.i32(-140..128)),
        );
        succeed!(print(
            f64::from_bits(bits),
            f32::from_bits(bits as u32),
            places
        ));
        succeed!(print(short, short as f32, places % 4));
        succeed!(print(power, power as f32, places));
    }
}

#[test]
fn durations_print_as_in_rust() {
    let edges = [
        Duration::ZERO,
        Duration::MAX,
        Duration::from_millis(2500),
        Duration::from_nanos(999_999_500),
    ];
    for (time, places) in edges
        .into_iter()
        .flat_map(|time| [0, 3, 12].map(|places| (time, places)))
    {
        succeed!(print_time(time, places));
    }
    for mut rng in crate::cases() {
        let (time, places) = (
            Duration::from_nanos(rng.u64(..2000) * 10u64.pow(rng.u32(..12))),
            rng.usize(..5),
        );
        succeed!(print_time(time, places));
    }
}

#[test]
fn floats_parse_as_in_rust() {
    let edges = "1.7976931348623158e308 1.7976931348623159e308 2.4703282292062327e-324 2.4703282292062328e-324 \
        9007199254740993 1e99999999999999999999 0e999 1e-400 -inf +Infinity NaN 1. .5 . e5 1e 1e+ 0x10 1_0";
    for number in edges.split(' ') {
        succeed!(parse_float(number));
    }
    // A digit far out decides which way a half goes.
    let above = format!("9007199254740993.{}1", "0".repeat(900));
    succeed!(parse_float(&above));
    for mut rng in crate::cases() {
        let (double, single) = (f64::from_bits(rng.u64(..)), f32::from_bits(rng.u32(..)));
        let half = (f64::from(single) + f64::from(single.next_up())) / 2.0;
        let junk = crate::mixture(&mut rng, &["0", "1", "95", ".", "e", "E", "-", "+"], 6);
        for number in [
            format!("{double:e}"),
            format!("{double:.800e}"),
            format!("{half:.150e}"),
            junk,
        ] {
            succeed!(parse_float(&number));
        }
    }
}

#[test]
fn integers_parse_as_in_rust() {
    for number in [
        u128::MAX.to_string(),
        i128::MIN.to_string(),
        "true".into(),
        "0".repeat(5000) + "7",
    ] {
        succeed!(parse_integer(&number));
    }
    for mut rng in crate::cases() {
        let number = crate::mixture(
            &mut rng,
            &["0", "1", "28", "9999999999999", "-", "+", "f", "é"],
            4,
        );
        succeed!(parse_integer(&number));
    }
}
