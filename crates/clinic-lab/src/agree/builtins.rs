//! Clinic's table of built-in functions against the declarations in Clang's `opencl-c.h`.
//!
//! Each form that either has becomes a call with exactly its types, and an assertion on its result.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::ensure;
use clinic_sema::types::{Signature, TypeKind, Types};
use clinic_sema::{Target, analyse, builtins};
use clinic_syntax::{Interner, Options, Source, Version};

use super::{clinic_errors, workspace};
use crate::tools;

const VENDOR_EXTENSIONS: [&str; 10] = [
    "cl_amd_media_ops",
    "cl_amd_media_ops2",
    "cl_intel_subgroups",
    "cl_intel_subgroups_char",
    "cl_intel_subgroups_long",
    "cl_intel_subgroups_short",
    "cl_arm_integer_dot_product_int8",
    "cl_arm_integer_dot_product_accumulate_int8",
    "cl_arm_integer_dot_product_accumulate_int16",
    "cl_arm_integer_dot_product_accumulate_saturate_int8",
];

const PRELUDE: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";

pub(super) fn compare(version: Version) -> anyhow::Result<()> {
    let mut target = Target::default();
    target.capabilities.extend(VENDOR_EXTENSIONS.map(str::to_owned));
    let standard = format!("-cl-std=CL{version}");
    let options = Options::parse(&standard);
    let clang = || {
        let mut clang = tools::clang();
        // Clang defines the macros of some extensions and features only for SPIR targets.
        let features = [
            "__opencl_c_integer_dot_product_input_4x8bit",
            "__opencl_c_integer_dot_product_input_4x8bit_packed",
        ];
        let names = target
            .capabilities
            .iter()
            .map(String::as_str)
            .filter(|name| version == Version::Cl30 || name.starts_with("cl_"));
        clang
            .args([&standard, "-w", "-Ucl_intel_device_side_avc_motion_estimation"])
            .args(names.chain(features).map(|name| format!("-D{name}=1")));
        clang.args(["-cl-no-stdinc", "-include", "opencl-c.h"]);
        clang
    };

    let mut workspace = workspace();
    let (table, types) = builtins::table(&target, &options, builtins::names());
    let listed = table.iter().filter(|(name, _)| !name.starts_with("__builtin_"));
    let mut calls: BTreeSet<_> = listed
        .map(|&(name, form)| {
            (name.to_owned(), call(name, &types.signatures[form], &types, &workspace.symbols))
        })
        .collect();
    let header = tools::output(clang().args(["-E", "-P", "/dev/null"]))?;
    let declarations: String = header
        .lines()
        .filter(|line| line.contains("overloadable"))
        .flat_map(|line| [line, "\n"])
        .collect();
    let unit = analyse(
        &mut workspace,
        Rc::new(Source::new("opencl-c.h", PRELUDE.to_owned() + &declarations)),
        &options,
        &target,
    );
    for function in unit.tree.functions.iter() {
        if let TypeKind::Function(form) = unit.types.kind(function.ty) {
            let name = &workspace.symbols[function.name.symbol];
            calls.insert((
                name.to_owned(),
                call(name, &unit.types.signatures[form], &unit.types, &workspace.symbols),
            ));
        }
    }
    // Clang 15 declares these writes for the wrong kind of image.
    calls.retain(|(name, call)| {
        !(name.starts_with("intel_sub_group_block_write_ui") && call.starts_with("(read_only"))
    });
    let calls: Vec<_> = calls.into_iter().collect();

    let file = tempfile::Builder::new().suffix(".cl").tempfile()?;
    let numbered: String = calls
        .iter()
        .enumerate()
        .map(|(index, (_, call))| format!("void t{index}{call}\n"))
        .collect();
    std::fs::write(&file, format!("{PRELUDE}#line 1 \"calls\"\n{numbered}"))?;
    let log = clang()
        .args([
            "-fsyntax-only",
            "-ferror-limit=0",
            "-fno-caret-diagnostics",
            "-fshow-overloads=best",
            "-fno-spell-checking",
        ])
        .arg(file.path())
        .output()?
        .stderr;
    let log = String::from_utf8_lossy(&log);
    let errors = log.lines().filter(|line| line.contains(": error: "));
    let rejected: BTreeSet<usize> = errors
        .filter_map(|line| line.strip_prefix("calls:")?.split(':').next()?.parse().ok())
        .collect();
    let own_errors =
        clinic_project::in_parallel(&calls, None, super::workspace, |workspace, (_, call)| {
            clinic_errors(
                workspace,
                Rc::new(Source::new("call", format!("{PRELUDE}void t{call}"))),
                &standard,
                &target,
            )
            .pop()
        });

    let (mut lacking, mut extra) = (BTreeMap::new(), BTreeMap::new());
    for (line, ((name, call), error)) in (1..).zip(calls.iter().zip(own_errors)) {
        match (rejected.contains(&line), error) {
            (false, Some(error)) => {
                lacking.entry(name).or_insert((0, format!("{call}: {error}"))).0 += 1
            }
            (true, None) => *extra.entry(name.as_str()).or_insert(0) += 1,
            _ => {}
        }
    }
    for (name, (count, example)) in &lacking {
        println!("  Clinic lacks {count} forms of {name}, such as {example}");
    }
    let lacks: usize = lacking.values().map(|(count, _)| count).sum();
    let extras: Vec<_> = extra.iter().map(|(name, count)| format!("{name} ({count})")).collect();
    println!(
        "OpenCL C {version}: Clang has {} forms, of which Clinic lacks {lacks}",
        calls.len() - rejected.len()
    );
    println!("  only Clinic has {} forms: {}", extra.values().sum::<usize>(), extras.join(", "));
    ensure!(
        lacks == 0 && rejected.len() < calls.len() / 2,
        "the built-in functions of OpenCL C {version} differ"
    );
    Ok(())
}

/// The parameters and body of a function that calls one form.
fn call(name: &str, form: &Signature, types: &Types, symbols: &Interner) -> String {
    let names: Vec<_> = (0..form.parameters.len()).map(|index| format!("a{index}")).collect();
    let parameters: Vec<_> = form
        .parameters
        .iter()
        .zip(&names)
        .map(|(&ty, name)| types.declaration(ty, name, symbols))
        .collect();
    let result = types.declaration(form.result, "", symbols);
    format!(
        "({}) {{ _Static_assert(__builtin_types_compatible_p(__typeof__({name}({})), {result}), \"\"); }}",
        parameters.join(", "),
        names.join(", ")
    )
}
