//! Calls that name an address in shared memory which the application has freed.
//!
//! The host's allocator may have reused that address since. So a call is a fault only if it cannot take
//! ordinary host memory there, or if nothing is mapped at the address now.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clinic_host::model::Argument;
use clinic_host::{Action, Call, CallContext, ContextId, Location, Storage, lock};
use opencl_sys::{
    CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL, CL_DEVICE_SVM_CAPABILITIES,
    CL_DEVICE_SVM_FINE_GRAIN_SYSTEM,
};

use super::reporter::Origin;

/// Only the latest are remembered.
const MOST_FREED: usize = 1 << 10;

#[derive(Default)]
pub(super) struct Freed {
    /// Oldest first.
    allocations: Mutex<VecDeque<Former>>,
    /// The application has a function that may give it shared memory, or an address, unseen.
    has_unseen_source: AtomicBool,
}

#[derive(Clone)]
struct Former {
    bytes: Range<usize>,
    context: ContextId,
    free: Origin,
}

/// What a call can take for an address, besides shared memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Alternative {
    Nothing,
    /// The host's own memory, if a device shares all of that.
    SystemMemory,
    HostMemory,
}

impl Freed {
    /// Comes before the model forgets the allocation.
    pub(super) fn add(&self, cx: &CallContext, address: usize, free: Origin) {
        let Some(known) = cx.model.allocation_starting_at(address) else {
            return;
        };
        let mut allocations = lock(&self.allocations);
        if allocations.len() == MOST_FREED {
            allocations.pop_front();
        }
        let bytes = address..address + known.size;
        allocations.push_back(Former { bytes, context: known.context, free });
    }

    /// The application has got a function that is not hooked.
    pub(super) fn note_function(&self, name: &str) {
        let is_source = ["Alloc", "Import", "Map", "Address"].iter().any(|it| name.contains(it));
        self.has_unseen_source.fetch_or(is_source, Relaxed);
    }

    /// These bytes have been allocated again.
    pub(super) fn revive(&self, bytes: Range<usize>) {
        lock(&self.allocations)
            .retain(|it| it.bytes.end <= bytes.start || bytes.end <= it.bytes.start);
    }

    /// If `call` needs shared memory that has been freed, the call that freed it.
    pub(super) fn named_by(&self, cx: &CallContext, call: &Call) -> Option<Origin> {
        // A buffer may have been given the address.
        if cx.function == "clSetKernelArgDevicePointerEXT" {
            return None;
        }
        let mut named = addresses(call).into_iter().flatten();
        named.find_map(|(address, alternative)| {
            let former =
                lock(&self.allocations).iter().rfind(|it| it.bytes.contains(&address)).cloned()?;
            let is_fault = !self.has_unseen_source.load(Relaxed)
                && cx.model.allocation_at(address).is_none()
                && match alternative {
                    Alternative::Nothing => true,
                    Alternative::SystemMemory if !shares_system_memory(cx, former.context) => true,
                    _ => is_unmapped(address),
                };
            is_fault.then_some(former.free)
        })
    }
}

fn addresses(call: &Call) -> [Option<(usize, Alternative)>; 2] {
    let at = |location: &Location, alternative| match location.storage {
        Storage::Address(address) => Some((address, alternative)),
        _ => None,
    };
    let one = |address, alternative| [Some((address, alternative)), None];
    match *call {
        Call::Free { address, .. } => one(address, Alternative::Nothing),
        Call::SetArgument { argument: &Argument::Pointer { address, .. }, .. } => {
            one(address, Alternative::SystemMemory)
        }
        Call::Enqueue(command) => match &command.action {
            Action::Copy { from, to, .. } => [from, to].map(|it| at(it, Alternative::HostMemory)),
            Action::Fill { to, .. } => [at(to, Alternative::HostMemory), None],
            Action::Map { at: place, .. } => [at(place, Alternative::SystemMemory), None],
            _ => [None; 2],
        },
        _ => [None; 2],
    }
}

/// True if the context is no longer known.
fn shares_system_memory(cx: &CallContext, context: ContextId) -> bool {
    cx.model.get(context).is_none_or(|context| {
        context.devices.iter().any(|&device| {
            let bits = |query| cx.driver.device_number(device, query).unwrap_or(0);
            bits(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0
                || bits(CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL) != 0
        })
    })
}

/// A read also fails in a process that has run out of file descriptors, so a valid address is tried too.
fn is_unmapped(address: usize) -> bool {
    let can_read = |address| clinic_os::memory::read(address, 1).is_some();
    !can_read(address) && can_read(std::ptr::from_ref(&address).expose_provenance())
}
