//! Directives that keep a driver's preprocessor away from text that has been preprocessed.

use clinic_analysis::program::ProgramView;
use clinic_syntax::Options;
use clinic_syntax::options::MacroOption;

/// An `#undef` for each `-D` option. The text has those macros expanded, and the driver must not
/// expand them again.
pub fn undefinitions(options: &Options) -> String {
    let is_apart = |character: char| !character.is_alphanumeric() && character != '_';
    let names = options.macros.iter().filter_map(|option| match option {
        MacroOption::Define(word) => word.text.trim().split(is_apart).next(),
        _ => None,
    });
    names.map(|name| format!("#undef {name}\n")).collect()
}

/// An `#undef` for each kernel's name. PoCL renames the built-in functions with macros, which would
/// also rename a kernel that has such a name.
pub fn kernel_names_freed(program: &ProgramView) -> String {
    let kernels = program.tree.functions.iter().filter(|function| function.is_kernel);
    kernels.map(|kernel| format!("#undef {}\n", program.name(kernel.name.symbol))).collect()
}
