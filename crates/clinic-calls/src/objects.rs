//! Which handles are alive. A driver may crash on any other, so only these are asked about.
//!
//! An object counts as alive while the application holds a reference that was seen. One that others
//! keep alive, or that an extension has made, is merely not asked about.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Class;

/// The released objects that are remembered, to tell a stale handle from a stray one.
const MOST_RELEASED: usize = 1024;
/// A larger index is the program's mistake.
const MOST_BOUND: u64 = 1024;

/// The handle of an object that is alive, and the route to its driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Live {
    pub(crate) route: usize,
    pub(crate) handle: u64,
}

impl Live {
    pub fn route(self) -> usize {
        self.route
    }

    pub fn handle(self) -> u64 {
        self.handle
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Null,
    Alive(Class, Live),
    Released(Class),
    Unknown,
}

pub(crate) struct Object {
    class: Class,
    route: usize,
    /// Counts the objects of its class, from 1.
    serial: u64,
    /// `None` for a platform or a whole device, which lasts as long as the process.
    references: Option<u32>,
    pub(crate) detail: Detail,
}

#[derive(Clone, Default)]
pub(crate) enum Detail {
    #[default]
    None,
    Queue {
        is_on_cpu: bool,
    },
    Kernel(KernelIdentity),
    /// One that has bytes of its own.
    Buffer {
        context: u64,
        size: u64,
    },
    /// The event of a command.
    Command {
        queue: u64,
        /// The number of launches that the process had made, with this command.
        launches: u64,
    },
}

#[derive(Clone, Debug, Default)]
pub(crate) struct KernelIdentity {
    pub(crate) name: Arc<str>,
    /// The serial number of its program.
    pub(crate) program: u64,
}

#[derive(Default)]
pub(crate) struct Objects {
    alive: FxHashMap<u64, Object>,
    released: FxHashMap<u64, Object>,
    /// The handles that have been released, the latest last.
    order: VecDeque<u64>,
    /// For each kernel, the memory object that each parameter is set to, or 0.
    bound: FxHashMap<u64, Vec<u64>>,
    serials: [u64; Class::Event as usize + 1],
}

impl Objects {
    pub(crate) fn create(&mut self, class: Class, Live { route, handle }: Live, detail: Detail) {
        self.serials[class as usize] += 1;
        let serial = self.serials[class as usize];
        self.alive.insert(handle, Object { class, route, serial, references: Some(1), detail });
    }

    /// For a platform or a device, which the application may be given any number of times.
    pub(crate) fn discover(&mut self, class: Class, object: Live) {
        if !self.alive.contains_key(&object.handle) {
            self.create(class, object, Detail::None);
            self.alive.entry(object.handle).and_modify(|object| object.references = None);
        }
    }

    /// The driver has accepted the handle, so it is alive even if it was not known to be.
    pub(crate) fn retain(&mut self, class: Class, object: Live) {
        if let Some(known) = self.alive.get_mut(&object.handle) {
            known.references = known.references.map(|count| count.saturating_add(1));
            return;
        }
        match self.released.remove(&object.handle).filter(|it| it.class.fits(class)) {
            Some(revived) => _ = self.alive.insert(object.handle, revived),
            None => self.create(class, object, Detail::None),
        }
    }

    /// Comes before the driver's release, after which another thread may be given the same handle.
    /// False if the handle names no such object.
    pub(crate) fn release(&mut self, class: Class, handle: u64) -> bool {
        let Some(object) = self.alive.get_mut(&handle).filter(|it| it.class.fits(class)) else {
            return false;
        };
        if object.references != Some(1) {
            object.references = object.references.map(|count| count - 1);
            return true;
        }
        if self.order.len() == MOST_RELEASED {
            self.order.pop_front().map(|oldest| self.released.remove(&oldest));
        }
        if class == Class::Kernel {
            self.bound.remove(&handle);
        }
        self.order.push_back(handle);
        self.released.extend(self.alive.remove_entry(&handle));
        true
    }

    pub(crate) fn is_alive(&self, handle: u64) -> bool {
        self.alive.contains_key(&handle)
    }

    /// Whether it names an object of another class, or one of this class that has been released.
    pub(crate) fn is_unfit(&self, class: Class, handle: u64) -> bool {
        match self.alive.get(&handle) {
            Some(object) => !object.class.fits(class),
            None => self.released.get(&handle).is_some_and(|it| it.class.fits(class)),
        }
    }

