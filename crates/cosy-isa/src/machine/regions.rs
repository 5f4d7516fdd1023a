//! The bytes that a run can reach.

#![allow(unsafe_code)]

use cosy_sys as sys;
use std::sync::atomic::{self, Ordering::SeqCst};
use std::{marker::PhantomData, ptr, ptr::NonNull, slice};

pub(super) const WINDOW: u32 = sys::COSY_REGION_WINDOW;
pub(super) const DATA: u32 = sys::COSY_REGION_DATA;
pub(super) const SHARED: u32 = sys::COSY_REGION_SHARED;

/// A checked range of the window, the data, shared memory or an argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    /// The region, which is never a view.
    pub region: u32,
    /// The offset of the first byte.
    pub start: u32,
    /// The number of bytes.
    pub len: u32,
}

/// A slice without its lifetime. It has at most `u32::MAX` bytes.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    start: NonNull<u8>,
    len: u32,
    /// `len`, or 0 if the slice is shared.
    writable: u32,
}

// SAFETY: it gives no access by itself; see `Regions::with_arguments`.
unsafe impl Send for Region {}
// SAFETY: as above.
unsafe impl Sync for Region {}

impl Region {
    const EMPTY: Region = Region::new(NonNull::dangling(), 0, false);

    /// The `len` bytes at `start`.
    #[inline]
    pub const fn new(start: NonNull<u8>, len: u32, is_mutable: bool) -> Region {
        let writable = if is_mutable { len } else { 0 };
        Region {
            start,
            len,
            writable,
        }
    }

    #[inline]
    fn of(bytes: NonNull<[u8]>, is_mutable: bool) -> Region {
        let len = bytes.len().min(sys::COSY_MAX_WINDOW as usize);
        Region::new(bytes.cast(), len as u32, is_mutable)
    }

    #[inline(always)]
    fn at(self, extent: Extent, limit: u32) -> *mut u8 {
        if u64::from(extent.start) + u64::from(extent.len) > limit.into() {
            outside();
        }
        self.start.as_ptr().wrapping_add(extent.start as usize)
    }
}

/// The window, the data and the arguments of a run. Arguments may lie within the window.
#[derive(Debug)]
pub struct Regions<'a> {
    window: Region,
    data: Region,
    arguments: &'a [Region],
    shared: &'a [Region],
    borrows: PhantomData<&'a mut [u8]>,
}

impl<'a> Regions<'a> {
    /// For a program whose arguments have addresses in the window.
    #[inline]
    pub fn new(window: &'a mut [u8], data: &'a [u8]) -> Self {
        Regions {
            window: Region::of(window.into(), true),
            data: Region::of(data.into(), false),
            arguments: &[],
            shared: &[],
            borrows: PhantomData,
        }
    }

    /// For compiled code, to which argument `n` begins at [`argument_address(n)`](crate::argument_address).
    ///
    /// # Safety
    /// For `'a`, the window and each argument must be initialised memory that nothing else writes, and that nothing else
    /// reads if it is mutable. They may overlap each other.
    #[inline]
    pub unsafe fn with_arguments(window: Region, data: &'a [u8], arguments: &'a [Region]) -> Self {
        Regions {
            window,
            data: Region::of(data.into(), false),
            arguments,
            shared: &[],
            borrows: PhantomData,
        }
    }

    /// Gives the run up to six shared memories.
    ///
    /// # Safety
    /// For `'a`, each must be initialised, mutable and aligned to 8 bytes. While the program or one of its steps uses
    /// some of their bytes other than atomically, nothing else may write those, nor read them if it writes.
    #[inline]
    pub unsafe fn with_shared(self, shared: &'a [Region]) -> Self {
        Regions { shared, ..self }
    }

