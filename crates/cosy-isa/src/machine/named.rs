//! The registers as compiled code names them.

#![allow(unsafe_code)]

use std::ptr;

use super::registers::Registers;

macro_rules! named {
    ($($name:ident)*) => {
        /// The registers, as fields. rustc compiles those far more quickly than indexing.
        #[repr(C)]
        #[allow(missing_docs, reason = "each is a register")]
        #[derive(Debug)]
        pub struct Named {
            $(pub $name: u64),*
        }
    };
}

named! {
    r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15
    r16 r17 r18 r19 r20 r21 r22 r23 r24 r25 r26 r27 r28 r29 r30 r31
}

impl Named {
    #[inline(always)]
    pub(super) fn of(registers: &mut Registers) -> &mut Named {
        const _: () = assert!(size_of::<Named>() == size_of::<Registers>());
        // SAFETY: both are laid out as an array of as many words.
        unsafe { &mut *ptr::from_mut(registers).cast() }
    }

    #[inline(always)]
    pub(super) fn indexed(&mut self) -> &mut Registers {
        // SAFETY: as above.
        unsafe { &mut *ptr::from_mut(self).cast() }
    }
}
