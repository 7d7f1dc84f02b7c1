//! Recipes for what a buffer holds. They are cheap to copy and to compare, however large it is.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clinic_sema::types::Scalar;

use super::{Array, DataType, Number, lz4, range};
use crate::Error;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Contents {
    Zeros,
    /// These bytes, repeated.
    Pattern(Arc<[u8]>),
    Random {
        seed: u64,
        min: Option<Number>,
        max: Option<Number>,
    },
    Steps {
        start: Number,
        step: Number,
    },
    /// The file's bytes from `start` on. For big-endian data, `reversed` is the size of the words
    /// whose bytes are swapped.
    File {
        path: PathBuf,
        start: u64,
        reversed: Option<usize>,
    },
    Compressed(PathBuf),
}

impl Contents {
    pub(crate) fn make(&self, element: &DataType, size: usize) -> Result<Array, Error> {
        let mut bytes = Vec::new();
        bytes
            .try_reserve_exact(size)
            .map_err(|_| Error::new(format!("there is no room for {size} bytes on the host")))?;
        bytes.resize(size, 0);
        let mut generate = |next: &mut dyn FnMut(Scalar) -> Number| {
            element.visit_all(size, &mut |offset, scalar| {
                next(scalar).write(scalar, &mut bytes[offset..]);
            });
        };
        match self {
            Self::Zeros => {}
            Self::Pattern(pattern) => {
                bytes.chunks_exact_mut(pattern.len()).for_each(|it| it.copy_from_slice(pattern));
            }
            &Self::Random { mut seed, min, max } => {
                generate(&mut |scalar| uniform(split_mix(&mut seed), scalar, min, max));
            }
            &Self::Steps { start, step } => {
                let mut index = -1i128;
                generate(&mut |_| {
                    index += 1;
                    match (start, step) {
                        (Number::Integer(start), Number::Integer(step)) => {
                            Number::Integer(start.wrapping_add(index.wrapping_mul(step)))
                        }
                        _ => Number::Float(start.as_float() + index as f64 * step.as_float()),
                    }
                });
            }
            Self::Compressed(path) => {
                lz4::read(path, &mut bytes).map_err(|error| unreadable(path, &error))?
            }
            Self::File { path, start, reversed } => {
                let read = File::open(path).and_then(|mut file| {
                    file.seek(SeekFrom::Start(*start))?;
                    file.read_exact(&mut bytes)
                });
                read.map_err(|error| unreadable(path, &error))?;
                if let Some(word) = *reversed {
                    bytes.chunks_exact_mut(word).for_each(<[u8]>::reverse);
                }
            }
        }
        Ok(Array { element: element.clone(), bytes })
    }
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    Error::new(format!("cannot read {}: {error}", path.display()))
}

/// SplitMix64. A seed's numbers are part of the format, so they depend on no library's release.
fn split_mix(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

/// The range of an integer includes `max`. A float from 0 to 1 is never 1, since it is drawn with
/// only as many bits as its type holds, and so is not rounded.
fn uniform(bits: u64, scalar: Scalar, min: Option<Number>, max: Option<Number>) -> Number {
    let digits = match scalar {
        Scalar::Half => 11,
        Scalar::Float => 24,
        Scalar::Double => 53,
        _ => {
            let (least, most) = range(scalar).into_inner();
            let bound = |number: Number| match number {
                Number::Integer(integer) => integer.clamp(least, most),
                Number::Float(float) => (float as i128).clamp(least, most),
            };
            // If only `max` is given, and it is not negative, the range starts at 0.
            let min = min.map_or(if max.map(bound) >= Some(0) { 0 } else { least }, bound);
            let values = max.map_or(most, bound).abs_diff(min) + 1;
            return Number::Integer(min + ((u128::from(bits) * values) >> 64) as i128);
        }
    };
    let (min, max) = (min.map_or(0.0, Number::as_float), max.map_or(1.0, Number::as_float));
    Number::Float(min + (max - min) * ((bits >> (64 - digits)) as f64 / (1u64 << digits) as f64))
}
