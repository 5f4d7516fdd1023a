cosy::cosy! {
    pub fn first<T: Copy>(values: &[T]) -> T {
        values[0]
    }
}

fn main() {}
