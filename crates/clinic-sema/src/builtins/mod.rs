//! The built-in functions, as tables of signatures and of effects. A name's forms are worked
//! out when a program first calls it.

mod arithmetic;
mod decode;
mod effect;
mod effects;
mod family;
mod finiteness;
mod groups;
mod images;
mod memory;
mod vendors;

use std::sync::LazyLock;

use clinic_syntax::{Options, Version};
use rustc_hash::FxHashMap;

pub use self::decode::{Rounding, rounding};
pub use self::effect::{
    Agreement, Atomic, AtomicOperation, Collective, CollectiveOperation, Effect, Formula, Query,
    Scope, Shuffle, Transfer,
};
pub use self::effects::effect;
use self::family::Family;
pub(crate) use self::family::Gate;
pub use self::finiteness::{Finiteness, finiteness};
use crate::dialect::{BLOCKS, Dialect, GENERIC, PIPES};
use crate::types::{Access, Qualifiers, Signature, Space, Type, Types};
use crate::{Id, Target};

pub(crate) struct Builtin {
    pub(crate) forms: Forms,
    /// Why the program may not call it. Its calls are checked all the same.
    pub(crate) obstacle: Option<Gate>,
}

pub(crate) enum Forms {
    Overloads(Vec<Id<Signature>>),
    Special(Special),
}

/// Functions that no list of signatures describes.
#[derive(Clone, Copy)]
pub(crate) enum Special {
    Reinterpret(Type),
    ToSpace(Space),
    /// `read_pipe` or `write_pipe`.
    Transfer(Access),
    Reserve(Access),
    Commit(Access),
    PipeQuery,
    Enqueue,
    /// A question about a block, with or without a range before it.
    BlockQuery {
        takes_range: bool,
    },
}

#[rustfmt::skip]
const SPECIALS: &[(&str, &str, Special)] = &[
    ("to_global", GENERIC, Special::ToSpace(Space::Global)),
    ("to_local", GENERIC, Special::ToSpace(Space::Local)),
    ("to_private", GENERIC, Special::ToSpace(Space::Private)),
    ("read_pipe", PIPES, Special::Transfer(Access::Read)),
    ("write_pipe", PIPES, Special::Transfer(Access::Write)),
    ("reserve_read_pipe sub_group_reserve_read_pipe work_group_reserve_read_pipe", PIPES, Special::Reserve(Access::Read)),
    ("reserve_write_pipe sub_group_reserve_write_pipe work_group_reserve_write_pipe", PIPES, Special::Reserve(Access::Write)),
    ("commit_read_pipe sub_group_commit_read_pipe work_group_commit_read_pipe", PIPES, Special::Commit(Access::Read)),
    ("commit_write_pipe sub_group_commit_write_pipe work_group_commit_write_pipe", PIPES, Special::Commit(Access::Write)),
    ("get_pipe_max_packets get_pipe_num_packets", PIPES, Special::PipeQuery),
    ("enqueue_kernel", BLOCKS, Special::Enqueue),
    ("get_kernel_preferred_work_group_size_multiple get_kernel_work_group_size", BLOCKS, Special::BlockQuery { takes_range: false }),
    ("get_kernel_max_sub_group_size_for_ndrange get_kernel_sub_group_count_for_ndrange", BLOCKS, Special::BlockQuery { takes_range: true }),
];

static FAMILIES: LazyLock<FxHashMap<&str, Vec<&Family>>> = LazyLock::new(|| {
    let tables = [arithmetic::FAMILIES, groups::FAMILIES, memory::FAMILIES].into_iter();
    let mut index = FxHashMap::<_, Vec<_>>::default();
    for family in tables.chain(images::FAMILIES.iter().chain(vendors::FAMILIES).copied()).flatten()
    {
        for name in family.names.split(' ') {
            index.entry(name).or_default().push(family);
        }
    }
    index
});

static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let specials = SPECIALS.iter().flat_map(|(names, ..)| names.split(' '));
    let listed = FAMILIES.keys().copied().chain(specials).chain(["printf"]);
    let mut names: Vec<_> = listed.map(str::to_owned).chain(decode::names()).collect();
    names.sort();
    names
});

pub(crate) fn find(name: &str, dialect: &Dialect, types: &mut Types) -> Option<Builtin> {
    let gated = |forms, gate: Gate| Some(Builtin { forms, obstacle: gate.obstacle(dialect) });
    if let Some(families) = FAMILIES.get(name) {
        let any_open = families.iter().any(|family| family.gate.is_open(dialect));
        let obstacle = match any_open {
            true => {
                families.iter().map(|family| family.gate).find(|&it| is_only_claimed(it, dialect))
            }
            false => families[0].gate.obstacle(dialect),
        };
        let has_all = obstacle.is_some() || dialect.target.supplied.contains(name);
        let mut signatures = Vec::new();
        for family in families.iter().filter(|family| has_all || family.gate.is_open(dialect)) {
            family.expand(dialect, types, &mut signatures);
        }
        return (!signatures.is_empty())
            .then(|| Builtin { forms: overloads(signatures, types), obstacle });
    }
    if name == "printf" {
        let format = types.pointer(Type::CHAR.with(Qualifiers::CONST).with(Space::Constant));
        let signature =
            Signature { result: Type::INT, parameters: vec![format], is_variadic: true };
        return gated(overloads(vec![signature], types), Gate::Since(Version::Cl12));
    }
    if let Some(&(_, feature, special)) =
        SPECIALS.iter().find(|(names, ..)| names.split(' ').any(|listed| listed == name))
    {
        return gated(Forms::Special(special), Gate::Has(feature));
    }
    let reinterpretation =
        decode::reinterpretation(name, dialect).map(|to| Forms::Special(Special::Reinterpret(to)));
    let forms = reinterpretation
        .or_else(|| Some(overloads(decode::signatures(name, dialect, types)?, types)))?;
    Some(Builtin { forms, obstacle: None })
}

