//! The facts about a failed call that checks can draw on.

use std::cell::RefCell;
use std::fmt;
use std::ops::Deref;

use opencl_sys::*;

use super::{Cause, is_among};
use crate::call::{self, Call};
use crate::objects::Standing;
use crate::{Class, Function, Implementation, Kind, Live, Watcher};

pub(super) struct Case<'a> {
    call: &'a Call<'a>,
    pub(super) watcher: &'a Watcher,
    pub(super) implementation: &'a dyn Implementation,
    causes: RefCell<Vec<Cause>>,
}

/// A handle among the arguments.
pub(super) struct Named {
    /// The parameter's name, with an index if it is a list.
    pub(super) name: String,
    pub(super) class: Class,
    pub(super) kind: Kind,
    pub(super) handle: u64,
}

/// Shown as `256 (CL_DEVICE_MAX_WORK_GROUP_SIZE)`.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub(super) value: u64,
    pub(super) name: &'static str,
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} ({})", self.value, self.name)
    }
}

impl<'a> Deref for Case<'a> {
    type Target = Call<'a>;

    fn deref(&self) -> &Call<'a> {
        self.call
    }
}

impl<'a> Case<'a> {
    pub(super) fn new(
        call: &'a Call,
        watcher: &'a Watcher,
        implementation: &'a dyn Implementation,
    ) -> Self {
        Self { call, watcher, implementation, causes: RefCell::default() }
    }

    pub(super) fn add(&self, cause: impl Into<Option<Cause>>) {
        self.causes.borrow_mut().extend(cause.into());
    }

    /// `None` if a certain fault has been found. For a check that applies only when nothing else is wrong.
    pub(super) fn only_if_sound(&self) -> Option<()> {
        self.causes.borrow().iter().all(|cause| !cause.is_certain).then_some(())
    }

    pub(super) fn into_causes(self) -> Vec<Cause> {
        self.causes.into_inner()
    }

    /// Whether the function is among these, which are written as in the table of checks.
    pub(super) fn is(&self, functions: &str) -> bool {
        is_among(self.function.name, functions)
    }

    /// `None` unless the call has one of these statuses. For a check that is costly.
    pub(super) fn only_for(&self, statuses: &[i32]) -> Option<()> {
        statuses.contains(&self.status).then_some(())
    }

    pub(super) fn handles(&self) -> Vec<Named> {
        let mut handles = Vec::new();
        for (index, name, kind, handle) in self.parameters() {
            let class = match kind {
                Kind::Handle(class) | Kind::OptionalHandle(class) => {
                    handles.push(Named { name: name.to_owned(), class, kind, handle });
                    continue;
                }
                Kind::Handles(class) | Kind::SomeHandles(class) => class,
                Kind::WaitList => Class::Event,
                _ => continue,
            };
            for (item, handle) in self.list(index).into_iter().flatten().enumerate() {
                handles.push(Named { name: format!("{name}[{item}]"), class, kind, handle });
            }
        }
        handles
    }

    pub(super) fn standing(&self, handle: u64) -> Standing {
        self.watcher.lock().objects.standing(handle)
    }

    pub(super) fn alive(&self, class: Class, handle: u64) -> Option<Live> {
        match self.standing(handle) {
            Standing::Alive(actual, object) if actual.fits(class) => Some(object),
            _ => None,
        }
    }

    /// The objects of this class that the call names, as far as they are alive.
    pub(super) fn objects(&self, class: Class) -> Vec<(String, Live)> {
        let fitting = self.handles().into_iter().filter(|named| named.class.fits(class));
        fitting.filter_map(|it| Some((it.name, self.alive(it.class, it.handle)?))).collect()
    }

    /// The object in the first of these parameters that the function has.
    pub(super) fn object(&self, names: &str) -> Option<Live> {
        let index = names.split('|').find_map(|name| self.function.position(name))?;
        match self.function.parameters[index].1 {
            Kind::Handle(class) | Kind::OptionalHandle(class) => {
                self.alive(class, self.arguments[index])
            }
            _ => None,
        }
    }

    pub(super) fn number(&self, object: Live, query: u32) -> Option<u64> {
        call::number(&self.implementation.ask(object, 0, query)?)
    }

