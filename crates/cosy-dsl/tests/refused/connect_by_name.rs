cosy::cosy! {
    fn dial() -> Result<TcpStream> {
        TcpStream::connect("localhost:80")
    }
}

fn main() {}
