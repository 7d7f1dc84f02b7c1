//! The value of an argument. Programs set several for each launch, so a small one is not allocated.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

const INLINE: usize = 32;

/// They are aligned for a handle, since a driver may read one from them.
#[derive(Clone)]
pub struct Bytes(Representation);

#[derive(Clone)]
enum Representation {
    Inline { length: u8, bytes: Aligned },
    Shared(Arc<[u8]>),
}

#[derive(Clone)]
#[repr(align(8))]
struct Aligned([u8; INLINE]);

impl From<&[u8]> for Bytes {
    fn from(given: &[u8]) -> Self {
        let mut bytes = Aligned([0; INLINE]);
        let Some(start) = bytes.0.get_mut(..given.len()) else {
            return Self(Representation::Shared(given.into()));
        };
        start.copy_from_slice(given);
        Self(Representation::Inline { length: given.len() as u8, bytes })
    }
}

impl<const N: usize> From<[u8; N]> for Bytes {
    fn from(given: [u8; N]) -> Self {
        given[..].into()
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Representation::Inline { length, bytes } => &bytes.0[..usize::from(*length)],
            Representation::Shared(bytes) => bytes,
        }
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self[..].fmt(formatter)
    }
}
