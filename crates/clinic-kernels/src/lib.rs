//! Four programs for any OpenCL device: Sobel edges, non-local means, CryptoNight and Equihash.

#![forbid(unsafe_code)]

mod batches;
pub mod cryptonight;
pub mod equihash;
pub mod images;
pub mod measure;

pub use clinic_runtime as runtime;
