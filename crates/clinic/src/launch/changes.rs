//! The flags with which `clinic launch` and `clinic compare` override a launch file.

use std::path::PathBuf;

use clap::Args;
use clinic_launch::Variant;
use clinic_project::split_list;

#[derive(Args)]
pub(crate) struct Changes {
    /// Set the launch file's constant of this name, or define a macro if it has none
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Launch this kernel instead of the launch file's
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The global size, such as 640,480
    #[arg(long, value_name = "SIZES")]
    global: Option<String>,
    /// The work-group size, such as 16,8, or `auto` to leave it to the driver
    #[arg(long, value_name = "SIZES")]
    local: Option<String>,
}

impl Changes {
    pub(crate) fn variant(&self, source: Option<PathBuf>, options: Option<String>) -> Variant {
        let define = |text: &String| {
            let (name, value) = text.split_once('=').unwrap_or((text, "1"));
            (name.to_owned(), value.to_owned())
        };
        Variant {
            source,
            options,
            defines: self.defines.iter().map(define).collect(),
            kernel: self.kernel.clone(),
            global: self.global.as_deref().map(split_list),
            local: self.local.as_deref().map(split_list),
            ..Variant::default()
        }
    }
}
