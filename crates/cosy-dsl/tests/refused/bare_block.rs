fn main() {
    let _ = cosy::cosy!({ File::open("a") });
}