    /// The same regions, for a step that another thread makes while the run goes on.
    ///
    /// # Safety
    /// They must not be used after `'a` has ended, unless all that they were made of is still there.
    #[inline]
    pub unsafe fn alias<'b>(&self) -> Regions<'b> {
        Regions {
            window: self.window,
            data: self.data,
            // SAFETY: the caller's promise.
            arguments: unsafe { &*ptr::from_ref(self.arguments) },
            // SAFETY: as above.
            shared: unsafe { &*ptr::from_ref(self.shared) },
            borrows: PhantomData,
        }
    }

    #[inline(always)]
    pub(super) fn is_shared(&self, region: u32) -> bool {
        (SHARED.wrapping_sub(region) as usize) < self.shared.len()
    }

    /// Where the `word` of an action is. It is aligned if it is not in the window.
    #[inline]
    pub fn word(&self, word: Extent) -> *mut u32 {
        let region = self.get(word.region);
        region.at(word, region.writable).cast()
    }

    /// Replaces the integer at `extent` with what `change` makes of it, if anything, and gives the old one.
    #[inline(always)]
    pub(super) fn update(&mut self, extent: Extent, change: impl Fn(u64) -> Option<u64>) -> u64 {
        if !self.is_shared(extent.region) {
            let (bytes, mut old) = (self.bytes_mut(extent), [0; 8]);
            old[..bytes.len()].copy_from_slice(bytes);
            if let Some(new) = change(u64::from_le_bytes(old)) {
                bytes.copy_from_slice(&new.to_le_bytes()[..extent.len as usize]);
            }
            return u64::from_le_bytes(old);
        }
        assert!(extent.len.is_power_of_two() && extent.start.is_multiple_of(extent.len));
        let at = self.word(extent);
        macro_rules! update {
            ($atomic:ident) => {{
                // SAFETY: it is an aligned part of shared memory, which lasts for `'a`.
                let atomic = unsafe { atomic::$atomic::from_ptr(at.cast()) };
                let change = |old| change(u64::from(old)).map(|new| new as _);
                let (Ok(old) | Err(old)) = atomic.fetch_update(SeqCst, SeqCst, change);
                u64::from(old)
            }};
        }
        match extent.len {
            1 => update!(AtomicU8),
            2 => update!(AtomicU16),
            4 => update!(AtomicU32),
            _ => update!(AtomicU64),
        }
    }

    /// A number that names nothing gives an empty region.
    #[inline(always)]
    fn get(&self, region: u32) -> Region {
        match region {
            WINDOW => self.window,
            DATA => self.data,
            sys::COSY_REGION_VIEW..=SHARED => self
                .shared
                .get((SHARED - region) as usize)
                .copied()
                .unwrap_or(Region::EMPTY),
            _ => {
                let index = region.wrapping_sub(crate::operand::FIRST_ARGUMENT) as usize;
                self.arguments.get(index).copied().unwrap_or(Region::EMPTY)
            }
        }
    }

    /// How many bytes of a region can be read, or written.
    #[inline(always)]
    pub(super) fn len(&self, region: u32, writes: bool) -> u32 {
        let region = self.get(region);
        if writes { region.writable } else { region.len }
    }

    /// The bytes of an extent.
    ///
    /// # Panics
    /// If the machine did not give it for these regions.
    #[inline(always)]
    pub fn bytes(&self, extent: Extent) -> &[u8] {
        let region = self.get(extent.region);
        // SAFETY: the range is in its region, and all writing needs `&mut self`.
        unsafe { slice::from_raw_parts(region.at(extent, region.len), extent.len as usize) }
    }

    /// As [`bytes`](Self::bytes), for an extent that a step or an instruction writes.
    #[inline(always)]
    pub fn bytes_mut(&mut self, extent: Extent) -> &mut [u8] {
        let region = self.get(extent.region);
        // SAFETY: the range is in a mutable region, and `self` stays borrowed.
        unsafe {
            slice::from_raw_parts_mut(region.at(extent, region.writable), extent.len as usize)
        }
    }

