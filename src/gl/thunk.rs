//! Calls a C function of any GL signature with arguments held in 64-bit slots.

use std::ffi::c_void;
use std::ptr::NonNull;

pub const MAX_PARAMETERS: usize = 24;

/// Integers in two's complement, floats as their bits, pointers as addresses.
pub type Slots = [u64; MAX_PARAMETERS];

pub type EntryPoint = NonNull<c_void>;

pub(super) type Thunk = unsafe fn(EntryPoint, &Slots) -> u64;

pub(super) trait Slot {
    fn from_slot(slot: u64) -> Self;
    fn to_slot(self) -> u64;
}

macro_rules! slots {
    ($($type:ty: $from:expr, $to:expr;)*) => {$(
        impl Slot for $type {
            #[inline(always)]
            fn from_slot(slot: u64) -> Self {
                $from(slot)
            }

            #[inline(always)]
            fn to_slot(self) -> u64 {
                $to(self)
            }
        }
    )*};
    ($($integer:ty)*) => {
        slots!($($integer: |slot| slot as Self, |value| value as u64;)*);
    };
}

slots!(i8 u8 i16 u16 i32 u32 i64 isize usize);
slots! {
    u64: u64::from, u64::from;
    f32: |slot| f32::from_bits(slot as u32), |value: f32| u64::from(value.to_bits());
    f64: f64::from_bits, f64::to_bits;
    (): |_| (), |()| 0;
}

/// Defines the thunk for one C signature.
macro_rules! thunk {
    ($name:ident($($index:literal: $type:ty),*) -> $result:ty) => {
        /// # Safety
        ///
        /// `entry` has this signature, and the arguments are sound for it.
        pub(super) unsafe fn $name(entry: $crate::gl::EntryPoint, _slots: &$crate::gl::Slots) -> u64 {
            use $crate::gl::thunk::Slot;
            type Function = unsafe extern "system" fn($($type),*) -> $result;
            // SAFETY: the caller's promise.
            unsafe {
                let function = std::mem::transmute::<$crate::gl::EntryPoint, Function>(entry);
                function($(Slot::from_slot(_slots[$index])),*).to_slot()
            }
        }
    };
}

pub(super) use thunk;
