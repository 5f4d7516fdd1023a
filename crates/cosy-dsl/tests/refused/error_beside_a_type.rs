cosy::cosy! {
    const WIDTH: u32 = 8;

    struct Row {
        id: u32,
    }

    impl Row {
        fn wide(&self) -> u64 {
            self.id * WIDTH
        }
    }

    fn widen(row: Row) -> u64 {
        row.wide()
    }
}

// The error is reported once, and none follows from it here.
fn main() {
    let _compound = widen(Row { id: WIDTH });
}
