//! A file that is a `Vec`.

use cosy_isa::machine::{Action, Regions, StepError};
use linux_raw_sys::errno::EBADF;

/// No offset or file is larger.
pub const MAX_FILE_BYTES: u64 = 1 << 16;

pub struct File {
    open: bool,
    pub bytes: Vec<u8>,
    position: u64,
}

impl File {
    pub fn new(bytes: Option<&[u8]>) -> Self {
        Self {
            open: bytes.is_some(),
            bytes: bytes.unwrap_or_default().to_vec(),
            position: 0,
        }
    }

    /// Gives `None` for what is not modelled.
    pub fn act(&mut self, action: Action, regions: &mut Regions) -> Option<Result<u64, StepError>> {
        let (slot, offset) = match action {
            Action::Read { file, offset, .. } | Action::Write { file, offset, .. } => {
                (file, offset)
            }
            Action::Close { file } => (file, None),
            _ => return None,
        };
        if slot != 0 || !self.open {
            return Some(Err(StepError::new(EBADF as i32)));
        }
        let start = Some(offset.unwrap_or(self.position))
            .filter(|&start| start <= MAX_FILE_BYTES)? as usize;
        let (moved, cut_short) = match action {
            Action::Read { buffer, all, .. } => {
                let rest = self.bytes.get(start..).unwrap_or_default();
                let (buffer, len) = (
                    regions.bytes_mut(buffer),
                    rest.len().min(buffer.len as usize),
                );
                buffer[..len].copy_from_slice(&rest[..len]);
                (len, all && len < buffer.len())
            }
            Action::Write { buffer, .. } => (self.write(start, regions.bytes(buffer))?, false),
            _ => {
                self.open = false;
                (0, false)
            }
        };
        if offset.is_none() {
            self.position += moved as u64;
        }
        Some(if cut_short {
            Err(StepError {
                errno: cosy_sys::COSY_ERROR_END_OF_FILE as i32,
                progress: moved as u64,
            })
        } else {
            Ok(moved as u64)
        })
    }

    fn write(&mut self, start: usize, bytes: &[u8]) -> Option<usize> {
        let end = Some(start + bytes.len()).filter(|&end| end as u64 <= MAX_FILE_BYTES)?;
        if !bytes.is_empty() {
            self.bytes.resize(end.max(self.bytes.len()), 0);
            self.bytes[start..end].copy_from_slice(bytes);
        }
        Some(bytes.len())
    }
}
