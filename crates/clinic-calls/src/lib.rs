//! OpenCL's statuses as data.

#![forbid(unsafe_code)]

pub mod statuses;
