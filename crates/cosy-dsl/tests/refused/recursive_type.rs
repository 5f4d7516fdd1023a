cosy::cosy! {
    struct Node<'a> {
        next: Option<&'a Node<'a>>,
    }

    fn is_last() -> bool {
        Node { next: None }.next.is_none()
    }
}

fn main() {}
