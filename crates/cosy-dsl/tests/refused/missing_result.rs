fn main() {
    let offset = 1u64;
    let _ = cosy::cosy!(|offset: u64| offset + 1);
}
