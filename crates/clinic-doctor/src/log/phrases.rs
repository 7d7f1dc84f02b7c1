//! How drivers' compilers word the faults that Clinic has rules for.

use clinic_sema::builtins;

use super::{CHECK, REPAIR};

pub(super) struct Phrase {
    /// In lower case. `|` separates alternatives, and `*` the substrings that must all occur in a line.
    pub(super) words: &'static str,
    pub(super) code: &'static str,
    pub(super) meaning: &'static str,
    pub(super) help: &'static str,
}

const RUN: &str = "start the program as `clinic run -- PROGRAM`, which repairs this";

const fn phrase(
    words: &'static str,
    code: &'static str,
    meaning: &'static str,
    help: &'static str,
) -> Phrase {
    Phrase { words, code, meaning, help }
}

/// The first that fits counts.
#[rustfmt::skip]
pub(super) const PHRASES: &[Phrase] = &[
    phrase("cl_amd_media_ops", "amd-media-ops", "the program asks for AMD's media operations, which this device lacks", REPAIR),
    phrase("changes address space|different address space|non-overlapping address space|address space mismatch|cannot pass pointer*address space", "missing-address-space", "a pointer lacks an address space, which only some compilers allow", REPAIR),
    phrase("pointer arguments to kernel functions", "kernel-signature", "a kernel takes a pointer that has no address space", CHECK),
    phrase("program scope variable must|global variable must*address space|must reside in*address space", "program-scope", "a variable at program scope is not `__constant`", REPAIR),
    phrase("local address space can only be|cannot be declared in local address space|local*outermost scope", "misplaced-local", "a `__local` variable is declared in a helper or a nested block", REPAIR),
    phrase("access qualifier can only", "access-qualifier", "a buffer has an access qualifier, which only an image may have", REPAIR),
    phrase("cl_khr_fp64|double precision constant", "needs-fp64", "the program uses `double`, and the device has no double precision", "use `float`, or another device; `clinic devices` lists them"),
    phrase("cl_khr_fp16|type*half*not allowed", "needs-fp16", "the program computes with `half`, which this device can only store", REPAIR),
    phrase("call to*is ambiguous|more than one instance of overloaded", "ambiguous-call", "the arguments of a built-in function have different types, so no form fits best", REPAIR),
    phrase("greater rank than the type of the vector*'double'", "double-literal", "a `double` literal meets a vector of `float`", REPAIR),
    phrase("conversions between vector types|cannot convert between vector|can't convert between vector|conversion between ext-vector|greater rank than the type of the vector", "mixed-vectors", "a vector meets a value of another type without a conversion", REPAIR),
    phrase("incompatible pointer type|distinct pointer types|pointers to integer types with different sign|discards qualifiers", "incompatible-pointer", "a pointer is given another type without a cast", REPAIR),
    phrase("stdint.h|math.h|stdio.h|stdlib.h|string.h", "c-header", "the kernel includes a header of the C library, which OpenCL C lacks", REPAIR),
    phrase("file not found|cannot open source file", "missing-include", "the compiler does not find a header", "start the program in the folder that it expects; `clinic run -- PROGRAM` repairs a path with a space"),
    phrase("error in processing command line|invalid build option|unknown argument|unrecognized*option", "foreign-option", "the driver does not know a build option, which may be another vendor's, or the rest of a path with a space", RUN),
    phrase("storage class specifier", "storage-class", "a storage class, such as `static`, is one that this version of OpenCL C lacks", RUN),
    phrase("requires*opencl*2.0", "standard-too-low", "the source needs a later version of OpenCL C than it is built as", RUN),
    phrase("constraint*in asm|invalid instruction mnemonic|parsing error*near", "foreign-assembly", "the kernel holds assembly for another vendor's processor", "it needs a version in plain OpenCL C; look for a setting of the program that turns assembly off"),
    phrase("too much shared data|too much*constant data|local memory limit exceeded|local memory*exceeds", "memory-limit", "a kernel needs more local or constant memory than the device has", "make its tiles or work-groups smaller; `clinic check --target` gives the sizes"),
    phrase("non-ascii characters|unexpected character|source file is not valid utf-8", "stray-character", "the source holds a character that is no part of OpenCL C, often from a web page", CHECK),
    phrase("unknown opencl extension|unsupported opencl extension|opencl extension*unknown or does not require", "unknown-extension", "the program asks for an extension that this device lacks", CHECK),
];

const BEFORE_UNKNOWN_NAMES: [&str; 9] = [
    "implicit declaration of function",
    "undeclared function",
    "undeclared identifier",
    "unknown type name",
    "Unresolved extern function",
    "Cannot find symbol",
    "undefined symbol",
    "undefined reference to",
    "undefined hidden symbol",
];

/// The name that a message says the compiler does not know.
pub(super) fn unknown_name(message: &str) -> Option<&str> {
    let rest = BEFORE_UNKNOWN_NAMES.iter().find_map(|before| Some(message.split_once(before)?.1));
    let is_of_edg =
        message.contains("\" is undefined") || message.contains("\" declared implicitly");
    let rest = rest.or_else(|| message.rsplit('"').nth(1).filter(|_| is_of_edg))?;
    rest.split(|character: char| !character.is_alphanumeric() && character != '_')
        .find(|word| !word.is_empty())
}

/// The code, message and help for a name that the compiler does not know.
pub(super) fn about_name(name: &str) -> (&'static str, String, &'static str) {
    let of_c = name.strip_suffix('f').filter(|base| builtins::is_core(base));
    let (code, what) = match builtins::capability(name) {
        Some(extension) if extension.starts_with("cl_amd_media_ops") => (
            "amd-media-ops",
            "is one of AMD's media operations, which this device lacks".to_owned(),
        ),
        _ if name.contains("sub_group") => {
            ("sub-group-function", "needs sub-groups, which this device lacks".to_owned())
        }
        _ if name.starts_with("work_group_") => (
            "work-group-function",
            "is a function of OpenCL C 2.0, which this build lacks".to_owned(),
        ),
        _ if name.starts_with("arm_dot")
            || name.starts_with("__builtin_amdgcn_")
            || name == "popcnt" =>
        {
            ("vendor-builtin", "is another vendor's function".to_owned())
        }
        _ if let Some(base) = of_c => {
            ("c-math-name", format!("is C's name for what OpenCL C calls `{base}`"))
        }
        _ if name == "NULL" => ("null-macro", "is not defined before OpenCL C 2.0".to_owned()),
        _ if name.trim_start_matches('u').starts_with("int") && name.ends_with("_t") => {
            ("c-name", "belongs to the C library, which OpenCL C lacks".to_owned())
        }
        Some(capability) => {
            return (
                "unavailable",
                format!("`{name}` needs {capability}, which this device or build lacks"),
                CHECK,
            );
        }
        None => {
            return (
                "undeclared",
                format!("the compiler finds no declaration or definition of `{name}`"),
                CHECK,
            );
        }
    };
    (code, format!("`{name}` {what}"), REPAIR)
}
