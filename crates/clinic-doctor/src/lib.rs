//! Says why OpenCL does not work on this machine, or what a driver's log means.

pub mod codes;
pub mod log;
pub mod machine;
