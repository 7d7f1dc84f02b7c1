//! Text in any encoding, in a form that JSON can hold.

use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Serialised as a string with one character for each byte. Clones share the bytes.
#[derive(Clone, Debug, Hash, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Latin1", into = "Latin1")]
pub struct Bytes(Arc<[u8]>);

#[derive(Serialize, Deserialize)]
struct Latin1(String);

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes.into())
    }
}

impl From<Latin1> for Bytes {
    fn from(Latin1(text): Latin1) -> Self {
        match text.is_ascii() {
            true => text.into_bytes().into(),
            false => Self(text.chars().map(|character| character as u8).collect()),
        }
    }
}

impl From<Bytes> for Latin1 {
    fn from(bytes: Bytes) -> Self {
        let ascii = str::from_utf8(&bytes).ok().filter(|text| text.is_ascii());
        Self(ascii.map_or_else(|| bytes.iter().copied().map(char::from).collect(), str::to_owned))
    }
}