    pub(super) fn numbers(&self, object: Live, query: u32) -> Option<Vec<u64>> {
        Some(call::as_words(&self.implementation.ask(object, 0, query)?))
    }

    pub(super) fn text(&self, object: Live, query: u32) -> Option<String> {
        Some(call::as_text(&self.implementation.ask(object, 0, query)?))
    }

    /// For a query about a program or a kernel on one device.
    pub(super) fn on_device(&self, object: Live, device: Live, query: u32) -> Option<Vec<u8>> {
        self.implementation.ask(object, device.handle, query)
    }

    /// The objects that `object` names, which it keeps alive.
    pub(super) fn all_related(&self, object: Live, query: u32) -> Vec<Live> {
        let handles = self.numbers(object, query).into_iter().flatten().filter(|&it| it != 0);
        handles.map(|handle| Live { handle, ..object }).collect()
    }

    pub(super) fn related(&self, object: Live, query: u32) -> Option<Live> {
        self.all_related(object, query).pop()
    }

    pub(super) fn context_of(&self, class: Class, object: Live) -> Option<Live> {
        let query = match class {
            Class::Context => return Some(object),
            Class::Platform | Class::Device => return None,
            Class::Queue => CL_QUEUE_CONTEXT,
            Class::Buffer | Class::Image | Class::Pipe | Class::Memory => CL_MEM_CONTEXT,
            Class::Sampler => CL_SAMPLER_CONTEXT,
            Class::Program => CL_PROGRAM_CONTEXT,
            Class::Kernel => CL_KERNEL_CONTEXT,
            Class::Event => CL_EVENT_CONTEXT,
        };
        self.related(object, query)
    }

    /// The context of the first argument.
    pub(super) fn context(&self) -> Option<Live> {
        let (name, Kind::Handle(class)) = self.function.parameters[0] else { return None };
        self.context_of(class, self.object(name)?)
    }

    /// The devices that the call is for: its queue's, those that it names, or else its context's.
    pub(super) fn devices(&self) -> Vec<Live> {
        if self.function.parameters[0].0 == "command_queue" {
            let queue = self.object("command_queue");
            return Vec::from_iter(queue.and_then(|queue| self.related(queue, CL_QUEUE_DEVICE)));
        }
        let named = Vec::from_iter(self.objects(Class::Device).into_iter().map(|(_, it)| it));
        match self.context().filter(|_| named.is_empty()) {
            Some(context) => self.all_related(context, CL_CONTEXT_DEVICES),
            None => named,
        }
    }

    pub(super) fn device(&self) -> Option<Live> {
        self.devices().first().copied()
    }

    pub(super) fn device_name(&self, device: Live) -> String {
        self.text(device, CL_DEVICE_NAME).unwrap_or_default().trim().to_owned()
    }

    /// What each of the call's devices answers.
    pub(super) fn limits(&self, query: u32) -> Vec<Limit> {
        let name = Function::answering(query).map_or("", |(_, name)| name);
        let values = self.devices().into_iter().filter_map(|device| self.number(device, query));
        values.map(|value| Limit { value, name }).collect()
    }

    /// The most that one of the call's devices allows.
    pub(super) fn limit(&self, query: u32) -> Option<Limit> {
        self.limits(query).into_iter().max_by_key(|limit| limit.value)
    }

    pub(super) fn kernel_name(&self, kernel: Live) -> String {
        self.text(kernel, CL_KERNEL_FUNCTION_NAME).unwrap_or_default()
    }
}

/// Saturates, so that a nonsensical size stays too large.
pub(super) fn product(sizes: &[u64]) -> u64 {
    sizes.iter().fold(1, |product, &size| product.saturating_mul(size))
}

/// Such as `a, b and c`. A long list is cut short.
pub(super) fn enumerate(items: impl IntoIterator<Item = String>) -> String {
    const MOST: usize = 12;
    let mut items = Vec::from_iter(items);
    if items.len() > MOST {
        let more = items.drain(MOST - 1..).count();
        items.push(format!("{more} more"));
    }
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => items.pop().unwrap_or_else(|| "none".to_owned()),
    }
}

/// A remark for a size that is probably a negative number converted to unsigned.
pub(super) fn if_negative(size: u64) -> String {
    match size as i64 {
        negative @ -0xffff_ffff..0 => format!(", which is {negative} made unsigned"),
        _ => String::new(),
    }
}
