//! The checks of the host, on a fake driver. Nothing runs there, so no report can rest on timing.

mod arguments;
mod hazards;
mod lifetimes;
mod oracle;
mod program;
