//! Mistakes that drivers do not check for, and crash on: a released object, a pointer in place of a
//! handle, or too much local memory.
//!
//! After the crash nothing can be asked. So each call is screened beforehand, with a few look-ups, and
//! the cause of one that looks wrong is found at once. The launcher shows it only if the program
//! then crashes, hangs or fails in a call.

use clinic_protocol::codes::UNCHECKED_MISTAKE;
use clinic_report::{Report, Severity};
use opencl_sys::*;

use crate::objects::{Objects, Standing};
use crate::{Accessed, Call, Class, Id, Implementation, Role, Takes, Watcher, causes};

/// Every device has at least this much local memory.
const LEAST_LOCAL_MEMORY: u64 = 32 << 10;
/// The addresses of heaps and stacks. Few integer arguments are this large, and the bits of no ordinary
/// `double` are this small.
const ADDRESSES: std::ops::Range<u64> = 1 << 32..1 << 48;

/// The status that a driver which checks might give the call, if anything about it is unusual.
#[inline(always)]
pub(crate) fn screen(objects: &mut Objects, call: &Call, accessed: &Accessed) -> Option<i32> {
    for (position, class) in call.function.handles.iter().map_while(|&it| it) {
        if objects.is_unfit(class, call.arguments[usize::from(position)]) {
            return Some(class.status());
        }
    }
    match (call.function.id, call.arguments) {
        (Id::clSetKernelArg, &[kernel, index, size, value]) => {
            let held = accessed.argument.map_or(0, |word| word as u64);
            let is_stray = !objects.bind(kernel, index, held) && ADDRESSES.contains(&held);
            match value {
                0 => (size > LEAST_LOCAL_MEMORY).then_some(CL_OUT_OF_RESOURCES),
                _ => (is_stray || objects.is_alive(value)).then_some(CL_INVALID_MEM_OBJECT),
            }
        }
        (Id::clSetKernelArgSVMPointer, &[kernel, index, _]) => {
            objects.bind(kernel, index, 0);
            None
        }
        (_, &[_, kernel, ..]) if call.function.role == Role::Launches => {
            objects.has_released_argument(kernel).then_some(CL_INVALID_MEM_OBJECT)
        }
        _ => None,
    }
}

impl Watcher {
    /// `None` if the call is sound after all.
    pub(crate) fn examine(
        &self,
        call: &Call,
        implementation: &dyn Implementation,
    ) -> Option<Report> {
        let first = self.lock().objects.standing(call.arguments[0]);
        if let (Id::clSetKernelArg, Standing::Alive(Class::Kernel, kernel)) =
            (call.function.id, first)
        {
            let parameter =
                implementation.parameters(kernel)?.into_iter().nth(call.arguments[1] as usize)?;
            (!matches!(parameter.takes, Takes::Value(..) | Takes::Other)).then_some(())?;
        }
        let cause =
            causes::find(call, self, implementation).filter(|it| it.status == call.status)?;
        let message = format!("`{}` may have led to this: {}", call.function.name, cause.message);
        Some(Report {
            notes: cause.notes,
            help: cause.help,
            ..Report::new(Severity::Error, UNCHECKED_MISTAKE, message)
        })
    }
}
