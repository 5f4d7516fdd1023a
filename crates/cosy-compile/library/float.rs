// Floats, as their bits.

#[derive(Clone, Copy)]
pub struct f32 {
    bits: u32,
}

#[derive(Clone, Copy)]
pub struct f64 {
    bits: u64,
}
