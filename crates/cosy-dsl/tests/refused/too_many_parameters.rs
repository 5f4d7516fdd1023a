cosy::cosy! {
    fn route(a: SocketAddr, b: SocketAddr, c: SocketAddr, d: SocketAddr, port: u16) {}
}

fn main() {}
