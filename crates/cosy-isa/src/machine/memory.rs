//! Turns addresses into checked ranges of the window or the data.

use super::{Extent, Source, find::Finder};
use crate::{Endian, Reason, Type};
use cosy_sys as sys;

const DATA: u64 = sys::COSY_REGION_DATA as u64;
const FIRST_VIEW: usize = sys::COSY_REGION_VIEW as usize;

/// The range of the window that each region names. That of the data is empty.
pub(super) type Regions = [Extent; FIRST_VIEW + sys::COSY_MAX_VIEWS as usize];

/// It takes no room, so that a range is not packed around a [`Reason`].
pub(super) struct BadAddress;

#[doc(hidden)]
impl From<BadAddress> for Reason {
    fn from(_: BadAddress) -> Reason {
        Reason::BadAddress
    }
}

pub(super) struct Memory<'a> {
    pub window: &'a mut [u8],
    pub data: &'a [u8],
    regions: &'a mut Regions,
    pub finder: &'a mut Finder,
}

impl<'a> Memory<'a> {
    #[inline(always)]
    pub fn new(
        window: &'a mut [u8],
        data: &'a [u8],
        regions: &'a mut Regions,
        finder: &'a mut Finder,
    ) -> Self {
        let len = window.len().min(sys::COSY_MAX_WINDOW as usize) as u32;
        regions[sys::COSY_REGION_WINDOW as usize].len = len;
        Memory {
            window,
            data,
            regions,
            finder,
        }
    }

    /// The bytes from `address` to the end of its region, which are none if it is bad.
    pub fn rest(&self, address: u64) -> &[u8] {
        let region = match address >> sys::COSY_REGION_SHIFT {
            DATA => self.data,
            index => {
                let extent = self.regions.get(index as usize).copied();
                &self.window[extent.unwrap_or_default().range()]
            }
        };
        region.get(address as u32 as usize..).unwrap_or_default()
    }

    #[inline(always)]
    fn in_window(&self, address: u64, len: u64) -> Option<Extent> {
        let region = self
            .regions
            .get((address >> sys::COSY_REGION_SHIFT) as usize)?;
        within(*region, address, len)
    }

    #[inline(always)]
    pub fn source(&self, address: u64, len: u64) -> Result<Source, BadAddress> {
        if let Some(extent) = self.in_window(address, len) {
            return Ok(Source::Window(extent));
        }
        let data = Extent {
            start: 0,
            len: self.data.len() as u32,
        };
        match within(data, address, len) {
            _ if len == 0 => Ok(Source::Window(Extent::default())),
            Some(extent) if address >> sys::COSY_REGION_SHIFT == DATA => Ok(Source::Data(extent)),
            _ => Err(BadAddress),
        }
    }

    #[inline(always)]
    pub fn destination(&self, address: u64, len: u64) -> Result<Extent, BadAddress> {
        match self.in_window(address, len) {
            Some(extent) => Ok(extent),
            None if len == 0 => Ok(Extent::default()),
            None => Err(BadAddress),
        }
    }

    #[inline(always)]
    pub fn bytes(&self, address: u64, len: u64) -> Result<&[u8], BadAddress> {
        Ok(self.source(address, len)?.bytes(self.window, self.data))
    }

    #[inline(always)]
    pub fn bytes_mut(&mut self, address: u64, len: u64) -> Result<&mut [u8], BadAddress> {
        let extent = self.destination(address, len)?;
        Ok(&mut self.window[extent.range()])
    }

    /// Reads `N` bytes as an unsigned little-endian number.
    #[inline(always)]
    pub fn load<const N: usize>(&self, address: u64) -> Result<u64, BadAddress> {
        let bytes = match self.in_window(address, N as u64) {
            Some(extent) => &self.window[extent.range()],
            None => {
                std::hint::cold_path();
                self.rest(address).get(..N).ok_or(BadAddress)?
            }
        };
        let mut word = [0; 8];
        word[..N].copy_from_slice(bytes);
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
        if len != 0 && address >> sys::COSY_REGION_SHIFT != 0 {
            return Err(BadAddress);
        }
        self.regions[FIRST_VIEW + usize::from(view)] = self.destination(address, len)?;
        Ok(())
    }
}

/// The `len` bytes of `region` at the offset in `address`.
#[inline(always)]
fn within(region: Extent, address: u64, len: u64) -> Option<Extent> {
    let (offset, len) = (address as u32, u32::try_from(len).ok()?);
    (u64::from(offset) + u64::from(len) <= region.len.into()).then(|| Extent {
        start: region.start + offset,
        len,
    })
}

/// Converts the low bytes of `value` between `endian` and little-endian.
#[inline]
pub(super) fn reorder(ty: Type, endian: Endian, value: u64) -> u64 {
    match endian {
        Endian::Little => value,
        Endian::Big => value.swap_bytes() >> (64 - ty.bits()),
    }
}
