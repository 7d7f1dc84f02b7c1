//! The value of an argument. Programs set several for each launch, so a small one is not allocated.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

const INLINE: usize = 32;

/// The bytes are aligned for a handle, since a driver may read one from them.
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
    #[inline]
    fn from(given: &[u8]) -> Self {
        let mut bytes = Aligned([0; INLINE]);
        match given.len() {
            // A copy of a known length needs no call of `memcpy`.
            4 => bytes.0[..4].copy_from_slice(given),
            8 => bytes.0[..8].copy_from_slice(given),
            length @ ..=INLINE => bytes.0[..length].copy_from_slice(given),
            _ => return Self(Representation::Shared(given.into())),
        }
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
