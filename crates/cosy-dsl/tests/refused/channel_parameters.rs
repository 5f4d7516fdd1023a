cosy::cosy! {
    fn by_value(sender: Sender<u8>) {}
    fn shared_receiver(receiver: &Receiver<u8>) {}
    fn several(senders: &[Sender<u8>]) {}
    fn with_string(sender: &Sender<(u8, String)>) {}
    fn with_file(receiver: &mut Receiver<File>) {}
    fn with_reference(sender: &Sender<&'static str>) {}
}

cosy::cosy! {
    fn own_channel() {
        let _ends = channel::<u8>(1);
    }
}

fn main() {}