/// Whether `gate` is that of the sub-group reductions and scans of 8- and 16-bit types, and only
/// emulation advertises them. The device's own function would accept such a call too, but promote
/// its value.
fn is_only_claimed(gate: Gate, dialect: &Dialect) -> bool {
    matches!(gate, Gate::Has(groups::EXTENDED))
        && !gate.is_open(dialect)
        && dialect.target.macros.get(groups::EXTENDED).is_some_and(Option::is_some)
}

/// The forms that extensions which the dialect lacks would add to a function, where Clinic can supply
/// those. Each comes with its extension.
pub(crate) fn lacking_forms(
    name: &str,
    dialect: &Dialect,
    types: &mut Types,
) -> Vec<(Gate, Id<Signature>)> {
    let families = FAMILIES.get(name).filter(|_| name == "dot" || name.contains("sub_group"));
    // A `half` that the dialect lacks is reported on its own.
    let (dialect, mut forms) = (&dialect.with_half(), Vec::new());
    for family in families.into_iter().flatten() {
        let Some(obstacle) = family.gate.obstacle(dialect) else { continue };
        let mut signatures = Vec::new();
        family.expand(dialect, types, &mut signatures);
        forms.extend(signatures.into_iter().map(|it| (obstacle, types.signature(it))));
    }
    forms
}

fn overloads(signatures: Vec<Signature>, types: &mut Types) -> Forms {
    Forms::Overloads(signatures.into_iter().map(|signature| types.signature(signature)).collect())
}

/// The names of all built-in functions, in alphabetical order.
pub fn names() -> impl Iterator<Item = &'static str> {
    NAMES.iter().map(String::as_str)
}

/// Whether some version or extension of OpenCL C has a function of this name in its tables.
pub fn is_listed(name: &str) -> bool {
    FAMILIES.contains_key(name)
}

/// Whether OpenCL C 1.2 has a function of this name without any extension.
pub fn is_core(name: &str) -> bool {
    is_core_in(Version::Cl12, name)
}

/// The same for another version, or for 1.2 if that is later.
pub fn is_core_in(version: Version, name: &str) -> bool {
    let version = version.max(Version::Cl12);
    let is_there = |family: &&Family| matches!(family.gate, Gate::Since(first) if first <= version);
    match FAMILIES.get(name) {
        Some(families) => families.iter().any(is_there),
        None => decode::may_read(name) && in_the_language(name).0.is_some(),
    }
}

/// The function as the default target has it, and the types that its forms use.
fn in_the_language(name: &str) -> (Option<Builtin>, Types) {
    let (target, options) = (Target::default(), Options::default());
    let mut types = Types::new(target.address_bits);
    (find(name, &Dialect::new(&target, &options), &mut types), types)
}

/// The extension or feature that gives a device the function, if it takes one.
pub fn capability(name: &str) -> Option<&'static str> {
    FAMILIES.get(name)?[0].gate.capability()
}

/// Whether a built-in function takes exactly these scalars and vectors.
pub fn has_form(name: &str, parameters: &[Type]) -> bool {
    match in_the_language(name) {
        (Some(Builtin { forms: Forms::Special(Special::Reinterpret(_)), .. }), _) => true,
        (Some(Builtin { forms: Forms::Overloads(forms), .. }), types)
            if parameters.iter().all(|parameter| parameter.is_built_in()) =>
        {
            forms.into_iter().any(|form| types.signatures[form].parameters == parameters)
        }
        _ => false,
    }
}

/// Each form of each `wanted` function that a program may call, and the types that those use.
pub fn table(
    target: &Target,
    options: &Options,
    wanted: impl IntoIterator<Item = &'static str>,
) -> (Vec<(&'static str, Id<Signature>)>, Types) {
    let dialect = Dialect::new(target, options);
    let mut types = Types::new(target.address_bits);
    let mut table = Vec::new();
    for name in wanted {
        if let Some(Builtin { forms: Forms::Overloads(forms), obstacle: None }) =
            find(name, &dialect, &mut types)
        {
            table.extend(forms.into_iter().map(|form| (name, form)));
        }
    }
    (table, types)
}

/// Those of the `wanted` functions that a program may call.
pub fn available(
    target: &Target,
    options: &Options,
    wanted: impl IntoIterator<Item = &'static str>,
) -> Vec<&'static str> {
    let dialect = Dialect::new(target, options);
    let mut types = Types::new(target.address_bits);
    wanted
        .into_iter()
        .filter(|name| {
            find(name, &dialect, &mut types).is_some_and(|builtin| builtin.obstacle.is_none())
        })
        .collect()
}
