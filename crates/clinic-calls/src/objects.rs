//! Which handles are alive. A driver may crash on any other, so only these are asked about.
//!
//! An object counts as alive while the application holds a reference that was seen. One that others
//! keep alive, or that an extension has made, is merely not asked about.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Class;

/// The released objects that are remembered, to tell a stale handle from a stray one.
const MOST_RELEASED: usize = 1024;
/// Arguments are tracked only below this index. A larger one is the program's mistake.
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

struct Object {
    class: Class,
    route: usize,
    /// Counts the objects of its class, from 1.
    serial: u64,
    life: Life,
    detail: Detail,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Life {
    /// A platform or a whole device lasts as long as the process.
    Lasting,
    References(u32),
    /// With its place in the ring of released handles.
    Released(u32),
}

/// The memory objects that a kernel's parameters are set to.
#[derive(Default)]
struct Bindings {
    /// 0 for any other value.
    by_index: Vec<u64>,
    /// The count of released memory objects at which all of these were found alive.
    verified_at: u64,
}

#[derive(Clone, Default)]
pub(crate) enum Detail {
    #[default]
    None,
    Queue {
        is_on_cpu: bool,
    },
    Kernel(Box<KernelIdentity>),
    /// A buffer that is not a sub-buffer.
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
    /// The same, as a [record](crate::flights::pack) holds it.
    pub(crate) packed_name: Box<[u64]>,
    /// The serial number of its program.
    pub(crate) program: u64,
}

#[derive(Default)]
pub(crate) struct Objects {
    /// A released object stays in its entry, since programs release an event for each launch.
    known: FxHashMap<u64, Object>,
    /// A ring of the handles that have been released.
    released: Vec<u64>,
    next_released: usize,
    released_memories: u64,
    /// By kernel.
    bindings: FxHashMap<u64, Bindings>,
    serials: [u64; Class::Event as usize + 1],
}

impl Object {
    #[inline]
    fn is_alive(&self) -> bool {
        !matches!(self.life, Life::Released(_))
    }
}

impl Objects {
    #[inline]
    pub(crate) fn create(&mut self, class: Class, object: Live, detail: Detail) {
        self.insert(class, object, Life::References(1), detail);
    }

    /// For a platform or a device, which the application may be given any number of times.
    pub(crate) fn discover(&mut self, class: Class, object: Live) {
        if !self.is_alive(object.handle) {
            self.insert(class, object, Life::Lasting, Detail::None);
        }
    }

    #[inline]
    fn insert(&mut self, class: Class, Live { route, handle }: Live, life: Life, detail: Detail) {
        self.serials[class as usize] += 1;
        let serial = self.serials[class as usize];
        self.known.insert(handle, Object { class, route, serial, life, detail });
    }

    /// The driver has accepted the handle, so it is alive even if it was not known to be.
    pub(crate) fn retain(&mut self, class: Class, object: Live) {
        match self.known.get_mut(&object.handle).filter(|it| it.is_alive() || it.class.fits(class))
        {
            Some(Object { life: Life::References(count), .. }) => *count = count.saturating_add(1),
            Some(Object { life: Life::Lasting, .. }) => {}
            Some(released) => released.life = Life::References(1),
            None => self.create(class, object, Detail::None),
        }
    }

    /// Comes before the driver's release, after which another thread may be given the same handle.
    /// False if the handle names no such object.
    #[inline]
    pub(crate) fn release(&mut self, class: Class, handle: u64) -> bool {
        let Some(object) = self.known.get_mut(&handle).filter(|it| it.class.fits(class)) else {
            return false;
        };
        match &mut object.life {
            Life::Released(_) => return false,
            Life::Lasting => {}
            Life::References(count @ 2..) => *count -= 1,
            Life::References(_) => {
                object.life = Life::Released(self.next_released as u32);
                self.remember_release(class, handle);
            }
        }
        true
    }

    #[inline]
    fn remember_release(&mut self, class: Class, handle: u64) {
        if class == Class::Kernel {
            self.bindings.remove(&handle);
        }
        self.released_memories += u64::from(class.fits(Class::Memory));
        let place = self.next_released;
        self.next_released = (place + 1) % MOST_RELEASED;
        let Some(slot) = self.released.get_mut(place) else { return self.released.push(handle) };
        let oldest = std::mem::replace(slot, handle);
        // Its handle may have been given to a later object.
        let is_its_own = |it: &Object| it.life == Life::Released(place as u32);
        if oldest != handle && self.known.get(&oldest).is_some_and(is_its_own) {
            self.known.remove(&oldest);
        }
    }

    #[inline]
    fn alive(&self, handle: u64) -> Option<&Object> {
        self.known.get(&handle).filter(|it| it.is_alive())
    }

    fn all_alive(&self) -> impl Iterator<Item = (u64, &Object)> {
        self.known.iter().filter(|(_, it)| it.is_alive()).map(|(&handle, it)| (handle, it))
    }

    #[inline]
    pub(crate) fn is_alive(&self, handle: u64) -> bool {
        self.alive(handle).is_some()
    }

    /// Whether it names an object of another class, or one of this class that has been released.
    #[inline]
    pub(crate) fn is_unfit(&self, class: Class, handle: u64) -> bool {
        self.known.get(&handle).is_some_and(|it| it.is_alive() != it.class.fits(class))
    }

