//! The text that goes before a program to give it functions and macros that the device lacks.

pub mod image_blocks;
mod library;
mod sub_groups;

use std::collections::BTreeSet;
use std::ops::Range;

pub use clinic_sema::target::AMD_EXTENSIONS;
use clinic_sema::target::emulated_value;
use clinic_sema::{Target, builtins};
use clinic_syntax::options::MacroOption;
use clinic_syntax::{Options, token_texts};

pub(crate) use self::library::SCRATCH;
pub use self::sub_groups::SubGroups;
pub(crate) use self::sub_groups::{Fallback, Reason, WARP, has_warps};

/// The length of [`SCRATCH`], as `clinic_exchange` assumes it.
pub(crate) const SCRATCH_SLOTS: u32 = 256;

const BEGINNING: &str = "// Begin what `clinic fix` supplied: ";
const END: &str = "// End what `clinic fix` supplied.";

pub(crate) fn is_sub_group_function(name: &str) -> bool {
    name.contains("sub_group")
        || (name.starts_with("__builtin_amdgcn_") && builtins::effect(name).involves_sub_groups())
}

/// A quick test for a program that overloads a vendor's function. It builds on any device, but its
/// overload then takes the calls that were meant for the vendor's.
pub(crate) fn may_hide_vendor_forms(source: &str) -> bool {
    source.contains("EXTENSION cl_amd_media_ops")
        || (source.contains("overloadable")
            && (source.contains("amd_") || source.contains("arm_dot")))
}

/// The name under which the library defines a built-in function, if it does.
fn implementation(name: &str) -> Option<String> {
    // Intel's names for narrow types lead to the same overloaded functions.
    let standard = name.strip_prefix("intel_").map(str::to_owned);
    let candidates = [Some(name.to_owned()), Some(format!("clinic_{name}")), standard];
    candidates.into_iter().flatten().find(|candidate| library::defines(candidate))
}

pub(crate) fn can_supply(name: &str) -> bool {
    builtins::is_listed(name) && implementation(name).is_some()
}

/// Whether the device's own function gives wrong results, so that no repair may call it. NVIDIA has
/// these without advertising them. Its minimum can be 0 if the last warp is partial, and its scans
/// of floats start at a finite number.
pub(crate) fn is_faulty(target: &Target, name: &str) -> bool {
    has_warps(target)
        && name.starts_with("work_group_")
        && (name.ends_with("_min") || name.ends_with("_max"))
}

/// What a program's repairs ask of the library.
#[derive(Clone, Default)]
pub(crate) struct Supplies {
    pub(crate) functions: BTreeSet<String>,
    pub(crate) sub_groups: Option<SubGroups>,
}

impl Supplies {
    pub(crate) fn of<'a>(functions: impl IntoIterator<Item = &'a str>) -> Self {
        Self { functions: functions.into_iter().map(str::to_owned).collect(), ..Self::default() }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.functions.extend(other.functions.iter().cloned());
        self.sub_groups = self.sub_groups.or(other.sub_groups);
    }

    /// What [`Prelude::for_file`] has written into `text`, and where.
    pub(crate) fn find_in(text: &str) -> Option<(Self, Range<usize>)> {
        let start = text.find(BEGINNING)?;
        let range = start..start + text[start..].find(END)? + END.len();
        let block = &text[range.clone()];
        let names =
            block.lines().next()?[BEGINNING.len()..].split(", ").filter(|name| can_supply(name));
        let has_any = names.clone().any(is_sub_group_function);
        let sub_groups = has_any.then(|| SubGroups::find_in(block).unwrap_or(SubGroups::ANY));
        let supplies = Self { sub_groups, ..Self::of(names) };
        Some((supplies, range))
    }
}

/// How a program reaches a supplied function that need not be a macro.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Naming {
    /// It is defined under its own name.
    Direct,
    /// The same, for a driver that declares the function without defining it.
    Redeclared,
    /// It keeps a private name, and a macro leads to it. The program can see that macro.
    Aliases,
}

#[derive(Clone)]
pub(crate) struct Prelude {
    macros: BTreeSet<String>,
    supplies: Supplies,
    /// The macros of the build options, which must not change the library's own words.
    given: BTreeSet<String>,
    naming: Naming,
}

impl Prelude {
    pub(crate) fn new(macros: BTreeSet<String>, supplies: Supplies, options: &Options) -> Self {
        let given = options.macros.iter().filter_map(|option| match option {
            MacroOption::Define(definition) => token_texts(&definition.text).next(),
            MacroOption::Undefine(_) => None,
        });
        let is_plain = |name: &&str| {
            name.starts_with(char::is_alphabetic)
                && !name.starts_with("CLINIC_")
                && !name.starts_with("cl_")
        };
        Self {
            macros,
            supplies,
            given: given.filter(is_plain).map(str::to_owned).collect(),
            naming: Naming::Direct,
        }
    }

