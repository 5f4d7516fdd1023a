//! Compiled strands that work on the caller's slices.

use cosy::cosy;

use crate::kit::pattern;
use crate::parts::direct_file;
use crate::support::runners;

cosy! {
    fn load(file: &File, out: &mut [u8]) -> Result<()> {
        let (low, high) = out.split_at_mut(8192);
        thread::scope(|s| {
            let low = s.spawn(|| file.read_exact_at(low, 0));
            let high = s.spawn(|| file.read_exact_at(high, 8192));
            low.join().unwrap()?;
            high.join().unwrap()
        })
    }

    fn swap_halves(file: &File, data: &[u8]) -> Result<()> {
        thread::scope(|s| {
            let low = s.spawn(|| file.write_all_at(&data[8192..], 0));
            let high = s.spawn(|| file.write_all_at(&data[..8192], 8192));
            low.join().unwrap()?;
            high.join().unwrap()
        })
    }
}

#[test]
fn a_slice_at_any_address_suits_direct_io() {
    const LEN: usize = 16 << 10;
    let mut swapped = pattern(LEN);
    swapped.rotate_left(LEN / 2);
    for runner in runners() {
        let (file, mut room) = (direct_file(LEN), vec![0; LEN + 2]);
        let start = 1 + room.as_ptr().addr() % 2;
        let odd = &mut room[start..][..LEN];
        runner.run(load(&file, odd)).unwrap();
        assert!(odd == pattern(LEN));
        runner.run(swap_halves(&file, odd)).unwrap();
        runner.run(load(&file, odd)).unwrap();
        assert!(odd == swapped);
    }
}
