//! Turns addresses into checked ranges of the regions.

use super::find::Finder;
use super::regions::{Extent, Regions, WINDOW};
use crate::codes::{Reason, Type};
use crate::instruction::Endian;
use cosy_sys as sys;

/// It takes no room, so that a range is not packed around a [`Reason`].
pub(super) struct BadAddress;

#[doc(hidden)]
impl From<BadAddress> for Reason {
    fn from(_: BadAddress) -> Reason {
        Reason::BadAddress
    }
}

/// What a run remembers about its memory.
#[derive(Debug, Default)]
pub(super) struct Notes {
    /// The start and the length of each view in the window.
    pub views: [(u32, u32); sys::COSY_MAX_VIEWS as usize],
    pub finder: Finder,
}

pub(super) struct Memory<'m, 'a> {
    pub regions: &'m mut Regions<'a>,
    pub notes: &'m mut Notes,
}

impl Memory<'_, '_> {
    /// All of the region that `address` is in.
    #[inline(always)]
    fn around(&self, address: u64, writes: bool) -> Extent {
        let region = (address >> sys::COSY_REGION_SHIFT) as u32;
        let view = region.wrapping_sub(sys::COSY_REGION_VIEW) as usize;
        let (region, (start, len)) = match self.notes.views.get(view) {
            Some(&range) if !self.regions.is_shared(region) => (WINDOW, range),
            _ => (region, (0, self.regions.len(region, writes))),
        };
        Extent { region, start, len }
    }

    /// The bytes from `address` to the end of its region, which are none if it is bad.
    pub fn rest(&self, address: u64) -> &[u8] {
        let region = self.regions.bytes(self.around(address, false));
        region.get(address as u32 as usize..).unwrap_or_default()
    }

    #[inline(always)]
    fn extent(&self, address: u64, len: u64, writes: bool) -> Result<Extent, BadAddress> {
        let (region, offset) = (self.around(address, writes), address as u32);
        match region.len.checked_sub(offset) {
            Some(room) if len <= room.into() => Ok(Extent {
                start: region.start + offset,
                len: len as u32,
                ..region
            }),
            _ if len == 0 => Ok(Extent::default()),
            _ => Err(BadAddress),
        }
    }

    #[inline(always)]
    pub fn source(&self, address: u64, len: u64) -> Result<Extent, BadAddress> {
        self.extent(address, len, false)
    }

    #[inline(always)]
    pub fn destination(&self, address: u64, len: u64) -> Result<Extent, BadAddress> {
        self.extent(address, len, true)
    }

    /// An integer of `size` bytes that can be changed atomically.
    #[inline]
    pub fn atomic(&self, address: u64, size: u32) -> Result<Extent, BadAddress> {
        let region = (address >> sys::COSY_REGION_SHIFT) as u32;
        match region == WINDOW
            || (self.regions.is_shared(region) && address.is_multiple_of(size.into()))
        {
            true => self.destination(address, size.into()),
            false => Err(BadAddress),
        }
    }

    #[inline(always)]
    pub fn bytes(&self, address: u64, len: u64) -> Result<&[u8], BadAddress> {
        Ok(self.regions.bytes(self.source(address, len)?))
    }

    #[inline(always)]
    pub fn bytes_mut(&mut self, address: u64, len: u64) -> Result<&mut [u8], BadAddress> {
        Ok(self.regions.bytes_mut(self.destination(address, len)?))
    }

    /// Reads `N` bytes as an unsigned little-endian number.
    #[inline(always)]
    pub fn load<const N: usize>(&self, address: u64) -> Result<u64, BadAddress> {
        let mut word = [0; 8];
        word[..N].copy_from_slice(self.bytes(address, N as u64)?);
        Ok(u64::from_le_bytes(word))
    }

    /// Writes the low `N` bytes of `value`.
    #[inline(always)]
    pub fn store<const N: usize>(&mut self, address: u64, value: u64) -> Result<(), BadAddress> {
        let place = self.bytes_mut(address, N as u64)?;
        place.copy_from_slice(&value.to_le_bytes()[..N]);
        Ok(())
    }

    #[inline]
    pub fn load_as(&self, ty: Type, endian: Endian, address: u64) -> Result<u64, BadAddress> {
        let value = match ty.bytes() {
            1 => self.load::<1>(address),
            2 => self.load::<2>(address),
            4 => self.load::<4>(address),
            _ => self.load::<8>(address),
        }?;
        Ok(ty.fit(reorder(ty, endian, value)))
    }

    #[inline]
    pub fn store_as(
        &mut self,
        ty: Type,
        endian: Endian,
        address: u64,
        value: u64,
    ) -> Result<(), BadAddress> {
        let value = reorder(ty, endian, value);
        match ty.bytes() {
            1 => self.store::<1>(address, value),
            2 => self.store::<2>(address, value),
            4 => self.store::<4>(address, value),
            _ => self.store::<8>(address, value),
        }
    }

    #[inline]
    pub fn bind(&mut self, view: u8, address: u64, len: u64) -> Result<(), BadAddress> {
        let is_taken = self
            .regions
            .is_shared(sys::COSY_REGION_VIEW + u32::from(view));
        if is_taken || (len != 0 && address >> sys::COSY_REGION_SHIFT != 0) {
            return Err(BadAddress);
        }
        let range = match len {
            0 => Extent::default(),
            _ => self.destination(address, len)?,
        };
        self.notes.views[usize::from(view)] = (range.start, range.len);
        Ok(())
    }
}

/// Converts the low bytes of `value` between `endian` and little-endian.
#[inline]
pub(super) fn reorder(ty: Type, endian: Endian, value: u64) -> u64 {
    match endian {
        Endian::Little => value,
        Endian::Big => value.swap_bytes() >> (64 - ty.bits()),
    }
}
