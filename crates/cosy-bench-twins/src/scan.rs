//! Counts the lines of a log, and adds up a decimal field of each.

use cosy::prelude::*;

twins! {
    /// The position of the field among those of a line, which spaces keep apart.
    const FIELD: u32 = 4;

    /// `total` is the lines and their sum. `line` is the position in this line, and its number.
    fn scan_bytes(bytes: &[u8], total: &mut (u64, u64), line: &mut (u32, u64)) {
        for &byte in bytes {
            match byte {
                b'\n' => {
                    *total = (total.0 + 1, total.1 + line.1);
                    *line = (0, 0);
                }
                b' ' => line.0 += 1,
                b'0'..=b'9' if line.0 == FIELD => line.1 = line.1 * 10 + (byte - b'0') as u64,
                _ => {}
            }
        }
    }

    /// Gives the number of lines and the sum.
    pub fn scan(log: &File) -> Result<(u64, u64)> {
        let mut buffer = [0u8; 65536];
        let (mut offset, mut total, mut line) = (0, (0, 0), (0, 0));
        loop {
            let len = log.read_at(&mut buffer, offset)?;
            if len == 0 {
                return Ok(total);
            }
            scan_bytes(&buffer[..len], &mut total, &mut line);
            offset += len as u64;
        }
    }
}

/// As [`scan`], of a mapped file.
pub fn scan_mapped(log: &[u8]) -> (u64, u64) {
    let mut total = (0, 0);
    scan_bytes(log, &mut total, &mut (0, 0));
    total
}
