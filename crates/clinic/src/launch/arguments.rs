//! The command line of `clinic launch`.

use std::path::PathBuf;

use clap::Args;
use clinic_launch::Variant;

use crate::arguments::Format;
use crate::run::Sanitize;

#[derive(Args)]
pub(crate) struct Launch {
    /// Launch files, or folders of them such as `clinic run --capture` writes
    #[arg(required = true, value_name = "LAUNCH.toml")]
    pub(super) paths: Vec<PathBuf>,
    /// An index from `clinic devices`, or part of a name [default: the best GPU, else a CPU]
    #[arg(long, value_name = "SEL")]
    pub(super) device: Option<String>,
    /// Build this source in place of the file's
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
    /// Build with these options in place of the file's
    #[arg(long, value_name = "STRING", allow_hyphen_values = true)]
    options: Option<String>,
    /// Set one of the file's constants, or else define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Launch this kernel in place of the file's
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The global size, such as 640,480
    #[arg(long, value_name = "SIZES")]
    global: Option<String>,
    /// The size of a group, such as 16,8, or `auto` to leave it to the driver
    #[arg(long, value_name = "SIZES")]
    local: Option<String>,
    /// Write each output to this folder, as NAME.npy
    #[arg(long, value_name = "FOLDER")]
    pub(super) save: Option<PathBuf>,
    #[command(flatten)]
    pub(super) sanitize: Sanitize,
    #[arg(long, default_value = "text")]
    pub(super) format: Format,
    /// This is the process that runs the kernels
    #[arg(long = "inner", hide = true)]
    pub(super) is_inner: bool,
}

impl Launch {
    pub(super) fn variant(&self) -> Variant {
        Variant {
            source: self.source.clone(),
            options: self.options.clone(),
            defines: self.defines.iter().map(|text| define(text)).collect(),
            kernel: self.kernel.clone(),
            global: self.global.as_deref().map(sizes),
            local: self.local.as_deref().map(local_sizes),
            ..Variant::default()
        }
    }
}

pub(crate) fn define(text: &str) -> (String, String) {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    (name.to_owned(), value.to_owned())
}

pub(crate) fn local_sizes(text: &str) -> Vec<String> {
    if text == "auto" { Vec::new() } else { sizes(text) }
}

/// Splits at the commas that are not a function's.
pub(crate) fn sizes(text: &str) -> Vec<String> {
    let mut depth = 0;
    let is_between = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    };
    text.split(is_between).map(str::to_owned).collect()
}
