//! Four programs for any OpenCL device: Sobel edges, non-local means, CryptoNight and Equihash.
//!
//! Open a [`runtime::Context`] and give it to an [`images::Filter`], a [`cryptonight::Hasher`] or an
//! [`equihash::Solver`]. Each module has an example.

#![forbid(unsafe_code)]

mod batches;
pub mod cryptonight;
pub mod equihash;
pub mod images;
#[doc(hidden)]
pub mod measure;

pub use clinic_runtime as runtime;