    /// Notes that a parameter of `kernel` is set to `value`. True if that is a memory object.
    pub(crate) fn bind(&mut self, kernel: u64, index: u64, value: u64) -> bool {
        let is_memory = self.alive.get(&value).is_some_and(|it| it.class.fits(Class::Memory));
        if index < MOST_BOUND && self.is_alive(kernel) {
            let bound = self.bound.entry(kernel).or_default();
            bound.resize(bound.len().max(index as usize + 1), 0);
            bound[index as usize] = if is_memory { value } else { 0 };
        }
        is_memory
    }

    pub(crate) fn has_released_argument(&self, kernel: u64) -> bool {
        let mut bound = self.bound.get(&kernel).into_iter().flatten();
        bound.any(|&memory| memory != 0 && !self.is_alive(memory))
    }

    pub(crate) fn detail(&self, handle: u64) -> Option<&Detail> {
        Some(&self.alive.get(&handle)?.detail)
    }

    pub(crate) fn kernel(&self, handle: u64) -> Option<&KernelIdentity> {
        if let Detail::Kernel(identity) = self.detail(handle)? { Some(identity) } else { None }
    }

    pub(crate) fn serial(&self, handle: u64) -> Option<u64> {
        Some(self.alive.get(&handle)?.serial)
    }

    pub(crate) fn standing(&self, handle: u64) -> Standing {
        match (handle, self.alive.get(&handle)) {
            (0, _) => Standing::Null,
            (_, Some(object)) => {
                Standing::Alive(object.class, Live { route: object.route, handle })
            }
            _ => self
                .released
                .get(&handle)
                .map_or(Standing::Unknown, |it| Standing::Released(it.class)),
        }
    }

    /// Oldest first.
    pub(crate) fn all(&self, class: Class) -> Vec<Live> {
        let mut all = Vec::from_iter(self.alive.iter().filter(|(_, it)| it.class == class));
        all.sort_by_key(|(_, object)| object.serial);
        all.into_iter().map(|(&handle, object)| Live { route: object.route, handle }).collect()
    }

    /// Whether another kernel object has the name of this one.
    pub(crate) fn has_namesake(&self, kernel: u64) -> bool {
        let name = |handle| self.kernel(handle).map(|it| &it.name);
        self.alive
            .keys()
            .any(|&other| other != kernel && name(other).is_some() && name(other) == name(kernel))
    }

    /// The names of the kernels that are alive in `program`, in alphabetical order.
    pub(crate) fn kernels_of(&self, program: u64) -> Vec<Arc<str>> {
        let kernels = self.alive.keys().filter_map(|&handle| self.kernel(handle));
        let own = kernels.filter(|kernel| Some(kernel.program) == self.serial(program));
        let mut names = Vec::from_iter(own.map(|kernel| kernel.name.clone()));
        names.sort();
        names
    }

    /// The size of all the buffers that are alive in `context`.
    pub(crate) fn buffer_bytes(&self, context: u64) -> u64 {
        let sizes = self.alive.values().map(|object| match object.detail {
            Detail::Buffer { context: own, size } if own == context => size,
            _ => 0,
        });
        sizes.fold(0, u64::saturating_add)
    }

    /// Such as `buffer#2` or `kernel#1:blur`.
    pub(crate) fn label(&self, handle: u64) -> Option<String> {
        let object = self.alive.get(&handle).or_else(|| self.released.get(&handle))?;
        let label = format!("{}#{}", object.class.noun(), object.serial);
        Some(match &object.detail {
            Detail::Kernel(kernel) => format!("{label}:{}", kernel.name),
            _ => label,
        })
    }
}

#[test]
fn a_handle_is_alive_while_the_application_holds_it() {
    let (mut objects, buffer) = (Objects::default(), Live { route: 3, handle: 16 });
    objects.create(Class::Buffer, buffer, Detail::None);
    objects.retain(Class::Memory, buffer);
    assert!(objects.release(Class::Memory, 16) && !objects.release(Class::Event, 16));
    assert_eq!(objects.standing(16), Standing::Alive(Class::Buffer, buffer));
    assert!(objects.release(Class::Memory, 16) && !objects.release(Class::Memory, 16));
    assert_eq!(objects.standing(16), Standing::Released(Class::Buffer));
    // A sub-buffer has kept it alive, and the application has asked for it.
    objects.retain(Class::Memory, buffer);
    assert_eq!(objects.standing(16), Standing::Alive(Class::Buffer, buffer));
    assert_eq!([0, 24].map(|it| objects.standing(it)), [Standing::Null, Standing::Unknown]);
}