    pub(crate) fn defines_macros(&self) -> bool {
        !self.macros.is_empty()
    }

    /// The preludes to try if a driver refuses this one. `tested` are the names that the program's
    /// `#if`s ask about.
    pub(crate) fn other_namings(&self, tested: &[String]) -> Vec<Self> {
        let [redeclared, aliased] =
            [Naming::Redeclared, Naming::Aliases].map(|naming| Self { naming, ..self.clone() });
        if aliased.functions() == self.functions() {
            return Vec::new();
        }
        let flips_a_branch = tested.iter().any(|name| self.supplies.functions.contains(name));
        [redeclared].into_iter().chain((!flips_a_branch).then_some(aliased)).collect()
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.macros.extend(other.macros.iter().cloned());
        self.supplies.merge(&other.supplies);
        self.given.extend(other.given.iter().cloned());
    }

    pub(crate) fn sub_groups(&self) -> Option<SubGroups> {
        self.supplies.sub_groups
    }

    pub(crate) fn for_driver(&self) -> String {
        let define =
            |name: &String| format!("#undef {name}\n#define {name} {}\n", emulated_value(name));
        // The functions come first, since they must see the real device.
        let text = self.functions() + &self.macros.iter().map(define).collect::<String>();
        if text.is_empty() { text } else { text + "#line 1\n" }
    }

    /// The block that `clinic fix` writes into a file. A compiler skips it if it has all the
    /// functions itself, and sub-groups of the right size.
    pub(crate) fn for_file(self) -> String {
        let names: Vec<_> = self.supplies.functions.iter().map(String::as_str).collect();
        let mut conditions: BTreeSet<_> = names.iter().map(|name| is_missing(name)).collect();
        conditions.extend(self.sub_groups().and_then(SubGroups::may_differ));
        let (names, conditions) = (names.join(", "), Vec::from_iter(conditions).join(" || "));
        let functions = Self { naming: Naming::Aliases, ..self }.functions();
        format!("{BEGINNING}{names}\n#if {conditions}\n{functions}#endif\n{END}")
    }

    fn functions(&self) -> String {
        let Supplies { functions, sub_groups } = &self.supplies;
        let implemented: Vec<_> =
            functions.iter().filter_map(|name| Some((name, implementation(name)?))).collect();
        let paragraphs = library::paragraphs(implemented.iter().map(|(_, own)| own.as_str()));
        // A driver may have a built-in function as a macro.
        let define = |name: &str, line: &str| format!("#undef {name}\n{line}\n");
        let mut before = Vec::from_iter(sub_groups.map(SubGroups::settings));
        if self.naming == Naming::Redeclared {
            before.push("#define CLINIC_REDECLARES\n".to_owned());
        }
        let (mut definitions, mut after) = (String::new(), Vec::new());
        for paragraph in paragraphs {
            match library::builtin_macro(paragraph) {
                Some(name) => after.push(define(name, paragraph)),
                None => definitions.extend([paragraph, "\n\n"]),
            }
        }
        for (name, own) in implemented.iter().filter(|(name, own)| *name != own) {
            match self.naming {
                Naming::Direct | Naming::Redeclared if own.starts_with("clinic_") => {
                    before.push(format!("#define {own} {name}\n"))
                }
                _ => after.push(define(name, &format!("#define {name} {own}"))),
            }
        }
        let is_used = |name: &&String| {
            token_texts(&definitions).any(|word| word.trim_start_matches("clinic_") == *name)
        };
        for name in self.given.iter().filter(is_used) {
            before.insert(0, format!("#pragma push_macro(\"{name}\")\n#undef {name}\n"));
            after.insert(0, format!("#pragma pop_macro(\"{name}\")\n"));
        }
        [before.concat(), definitions, after.concat()].concat()
    }
}

/// A condition for `#if` that holds where a compiler lacks the function.
fn is_missing(name: &str) -> String {
    match builtins::capability(name) {
        None => "__OPENCL_C_VERSION__ < 200".to_owned(),
        Some("__builtin_amdgcn_") => "!defined(__AMDGCN__)".to_owned(),
        Some(feature) if feature.starts_with("__opencl_c_") => {
            format!("(__OPENCL_C_VERSION__ != 200 && !defined({feature}))")
        }
        Some(extension) => format!("!defined({extension})"),
    }
}
