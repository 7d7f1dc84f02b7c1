//! OpenCL's handles, with a type for each kind. Only the driver dereferences one.

use std::fmt;
use std::sync::Arc;

use crate::model::{
    ContextRecord, EventRecord, KernelRecord, MemoryRecord, ProgramRecord, QueueRecord,
    SamplerRecord,
};
use crate::{Driver, Result};

/// The handle of an object that the model can track.
pub trait Handle: Copy + Into<Object> + From<usize> {
    /// What the model knows of such an object.
    type Record: Send + Sync + 'static;
}

macro_rules! ids {
    ($($id:ident),+) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $id(pub usize);

        impl From<usize> for $id {
            fn from(address: usize) -> Self {
                Self(address)
            }
        }

        impl From<$id> for usize {
            fn from(id: $id) -> Self {
                id.0
            }
        }
    )+};
}

macro_rules! objects {
    ($($kind:ident($id:ident, $record:ident)),+ $(,)?) => {
        ids!($($id),+);

        /// Any handle whose references the model counts.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Object {
            $($kind($id)),+
        }

        $(
            impl From<$id> for Object {
                fn from(id: $id) -> Self {
                    Self::$kind(id)
                }
            }

            impl Handle for $id {
                type Record = $record;
            }
        )+
    };
}

ids!(PlatformId, DeviceId);

objects! {
    Context(ContextId, ContextRecord),
    Queue(QueueId, QueueRecord),
    Memory(MemoryId, MemoryRecord),
    Sampler(SamplerId, SamplerRecord),
    Program(ProgramId, ProgramRecord),
    Kernel(KernelId, KernelRecord),
    Event(EventId, EventRecord),
}

/// A reference of Clinic's own to an object. All clones share one of the driver's references.
///
/// Dropping the last clone releases it, which may run a callback of the application's. So do that
/// with no lock held.
#[derive(Clone)]
pub struct Held<H: Handle>(Arc<Reference<H>>);

struct Reference<H: Handle> {
    id: H,
    /// `None` once the reference has been handed over.
    driver: Option<&'static dyn Driver>,
}

impl<H: Handle> Held<H> {
    /// Takes over a reference that the caller owns.
    pub fn adopt(driver: &'static dyn Driver, id: H) -> Self {
        Self(Arc::new(Reference { id, driver: Some(driver) }))
    }

    pub fn retain(driver: &'static dyn Driver, id: H) -> Result<Self> {
        driver.retain(id.into()).map(|()| Self::adopt(driver, id))
    }

    pub fn id(&self) -> H {
        self.0.id
    }

    /// Gives the caller a reference of its own, to pass to the application.
    pub fn hand_over(mut self) -> H {
        match Arc::get_mut(&mut self.0) {
            Some(only) => only.driver = None,
            None => _ = self.0.driver.map(|driver| driver.retain(self.id().into())),
        }
        self.id()
    }
}

impl<H: Handle> Drop for Reference<H> {
    fn drop(&mut self) {
        if let Some(driver) = self.driver {
            driver.release(self.id.into());
        }
    }
}

impl<H: Handle> fmt::Debug for Held<H> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.id().into().fmt(formatter)
    }
}
