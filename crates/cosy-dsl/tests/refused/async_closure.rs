fn main() {
    let _ = cosy::cosy!(async || -> u64 { 1 });
}
