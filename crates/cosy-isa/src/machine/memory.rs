//! Turns addresses into checked ranges of the window or the data.

use super::{Extent, Source};
use crate::{Endian, Reason, Type};
use cosy_sys as sys;

const DATA: u64 = sys::COSY_REGION_DATA as u64;
const FIRST_VIEW: u64 = sys::COSY_REGION_VIEW as u64;

/// The range of the window that each view names.
pub(super) type Views = [Extent; sys::COSY_MAX_VIEWS as usize];

pub(super) struct Memory<'a> {
    /// At most `COSY_MAX_WINDOW` bytes, so that its indices are all addresses of region 0.
    pub window: &'a mut [u8],
    pub data: &'a [u8],
    pub views: &'a mut Views,
}

impl Memory<'_> {
    /// The bytes from `address` to the end of its region.
    #[inline]
    pub fn rest(&self, address: u64) -> Result<Source, Reason> {
        let whole = |bytes: &[u8]| Extent {
            start: 0,
            len: bytes.len() as u32,
        };
        let (region, offset) = (address >> sys::COSY_REGION_SHIFT, address as u32);
        let extent = match region {
            0 => whole(self.window),
            DATA => whole(self.data),
            _ => *self
                .views
                .get((region - FIRST_VIEW) as usize)
                .ok_or(Reason::BadAddress)?,
        };
        let len = extent.len.checked_sub(offset).ok_or(Reason::BadAddress)?;
        let rest = Extent {
            start: extent.start + offset,
            len,
        };
        Ok(if region == DATA {
            Source::Data(rest)
        } else {
            Source::Window(rest)
        })
    }

    #[inline(always)]
    pub fn source(&self, address: u64, len: u64) -> Result<Source, Reason> {
        match address.checked_add(len) {
            Some(end) if end <= self.window.len() as u64 => Ok(Source::Window(Extent {
                start: address as u32,
                len: len as u32,
            })),
            _ => match self.in_view(address, len) {
                Some(extent) => Ok(Source::Window(extent)),
                None => self.source_elsewhere(address, len),
            },
        }
    }

    #[inline(always)]
    fn in_view(&self, address: u64, len: u64) -> Option<Extent> {
        let index = (address >> sys::COSY_REGION_SHIFT).wrapping_sub(FIRST_VIEW);
        let (view, offset) = (self.views.get(index as usize)?, address as u32);
        (len <= view.len.checked_sub(offset)?.into()).then(|| Extent {
            start: view.start + offset,
            len: len as u32,
        })
    }

    fn source_elsewhere(&self, address: u64, len: u64) -> Result<Source, Reason> {
        if len == 0 {
            return Ok(Source::Window(Extent::default()));
        }
        let mut source = self.rest(address)?;
        let (Source::Window(extent) | Source::Data(extent)) = &mut source;
        if len > extent.len.into() {
            return Err(Reason::BadAddress);
        }
        extent.len = len as u32;
        Ok(source)
    }

    #[inline(always)]
    pub fn destination(&self, address: u64, len: u64) -> Result<Extent, Reason> {
        match self.source(address, len)? {
            Source::Window(extent) => Ok(extent),
            Source::Data(_) => Err(Reason::BadAddress),
        }
    }

    #[inline(always)]
    pub fn bytes(&self, address: u64, len: u64) -> Result<&[u8], Reason> {
        Ok(self.source(address, len)?.bytes(self.window, self.data))
    }

    #[inline(always)]
    pub fn bytes_mut(&mut self, address: u64, len: u64) -> Result<&mut [u8], Reason> {
        let extent = self.destination(address, len)?;
        Ok(&mut self.window[extent.range()])
    }

    /// Reads `N` bytes as an unsigned little-endian number.
    #[inline(always)]
    pub fn load<const N: usize>(&self, address: u64) -> Result<u64, Reason> {
        let bytes = match self
            .window
            .get(address as usize..)
            .and_then(<[u8]>::first_chunk::<N>)
        {
            Some(bytes) => bytes,
            None => self
                .bytes(address, N as u64)?
                .first_chunk()
                .ok_or(Reason::BadAddress)?,
        };
        let mut word = [0; 8];
        word[..N].copy_from_slice(bytes);
        Ok(u64::from_le_bytes(word))
    }

    /// Writes the low `N` bytes of `value`.
    #[inline(always)]
    pub fn store<const N: usize>(&mut self, address: u64, value: u64) -> Result<(), Reason> {
        let bytes = &value.to_le_bytes()[..N];
        match self
            .window
            .get_mut(address as usize..)
            .and_then(<[u8]>::first_chunk_mut::<N>)
        {
            Some(place) => place.copy_from_slice(bytes),
            None => self.bytes_mut(address, N as u64)?.copy_from_slice(bytes),
        }
        Ok(())
    }

    #[inline]
    pub fn load_as(&self, ty: Type, endian: Endian, address: u64) -> Result<u64, Reason> {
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
    ) -> Result<(), Reason> {
        let value = reorder(ty, endian, value);
        match ty.bytes() {
            1 => self.store::<1>(address, value),
            2 => self.store::<2>(address, value),
            4 => self.store::<4>(address, value),
            _ => self.store::<8>(address, value),
        }
    }

    pub fn bind(&mut self, view: u8, address: u64, len: u64) -> Result<(), Reason> {
        if len != 0 && address >> sys::COSY_REGION_SHIFT != 0 {
            return Err(Reason::BadAddress);
        }
        self.views[usize::from(view)] = self.destination(address, len)?;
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
