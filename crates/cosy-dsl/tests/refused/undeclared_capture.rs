fn main() {
    let (offset, step) = (1u64, 2u64);
    let _ = cosy::cosy!(|offset: u64| -> u64 { offset + step });
}
