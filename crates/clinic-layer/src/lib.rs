//! The library that `clinic run` puts in front of a program's OpenCL calls.
//!
//! A build that needs a repair is made in a second program, the stand-in, and the application's
//! handle answers for that from then on. Kernels are the driver's own, so launches are hooked only
//! by the sanitizer.

mod attach;
mod build;
mod driver;
mod hooks;
mod info;
mod programs;
mod route;
mod sanitize;
mod tell;
