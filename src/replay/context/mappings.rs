//! The buffers that are mapped, by the addresses that the recorded process had for them.

#![allow(unsafe_code)]

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::ContextId;
use crate::replay::warning::{Handled, refuse};

/// A share group and a live buffer.
pub(in crate::replay) type Owner = (ContextId, u32);

/// The buffers that are mapped for writing. An entry goes before its memory does.
#[derive(Default)]
pub(in crate::replay) struct Mappings {
    by_recorded_address: BTreeMap<u64, Mapping>,
    addresses: FxHashMap<Owner, u64>,
    /// How often any has been written to.
    pub writes: u64,
}

pub(in crate::replay) struct Mapping {
    pub memory: *mut u8,
    pub length: u64,
    pub owner: Owner,
}

impl Mappings {
    pub fn is_empty(&self) -> bool {
        self.addresses.is_empty()
    }

    pub fn add(&mut self, address: u64, mapping: Mapping) {
        self.remove(mapping.owner.0, Some(mapping.owner.1));
        self.addresses.insert(mapping.owner, address);
        if let Some(replaced) = self.by_recorded_address.insert(address, mapping) {
            self.addresses.remove(&replaced.owner);
        }
    }

    /// Forgets the mapping of one buffer, or those of a whole share group.
    pub fn remove(&mut self, group: ContextId, buffer: Option<u32>) {
        let Some(buffer) = buffer else {
            self.addresses.retain(|owner, _| owner.0 != group);
            return self
                .by_recorded_address
                .retain(|_, mapping| mapping.owner.0 != group);
        };
        if let Some(address) = self.addresses.remove(&(group, buffer)) {
            self.by_recorded_address.remove(&address);
        }
    }

    /// Copies bytes to where the recorded process had them.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Handled {
        let length = bytes.len() as u64;
        self.writes += 1;
        let found = self.by_recorded_address.range(..=address).next_back();
        let found = found.map(|(start, mapping)| (address - start, mapping));
        let Some((offset, mapping)) = found.filter(|(offset, mapping)| *offset < mapping.length)
        else {
            return refuse("it writes to an address where no buffer is mapped for writing");
        };
        if length > mapping.length - offset {
            return refuse(format!(
                "it writes {length} bytes at offset {offset} of a mapping of {}",
                mapping.length
            ));
        }
        // SAFETY: both ranges were checked, and the buffer is still mapped.
        unsafe {
            mapping
                .memory
                .add(offset as usize)
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        Ok(())
    }
}
