//! The GPU's copies of arrays. They are laid out as the host's are.

use std::collections::hash_map::Entry;

use jubi_gpu::{Address, Device, Error, Memory};
use jubi_native::host::Access;
use rustc_hash::FxHashMap;

use crate::array::{Array, ArrayId};

#[derive(Default)]
pub(super) struct Copies {
    copies: FxHashMap<ArrayId, Twin>,
    pub traffic: Traffic,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Traffic {
    pub uploads: u64,
    pub uploaded_bytes: u64,
    pub downloads: u64,
    pub downloaded_bytes: u64,
}

struct Twin {
    memory: Memory,
    /// It stays valid until the array is forgotten.
    on_host: *mut [u8],
    is_newer: bool,
}

// SAFETY: the host's data belongs to no thread.
unsafe impl Send for Twin {}

impl Copies {
    /// Copies the array in, unless it is there.
    pub fn address(
        &mut self,
        device: &mut Device,
        array: &Array,
        access: Access,
    ) -> Result<Address, Error> {
        let bytes = array.size();
        // The host may touch an empty array at any time, and so never asks for it to be forgotten.
        if bytes == 0 {
            return Ok(0);
        }
        let copy = match self.copies.entry(array.id()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let on_host = std::ptr::slice_from_raw_parts_mut(array.data(), bytes);
                let mut memory = device.allocate(bytes)?;
                // SAFETY: these are the array's bytes, which the driver has read when it returns.
                device.upload(unsafe { &*on_host }, &mut memory)?;
                self.traffic.uploads += 1;
                self.traffic.uploaded_bytes += bytes as u64;
                entry.insert(Twin { memory, on_host, is_newer: false })
            }
        };
        copy.is_newer |= access == Access::Write;
        Ok(copy.memory.address)
    }

    pub fn fetch(&mut self, device: &mut Device, array: ArrayId) -> Result<(), Error> {
        if let Some(copy) = self.copies.get_mut(&array).filter(|copy| copy.is_newer) {
            // SAFETY: the host does not touch an array that a launch wrote until it has fetched it.
            device.download(&copy.memory, unsafe { &mut *copy.on_host })?;
            copy.is_newer = false;
            self.traffic.downloads += 1;
            self.traffic.downloaded_bytes += copy.on_host.len() as u64;
        }
        Ok(())
    }

    pub fn forget(&mut self, array: ArrayId) {
        self.copies.remove(&array);
    }

    /// Brings the host's data up to date, and frees every copy. No launch is in flight.
    pub fn evict(&mut self, device: &mut Device) -> Result<(), Error> {
        let arrays: Vec<ArrayId> = self.copies.keys().copied().collect();
        arrays.into_iter().try_for_each(|array| self.fetch(device, array))?;
        self.copies.clear();
        Ok(())
    }
}
