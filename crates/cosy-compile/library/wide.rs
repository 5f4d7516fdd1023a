// 128-bit integers.

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct u128 {
    high: u64,
    low: u64,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct i128 {
    high: i64,
    low: u64,
}
