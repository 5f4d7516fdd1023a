//! Loads and attaches a `struct_ops` program with the system's libbpf, 1.1 or later.

use std::ffi::{c_int, c_void};
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};
use std::ptr::{null, null_mut};

use anyhow::{Context, Result};

use super::library::library;
use crate::unavailable::Unavailable;

const PROG_TYPE_STRUCT_OPS: c_int = 27;
const ATTACH_STRUCT_OPS: c_int = 44;
const F_SLEEPABLE: u32 = 1 << 4;
const F_LINK: u32 = 1 << 13;

/// An object, a program, a map or a link.
type Handle = *mut c_void;
/// Always null, for the defaults.
type Options = *const c_void;

library! {
    "libbpf.so.1", "";
    libbpf_minor_version() -> u32;
    libbpf_probe_bpf_prog_type(c_int, Options) -> c_int;
    bpf_object__open_mem(*const u8, usize, Options) -> Handle;
    bpf_object__next_program(Handle, Handle) -> Handle;
    bpf_object__next_map(Handle, Handle) -> Handle;
    bpf_object__load(Handle) -> c_int;
    bpf_object__close(Handle) -> ();
    bpf_program__set_flags(Handle, u32) -> c_int;
    bpf_map__set_map_flags(Handle, u32) -> c_int;
    bpf_map__attach_struct_ops(Handle) -> Handle;
    bpf_map__fd(Handle) -> c_int;
    bpf_link_create(c_int, c_int, c_int, Options) -> c_int;
    bpf_link__destroy(Handle) -> c_int;
}

/// Says why this process cannot load a `struct_ops` program.
pub fn check() -> Result<(), Unavailable> {
    let library = Library::load()?;
    // SAFETY: the options may be null.
    match unsafe { (library.libbpf_probe_bpf_prog_type)(PROG_TYPE_STRUCT_OPS, null()) } {
        1 => Ok(()),
        _ => Err(Unavailable(
            "loading BPF needs CAP_BPF and CAP_PERFMON".into(),
        )),
    }
}

/// A program that stays attached until this is dropped or the process ends.
pub struct Attached {
    library: Library,
    object: Handle,
    link: Handle,
    own_link: Option<OwnedFd>,
}

fn handle(handle: Handle) -> io::Result<Handle> {
    match handle.is_null() {
        true => Err(io::Error::last_os_error()),
        false => Ok(handle),
    }
}

fn code(code: c_int) -> io::Result<c_int> {
    match code {
        ..0 => Err(io::Error::from_raw_os_error(-code)),
        _ => Ok(code),
    }
}

impl Attached {
    /// `elf` has one program and one map. libbpf prints the verifier's log if it is refused.
    pub fn new(elf: &[u8]) -> Result<Attached> {
        let mut attached = Attached {
            library: Library::load()?,
            object: null_mut(),
            link: null_mut(),
            own_link: None,
        };
        let library = &attached.library;
        // SAFETY: libbpf reads `elf` only until the load, and each handle is checked before its use.
        unsafe {
            let object = (library.bpf_object__open_mem)(elf.as_ptr(), elf.len(), null());
            attached.object = handle(object).context("libbpf cannot read the program")?;
            let program = handle((library.bpf_object__next_program)(object, null_mut()))?;
            let map = handle((library.bpf_object__next_map)(object, null_mut()))?;
            // Version 1.1 has no section names for these two. Without a link, the program of a
            // process that is killed would stay in the kernel.
            code((library.bpf_program__set_flags)(program, F_SLEEPABLE))?;
            code((library.bpf_map__set_map_flags)(map, F_LINK))?;
            code((library.bpf_object__load)(object)).context("cannot load the BPF program")?;
            let link = (library.bpf_map__attach_struct_ops)(map);
            attached.link = handle(link).context("cannot attach the BPF program")?;
            // That version has only filled the map in.
            if (library.libbpf_minor_version)() < 2 {
                let map = (library.bpf_map__fd)(map);
                let link = (library.bpf_link_create)(map, 0, ATTACH_STRUCT_OPS, null());
                let link = code(link).context("cannot attach the BPF program")?;
                attached.own_link = Some(OwnedFd::from_raw_fd(link));
            }
        }
        Ok(attached)
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        // SAFETY: both are null, which is allowed, or alive and not used again.
        unsafe {
            (self.library.bpf_link__destroy)(self.link);
            (self.library.bpf_object__close)(self.object);
        }
    }
}