    /// Notes that a parameter of `kernel` is set to `value`. True if that is an object that is alive.
    #[inline]
    pub(crate) fn bind(&mut self, kernel: u64, index: u64, value: u64) -> bool {
        let class = self.alive(value).map(|it| it.class);
        let memory = if class.is_some_and(|it| it.fits(Class::Memory)) { value } else { 0 };
        match self.bindings.get_mut(&kernel).and_then(|it| it.by_index.get_mut(index as usize)) {
            Some(bound) => *bound = memory,
            None => self.bind_first(kernel, index, memory),
        }
        class.is_some()
    }

    fn bind_first(&mut self, kernel: u64, index: u64, memory: u64) {
        if index < MOST_BOUND && self.is_alive(kernel) {
            let bound = &mut self.bindings.entry(kernel).or_default().by_index;
            bound.resize(index as usize, 0);
            bound.push(memory);
        }
    }

    #[inline]
    pub(crate) fn has_released_argument(&mut self, kernel: u64) -> bool {
        let Self { known, bindings, released_memories, .. } = self;
        let unverified =
            bindings.get_mut(&kernel).filter(|it| it.verified_at != *released_memories);
        let Some(Bindings { by_index, verified_at }) = unverified else { return false };
        let is_sound = |memory| memory == 0 || known.get(&memory).is_some_and(Object::is_alive);
        let are_sound = by_index.iter().copied().all(is_sound);
        if are_sound {
            *verified_at = *released_memories;
        }
        !are_sound
    }

    #[inline]
    pub(crate) fn detail(&self, handle: u64) -> Option<&Detail> {
        Some(&self.alive(handle)?.detail)
    }

    #[inline]
    pub(crate) fn kernel(&self, handle: u64) -> Option<&KernelIdentity> {
        if let Detail::Kernel(identity) = self.detail(handle)? { Some(identity) } else { None }
    }

    pub(crate) fn serial(&self, handle: u64) -> Option<u64> {
        Some(self.alive(handle)?.serial)
    }

    pub(crate) fn standing(&self, handle: u64) -> Standing {
        match (handle, self.known.get(&handle)) {
            (0, _) => Standing::Null,
            (_, Some(object)) if object.is_alive() => {
                Standing::Alive(object.class, Live { route: object.route, handle })
            }
            (_, Some(object)) => Standing::Released(object.class),
            (_, None) => Standing::Unknown,
        }
    }

    /// Oldest first.
    pub(crate) fn all(&self, class: Class) -> Vec<Live> {
        let mut all = Vec::from_iter(self.all_alive().filter(|(_, it)| it.class == class));
        all.sort_by_key(|(_, object)| object.serial);
        all.into_iter().map(|(handle, object)| Live { route: object.route, handle }).collect()
    }

    /// Whether another kernel object has the name of this one.
    pub(crate) fn has_namesake(&self, kernel: u64) -> bool {
        let name = |handle| self.kernel(handle).map(|it| &it.name);
        self.all_alive().any(|(other, _)| {
            other != kernel && name(other).is_some() && name(other) == name(kernel)
        })
    }

    /// The names of the kernels that are alive in `program`, in alphabetical order.
    pub(crate) fn kernels_of(&self, program: u64) -> Vec<Arc<str>> {
        let kernels = self.all_alive().filter_map(|(handle, _)| self.kernel(handle));
        let own = kernels.filter(|kernel| Some(kernel.program) == self.serial(program));
        let mut names = Vec::from_iter(own.map(|kernel| kernel.name.clone()));
        names.sort();
        names
    }

    /// The size of all the buffers that are alive in `context`.
    pub(crate) fn buffer_bytes(&self, context: u64) -> u64 {
        let sizes = self.all_alive().map(|(_, object)| match object.detail {
            Detail::Buffer { context: own, size } if own == context => size,
            _ => 0,
        });
        sizes.fold(0, u64::saturating_add)
    }

    /// Such as `buffer#2` or `kernel#1:blur`.
    pub(crate) fn label(&self, handle: u64) -> Option<String> {
        let object = self.known.get(&handle)?;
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

#[test]
fn only_the_latest_releases_are_remembered() {
    let mut objects = Objects::default();
    let mut pass_through = |handle| {
        objects.create(Class::Event, Live { route: 0, handle }, Detail::None);
        assert!(objects.release(Class::Event, handle));
    };
    // The first two handles come back, one of them just as its place in the ring is taken.
    let count = MOST_RELEASED as u64;
    (1..count).chain([2, 1, count, count + 1]).for_each(&mut pass_through);
    let are_known = [1, 2, 3, 4].map(|it| objects.standing(it) != Standing::Unknown);
    assert_eq!(are_known, [true, true, false, true]);
}

#[test]
fn a_released_argument_shows_until_it_is_replaced() {
    let mut objects = Objects::default();
    for (class, handle) in [(Class::Kernel, 8), (Class::Buffer, 16), (Class::Buffer, 24)] {
        objects.create(class, Live { route: 0, handle }, Detail::None);
    }
    assert!(objects.bind(8, 2, 16) && !objects.bind(8, 0, 7));
    assert!(!objects.has_released_argument(8));
    objects.release(Class::Memory, 16);
    assert!(objects.has_released_argument(8) && objects.has_released_argument(8));
    objects.bind(8, 2, 24);
    assert!(!objects.has_released_argument(8));
    objects.release(Class::Memory, 24);
    assert!(objects.has_released_argument(8));
}
