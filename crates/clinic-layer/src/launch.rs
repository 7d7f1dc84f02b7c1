//! A launch on its way from the application, past whatever watches it, to the driver.

use opencl_sys::*;

use crate::driver::Driver;
use crate::{capture, profile, sanitize};

/// The global offset, the global size and the local size. Those that were not given are empty.
pub(crate) type Shape = [Vec<usize>; 3];

/// Enqueues this kernel, after these events, as the application asked for its own.
pub(crate) type Enqueue<'a> = &'a dyn Fn(cl_kernel, &[cl_event], *mut cl_event) -> cl_int;

pub(crate) struct Launch<'a> {
    pub(crate) queue: cl_command_queue,
    pub(crate) kernel: cl_kernel,
    pub(crate) shape: Shape,
    pub(crate) waits: &'a [cl_event],
    pub(crate) event: Option<&'a mut cl_event>,
}

impl Launch<'_> {
    pub(crate) fn start(self, driver: &'static Driver, enqueue: Enqueue) -> cl_int {
        let Self { queue, kernel, .. } = self;
        let shape = self.shape.clone();
        capture::launch(driver, self, &|waits, event| {
            let describe = || profile::kernel(driver, kernel, &shape);
            profile::command(driver, queue, waits, event, describe, |event| {
                match sanitize::is_on() {
                    true => sanitize::launch(
                        driver,
                        Launch { queue, kernel, shape: shape.clone(), waits, event },
                        enqueue,
                    ),
                    false => enqueue(kernel, waits, place(event)),
                }
            })
        })
    }
}

/// Where a call is to put its event.
pub(crate) fn place(event: Option<&mut cl_event>) -> *mut cl_event {
    event.map_or(std::ptr::null_mut(), std::ptr::from_mut)
}