    /// Fills `to` from `from`, which may overlap it.
    #[inline(always)]
    pub fn copy(&mut self, to: Extent, from: Extent) {
        let (target, source) = (self.get(to.region), self.get(from.region));
        let (target, source) = (target.at(to, target.writable), source.at(from, source.len));
        // SAFETY: both ranges are in their regions, of which the target's is mutable.
        unsafe { ptr::copy(source, target, to.len.min(from.len) as usize) }
    }
}

/// [`Regions`] while compiled code runs. That keeps [`Cells`] of them, so the slices that this gives cannot leave a
/// closure, and the cells cannot enter one.
pub(super) struct Shared<'r, 'a>(&'r mut Regions<'a>);

impl<'r, 'a> Shared<'r, 'a> {
    #[inline(always)]
    pub fn new(regions: &'r mut Regions<'a>) -> Self {
        Shared(regions)
    }

    /// Cells are not `Send`, which keeps them out of `work`.
    #[inline(always)]
    pub fn with<R: Send>(&mut self, work: impl FnOnce(&mut Regions<'a>) -> R + Send) -> R {
        work(self.0)
    }

    #[inline(always)]
    pub fn cells(&self, region: u32) -> Cells<'r> {
        let Region {
            start,
            len,
            writable,
        } = self.0.get(region);
        Cells {
            start: start.as_ptr(),
            len,
            writable,
            borrows: PhantomData,
        }
    }
}

/// A region as compiled code holds it: in the processor's registers, and shared as a `&[Cell<u8>]` is.
///
/// The compiler has proved which region an access is in, and the source's own checks come first. So an access that fails
/// here is a fault of the compiler, and panics.
#[derive(Clone, Copy, Debug)]
pub struct Cells<'r> {
    start: *mut u8,
    len: u32,
    writable: u32,
    borrows: PhantomData<&'r ()>,
}

macro_rules! accesses {
    ($($ty:ident $load:ident $store:ident;)*) => {$(
        /// Loads from the offset `a + b`.
        #[cfg_attr(not(debug_assertions), inline)]
        pub fn $load(self, a: u64, b: u64) -> u64 {
            let at = Self::at(self.start, a.wrapping_add(b), size_of::<$ty>(), self.len);
            // SAFETY: the bytes are in the region, and no slice of it is in use; see `Shared`.
            unsafe { at.cast::<$ty>().read_unaligned() }.into()
        }

        /// Stores at the offset `a + b`.
        #[cfg_attr(not(debug_assertions), inline)]
        pub fn $store(self, a: u64, b: u64, value: u64) {
            let at = Self::at(self.start, a.wrapping_add(b), size_of::<$ty>(), self.writable);
            // SAFETY: as in loading, and the region is mutable.
            unsafe { at.cast::<$ty>().write_unaligned(value as $ty) }
        }
    )*};
}

impl Cells<'_> {
    /// The first `len` bytes. A constant spares the checks of constant offsets.
    #[cfg_attr(not(debug_assertions), inline)]
    pub(super) fn first(self, len: u32, writes: bool) -> Self {
        if len > if writes { self.writable } else { self.len } {
            outside();
        }
        let writable = if writes { len } else { 0 };
        Cells {
            len,
            writable,
            ..self
        }
    }

    /// The size in bytes.
    #[cfg_attr(not(debug_assertions), inline)]
    pub fn size(self) -> u64 {
        self.len.into()
    }

    #[cfg_attr(not(debug_assertions), inline)]
    fn at(start: *mut u8, offset: u64, size: usize, len: u32) -> *mut u8 {
        // With a limit of 32 bits, rustc can count the turns of a loop that pass this, and vectorise it.
        if offset >= len.saturating_sub(size as u32 - 1).into() {
            outside();
        }
        // SAFETY: the offset is in the region.
        unsafe { start.add(offset as usize) }
    }

    accesses! {
        u8 load8 store8;
        u16 load16 store16;
        u32 load32 store32;
        u64 load64 store64;
    }
}

#[cold]
#[inline(never)]
pub(super) fn outside() -> ! {
    panic!("cosy has compiled an access outside of its region")
}
