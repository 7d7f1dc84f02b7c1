//! Departures from a launch file.

use std::path::PathBuf;

use clinic_syntax::options::quote;
use serde::{Deserialize, Serialize};

use crate::node::Node;

/// Overrides of the launch file's settings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variant {
    /// In place of the source with the same file name, or else of the first.
    pub source: Option<PathBuf>,
    /// In place of the file's `options`.
    pub options: Option<String>,
    /// After those.
    pub added_options: String,
    /// Each sets one of the file's constants, or else a macro.
    pub defines: Vec<(String, String)>,
    /// Macros to undefine, in order to see what they change. This is only for planning, since not
    /// every driver takes `-U`.
    pub undefined: Vec<String>,
    pub kernel: Option<String>,
    /// An expression for each dimension.
    pub global: Option<Vec<String>>,
    /// The same, or only `auto` to leave the choice to the driver.
    pub local: Option<Vec<String>>,
}

impl Variant {
    /// All but the source: macros and added options as a compiler takes them, and the rest as
    /// `clinic launch` does.
    pub fn flags(&self) -> String {
        let Self { options, added_options, defines, kernel, global, local, .. } = self;
        let flags = (options.iter().map(|options| format!("--options '{options}'")))
            .chain(defines.iter().map(define_option))
            .chain((!added_options.is_empty()).then(|| added_options.clone()))
            .chain(kernel.iter().map(|kernel| format!("--kernel {kernel}")))
            .chain(global.iter().map(|sizes| format!("--global {}", sizes.join(","))))
            .chain(local.iter().map(|sizes| format!("--local {}", sizes.join(","))));
        Vec::from_iter(flags).join(" ")
    }

    /// The defines that set no constant of the file at `root`.
    pub(super) fn macros(&self, root: &Node) -> impl Iterator<Item = &(String, String)> {
        let constants = root.get("constants");
        self.defines
            .iter()
            .filter(move |(name, _)| constants.is_none_or(|it| it.get(name).is_none()))
    }
}

pub(super) fn define_option((name, body): &(String, String)) -> String {
    format!("-D {}", quote(&format!("{name}={body}")))
}
