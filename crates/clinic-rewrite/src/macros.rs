//! Directives that keep a driver's preprocessor away from text that has been preprocessed.

use clinic_analysis::program::ProgramView;
use clinic_syntax::Options;
use clinic_syntax::options::MacroOption;

/// The options' macros have been expanded, and must not be again.
pub fn undefinitions(options: &Options) -> String {
    let is_apart = |character: char| !character.is_alphanumeric() && character != '_';
    let names = options.macros.iter().filter_map(|option| match option {
        MacroOption::Define(word) => word.text.trim().split(is_apart).next(),
        _ => None,
    });
    names.map(|name| format!("#undef {name}\n")).collect()
}

/// PoCL renames the built-in functions with macros, and a kernel may have one's name.
pub fn kernel_names_freed(program: &ProgramView) -> String {
    let kernels = program.tree.functions.iter().filter(|function| function.is_kernel);
    kernels.map(|kernel| format!("#undef {}\n", program.name(kernel.name.symbol))).collect()
}
