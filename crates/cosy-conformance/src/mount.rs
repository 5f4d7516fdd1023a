//! File systems that a test mounts.

use std::ffi::{CStr, CString};

/// A file system that is mounted until this is dropped.
pub struct Mount(CString);

impl Mount {
    pub fn new(kind: &CStr, at: &std::path::Path, flags: libc::c_ulong, options: &str) -> Self {
        let [at, options] = [at.to_str().unwrap(), options].map(|text| CString::new(text).unwrap());
        // SAFETY: the strings outlive the call.
        let result = unsafe {
            libc::mount(
                kind.as_ptr(),
                at.as_ptr(),
                kind.as_ptr(),
                flags,
                options.as_ptr().cast(),
            )
        };
        assert_eq!(result, 0, "{}", std::io::Error::last_os_error());
        Self(at)
    }

    /// Takes what is mounted already.
    pub fn adopt(at: &std::path::Path) -> Self {
        Self(CString::new(at.to_str().unwrap()).unwrap())
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        // SAFETY: the string outlives the call.
        unsafe { libc::umount2(self.0.as_ptr(), libc::MNT_DETACH) };
    }
}
