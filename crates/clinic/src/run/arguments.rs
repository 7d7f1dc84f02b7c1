//! The command line of `clinic run`.

use std::ffi::OsString;

use clap::{Args, ValueEnum};

use crate::arguments::Format;

#[derive(Args)]
pub(crate) struct Run {
    /// Make platforms and devices answer as this vendor's do
    #[arg(long, value_name = "VENDOR")]
    pub(crate) emulate: Option<Vendor>,
    /// The form of the reports on standard error
    #[arg(long, default_value = "text")]
    pub(crate) format: Format,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    pub(crate) command: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Vendor {
    Amd,
}
