//! Copies of a launch's memory, made by commands in the application's own queue.
//!
//! None blocks: the queue may be waiting for something that the application does next.

use std::ffi::c_void;
use std::ptr::null_mut;

use clinic_launch::ImageShape;
use opencl_sys::*;

use crate::driver::{Driver, call, list, succeed};
use crate::objects::{Owned, handle};

/// Where some bytes begin.
#[derive(Clone, Copy)]
pub(super) enum Region {
    /// With an offset.
    Buffer(cl_mem, usize),
    Image(cl_mem, ImageShape),
    /// An address in shared virtual memory.
    Shared(usize),
}

pub(super) struct Snapshot {
    driver: &'static Driver,
    /// The driver writes to each until its event has ended.
    copies: Vec<(Vec<u8>, Owned)>,
}

static ORIGIN: [usize; 3] = [0; 3];

impl Snapshot {
    /// Copies so many bytes of each region, once `waits` have ended.
    pub(super) fn take(
        driver: &'static Driver,
        queue: cl_command_queue,
        waits: &[cl_event],
        regions: impl Iterator<Item = (Region, usize)>,
    ) -> Result<Self, cl_int> {
        let mut snapshot = Self { driver, copies: Vec::new() };
        for (region, size) in regions {
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(size).map_err(|_| CL_OUT_OF_HOST_MEMORY)?;
            bytes.resize(size, 0);
            let reader = Reader { driver, queue, waits, size, to: bytes.as_mut_ptr().cast() };
            let event = reader.read(region).or_else(|_| reader.read_through_buffer(region))?;
            snapshot.copies.push((bytes, event));
        }
        Ok(snapshot)
    }

    pub(super) fn events(&self) -> impl Iterator<Item = cl_event> {
        self.copies.iter().map(|(_, event)| event.get())
    }

    pub(super) fn has_ended(&self) -> bool {
        self.copies.iter().all(|(_, event)| self.driver.has_ended(event))
    }

    /// `None` unless every copy has been made.
    pub(super) fn bytes(&self) -> Option<Vec<&[u8]>> {
        let copies = self.copies.iter();
        copies.map(|(bytes, event)| self.driver.has_succeeded(event).then(|| &bytes[..])).collect()
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        let unfinished = self.copies.drain(..).filter(|(_, event)| !self.driver.has_ended(event));
        unfinished.for_each(|(bytes, _)| std::mem::forget(bytes));
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    driver: &'a Driver,
    queue: cl_command_queue,
    waits: &'a [cl_event],
    size: usize,
    to: *mut c_void,
}

impl Reader<'_> {
    fn read(self, region: Region) -> Result<Owned, cl_int> {
        let Self { driver, queue, size, to, .. } = self;
        self.enqueue(|count, waits, event| match region {
            Region::Buffer(buffer, offset) => {
                call!(
                    driver,
                    clEnqueueReadBuffer(
                        queue, buffer, CL_FALSE, offset, size, to, count, waits, event
                    )
                )
            }
            Region::Image(image, ImageShape { region, .. }) => {
                let (origin, region) = (ORIGIN.as_ptr(), region.as_ptr());
                call!(
                    driver,
                    clEnqueueReadImage(
                        queue, image, CL_FALSE, origin, region, 0, 0, to, count, waits, event
                    )
                )
            }
            Region::Shared(address) => {
                let from = handle(address as u64);
                call!(
                    driver,
                    clEnqueueSVMMemcpy(queue, CL_FALSE, to, from, size, count, waits, event)
                )
            }
        })
    }

    /// For memory that the host may not read.
    fn read_through_buffer(self, region: Region) -> Result<Owned, cl_int> {
        let Self { driver, queue, size, .. } = self;
        let context = driver.queue_number(queue, CL_QUEUE_CONTEXT).map_or(null_mut(), handle);
        let between = driver.new_buffer(context, size)?;
        let to = between.get();
        let copied = self.enqueue(|count, waits, event| match region {
            Region::Buffer(buffer, offset) => {
                call!(
                    driver,
                    clEnqueueCopyBuffer(queue, buffer, to, offset, 0, size, count, waits, event)
                )
            }
            Region::Image(image, ImageShape { region, .. }) => {
                let (origin, region) = (ORIGIN.as_ptr(), region.as_ptr());
                call!(
                    driver,
                    clEnqueueCopyImageToBuffer(
                        queue, image, to, origin, region, 0, count, waits, event
                    )
                )
            }
            Region::Shared(_) => CL_INVALID_OPERATION,
        })?;
        Reader { waits: &[copied.get()], ..self }.read(Region::Buffer(to, 0))
    }

    fn enqueue(
        self,
        call: impl FnOnce(cl_uint, *const cl_event, *mut cl_event) -> cl_int,
    ) -> Result<Owned, cl_int> {
        let mut event = null_mut();
        succeed(call(self.waits.len() as cl_uint, list(self.waits), &mut event))?;
        Owned::new(event, self.driver.0.clReleaseEvent).ok_or(CL_INVALID_EVENT)
    }
}
