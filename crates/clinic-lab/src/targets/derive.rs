//! Derives a target's profile from its compiler's answers. What no build can tell, such as the
//! sizes of a GPU's memories, is kept from the built-in profile.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::process::Command;
use std::rc::Rc;

use clinic_offline::Stage;
use clinic_sema::target::{Exceptions, Quirk, known};
use clinic_sema::{Target, builtins};
use clinic_syntax::options::{STANDARD, STANDARD_FLAGS};
use clinic_syntax::{Options, Source, Version, token_texts};

use super::compiler::{Compiler, Measured};
use super::probes::Probe;
use crate::agree::{clinic_errors, workspace};
use crate::tools;

/// Each with a probe that needs it.
#[rustfmt::skip]
const CAPABILITIES: &[(&str, &str)] = &[
    ("__opencl_c_device_enqueue", "int (^one)(void) = ^{ return 1; }; n[i] = one();"),
    ("__opencl_c_generic_address_space", "int *p = n + i; *p = 1;"),
    ("__opencl_c_pipes", "kernel void other(read_only pipe int p, global int *o) { read_pipe(p, o); } @"),
    ("__opencl_c_program_scope_global_variables", "global int counter = 1; @ n[i] = counter++;"),
    ("__opencl_c_read_write_images", "kernel void other(read_write image2d_t m) { write_imagei(m, (int2)(0), (int4)(1)); } @"),
    ("__opencl_c_work_group_collective_functions", "n[i] = work_group_reduce_add(n[i]);"),
    ("cl_amd_media_ops", "n[i] = amd_bitalign((uint)n[i], 1u, 2u);"),
    ("cl_amd_media_ops2", "n[i] = amd_bfe((uint)n[i], 1u, 2u);"),
    ("cl_intel_subgroups", "n[i] = intel_sub_group_shuffle(n[i], 1);"),
    ("cl_khr_extended_bit_ops", "n[i] = bitfield_insert(n[i], 3, 1u, 2u);"),
    ("cl_khr_fp16", "+cl_khr_fp16 half h = f[i]; f[i] = h * h;"),
    ("cl_khr_fp64", "double d = f[i]; f[i] = d * d;"),
    ("cl_khr_integer_dot_product", "n[i] = dot_acc_sat(as_char4(n[i]), as_char4(n[0]), 1);"),
    ("cl_khr_mipmap_image", "kernel void other(read_only image2d_t m, sampler_t s, global int *o) { *o = read_imagei(m, s, (float2)(0), 1.0f).x; } @"),
    ("cl_khr_mipmap_image_writes", "kernel void other(write_only image2d_t m) { write_imagef(m, (int2)(0), 1, (float4)(1)); } @"),
    ("cl_khr_subgroup_ballot", "n[i] = sub_group_ballot(n[i]).x;"),
    ("cl_khr_subgroup_clustered_reduce", "n[i] = sub_group_clustered_reduce_add(n[i], 4);"),
    ("cl_khr_subgroup_non_uniform_arithmetic", "n[i] = sub_group_non_uniform_reduce_add(n[i]);"),
    ("cl_khr_subgroup_non_uniform_vote", "n[i] = sub_group_elect();"),
    ("cl_khr_subgroup_rotate", "n[i] = sub_group_rotate(n[i], 1);"),
    ("cl_khr_subgroup_shuffle", "n[i] = sub_group_shuffle(n[i], 1);"),
    ("cl_khr_subgroup_shuffle_relative", "f[i] = sub_group_shuffle_down(f[i], 1);"),
    ("cl_khr_subgroups", "n[i] = get_sub_group_size();"),
];

/// Each with a probe whose verdict it changes.
#[rustfmt::skip]
const QUIRKS: &[(Quirk, &str)] = &[
    (Quirk::BuiltinsCanBeHidden, "int max(int a, int b) { return a > b ? a : b; } @ n[i] = max(n[0], n[1]);"),
    (Quirk::C99Inline, "-cl-opt-disable @ inline int twice(int x) { return 2 * x; } @ n[i] = twice(n[i]);"),
    (Quirk::HalfWithoutPragma, "half h = f[i]; f[i] = h * h;"),
    (Quirk::NoGnuKeywords, "typeof(n[0] + 1) a = 1; n[i] = a;"),
    (Quirk::NoRecursion, "int fib(int x) { return x < 2 ? x : fib(x - 1) + fib(x - 2); } @ n[i] = fib(n[i]);"),
    (Quirk::NoWideIntegers, "unsigned long long w = 1ULL << n[i]; n[i] = w;"),
    (Quirk::PrivateArrayParameters, "-cl-std=CL2.0 @ void set(int p[4]) { p[0] = 1; } @ set(n);"),
];

/// How vendors' options begin, each with an example.
const OPTIONS: [(&str, &str); 3] = [
    ("-O", "-O2"),
    ("-cl-intel-", "-cl-intel-greater-than-4GB-buffer-required"),
    ("-fno-bin-", "-fno-bin-llvmir"),
];

/// How the names of the macros begin that tell compilers and processors apart.
const DISTINCTIVE: &str = "__clang_m __clang_p __clang_v __VERSION__ __GNUC __SPIR __AMD __x86 __amd64 __linux __unix \
    __OPENCL_VERSION__ __opencl_c_int64 FP_FAST_ CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE DBL_ HUGE_VAL __cl_clang_ cl_clang_ __OPTIMIZE__";

const UNLISTED: &str = "__AMD__ __OPENCL_VERSION__ FP_FAST_FMA FP_FAST_FMAF FP_FAST_FMA_HALF CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE";

pub(super) fn profile(measured: Measured, compiler: &Compiler) -> anyhow::Result<String> {
    let (mut target, device) = (measured.target()?.clone(), measured.device()?);
    let origin = match &device {
        Some(device) => format!("{}, driver {}", device.platform, device.driver),
        None => measured.offline_compiler(),
    };
    let mut names = candidates()?;
    if let Some(own) = device.map(|device| device.target()) {
        names.extend(own.capabilities);
        (target.standards, target.address_bits) = (own.standards, own.address_bits);
    }
    let mut macros = BTreeMap::new();
    for version in [Version::Cl12, Version::Cl20, Version::Cl30, Version::Cl31] {
        let defined = definitions(compiler, &names, version)?;
        macros.extend((!defined.is_empty()).then_some((version, defined)));
    }
    let is_capability = |name: &String| {
        ["cl_", "__opencl_c_"].iter().any(|it| name.starts_with(it))
            && !name.starts_with("cl_clang")
    };
    let (&latest, of_latest) = macros
        .last_key_value()
        .ok_or_else(|| anyhow::anyhow!("the compiler has printed no macro"))?;
    // A device lists it, and it has no macro.
    let queries = Vec::from_iter(
        target.capabilities.iter().filter(|it| it.ends_with("_attribute_query")).cloned(),
    );
    target.capabilities = macros
        .values()
        .flat_map(BTreeMap::keys)
        .filter(|it| it.starts_with("cl_") && is_capability(it))
        .cloned()
        .collect();
    target.capabilities.extend(
        of_latest.keys().filter(|it| latest >= Version::Cl30 && is_capability(it)).cloned(),
    );
    target.capabilities.extend(queries);
    (target.macros, target.operators) =
        ([("__clang__".to_owned(), Some("1".to_owned()))].into(), BTreeMap::new());
    target.compiler.versions.clear();

    let assumed = predefined(&target, latest);
    for (name, value) in of_latest.iter().filter(|(name, _)| !is_capability(name)) {
        match name.strip_prefix("has:") {
            Some(builtin) => _ = target.operators.insert(format!("__has_builtin({builtin})"), 1),
            None if assumed.contains(name) && name != "__OPENCL_VERSION__" => {}
            None => _ = target.macros.insert(name.clone(), Some(value.clone())),
        }
    }
    for (&version, defined) in &macros {
        let assumed = predefined(&target, version);
        let exceptions = target.compiler.versions.entry(version.to_string()).or_default();
        exceptions.lacks = assumed
            .iter()
            .filter(|it| is_capability(it) && !defined.contains_key(*it))
            .cloned()
            .collect();
        exceptions.adds = defined
            .keys()
            .filter(|it| is_capability(it) && !assumed.contains(*it))
            .cloned()
            .collect();
        let kept = target.compiler.broken.clone();
        for (name, line) in
            CAPABILITIES.iter().filter(|(name, _)| !kept.iter().any(|it| it == name))
        {
            let probe = Probe { options: format!("{STANDARD}{version}"), ..Probe::read(line) };
            reconcile(&mut target, compiler, &probe, |target, builds| {
                let exceptions = target.compiler.versions.entry(version.to_string()).or_default();
                let list =
                    if builds { &mut exceptions.unadvertised } else { &mut exceptions.broken };
                list.insert((*name).to_owned());
            })?;
        }
    }
    target.compiler.versions.retain(|_, exceptions| *exceptions != Exceptions::default());
    for &(quirk, line) in QUIRKS {
        reconcile(&mut target, compiler, &Probe::read(line), |target, _| {
            match target.has(quirk) {
                true => target.compiler.quirks.retain(|&other| other != quirk),
                false => target.compiler.quirks.push(quirk),
            }
        })?;
    }
    let takes = |options: &str| {
        anyhow::Ok(compiler.build(&Probe::read("").source, options, Stage::Executable)?.has_built)
    };
    target.compiler.refused_options.clear();
    for (option, example) in STANDARD_FLAGS.iter().map(|&flag| (flag, flag)).chain([("-U", "-U N")])
    {
        target.compiler.refused_options.extend((!takes(example)?).then(|| option.to_owned()));
    }
    for (start, example) in OPTIONS {
        target.compiler.options.retain(|other| other != start);
        target.compiler.options.extend(takes(example)?.then(|| start.to_owned()));
    }
    target.compiler.options.sort();
    let command = format!("scripts/lab target {} derive", measured.name());
    Ok(format!("# Measured with {origin}, by `{command}`.\n{}", target.to_profile()))
}

/// Applies `change` to the target if Clinic's verdict on the probe matches the compiler's only with
/// it. `change` is told whether the probe builds.
fn reconcile(
    target: &mut Target,
    compiler: &Compiler,
    probe: &Probe,
    change: impl FnOnce(&mut Target, bool),
) -> anyhow::Result<()> {
    let builds = compiler.build(&probe.source, &probe.options, Stage::Executable)?.has_built;
    let is_right = |target: &Target| {
        let source = Rc::new(Source::new("probe.cl", &probe.source));
        clinic_errors(&mut workspace(), source, &probe.options, target).is_empty() == builds
    };
    let mut changed = target.clone();
    change(&mut changed, builds);
    if !is_right(target) && is_right(&changed) {
        *target = changed;
    }
    Ok(())
}

/// The names that are worth asking about: those in Clang's headers and its own macros, and in Clinic's targets.
fn candidates() -> anyhow::Result<BTreeSet<String>> {
    let folder = tools::output(Command::new("clang-15").arg("-print-resource-dir"))?;
    let mut text = UNLISTED.to_owned();
    for header in ["opencl-c.h", "opencl-c-base.h"] {
        text += &std::fs::read_to_string(format!("{}/include/{header}", folder.trim()))?;
    }
    for triple in ["amdgcn-amd-amdhsa", "spir64", "spirv64", "x86_64-linux-gnu"] {
        text += &tools::output(tools::clang().args([
            "-cl-no-stdinc",
            "-nogpulib",
            "-dM",
            "-E",
            "/dev/null",
            "-target",
            triple,
        ]))?;
    }
    let starts = || {
        DISTINCTIVE.split(' ').chain(["cl_khr_", "cl_intel_", "cl_amd_", "cl_ext_", "__opencl_c_"])
    };
    let words = token_texts(&text).filter(|word| starts().any(|start| word.starts_with(start)));
    let language = Target::default();
    let own = known().iter().chain([&language]).flat_map(|target| &target.capabilities);
    Ok(words.map(str::to_owned).chain(own.cloned()).collect())
}

/// The macros among `names` with their values, and as `has:NAME` the intrinsics that Clinic knows.
/// Empty if the compiler refuses the version.
fn definitions(
    compiler: &Compiler,
    names: &BTreeSet<String>,
    version: Version,
) -> anyhow::Result<BTreeMap<String, String>> {
    let mut source = "#define TEXT(text...) #text\n#define VALUE(name) TEXT(name)\n".to_owned();
    for name in names {
        writeln!(
            source,
            "#ifdef {name}\n#pragma message(\"<{name}=\" VALUE({name}) \">\")\n#endif"
        )?;
    }
    for name in
        builtins::names().filter(|name| name.starts_with("__builtin_") && !name.contains("amdgcn"))
    {
        writeln!(source, "#if __has_builtin({name})\n#pragma message(\"<has:{name}=1>\")\n#endif")?;
    }
    // Some drivers keep the log only of a build that fails.
    let log = compiler
        .build(&(source + "#error\n"), &format!("{STANDARD}{version}"), Stage::Executable)?
        .log;
    let messages = log.lines().filter(|line| !line.contains("#pragma message"));
    let definition = |line: &str| {
        let (name, value) = line.split_once(": <")?.1.rsplit_once('>')?.0.split_once('=')?;
        // Drops the repository's URL from a compiler's version string.
        let value = value
            .split_once(" (http")
            .map_or(value.to_owned(), |(version, _)| format!("{version}\""));
        Some((name.to_owned(), value.replace("__builtin_huge_val()", "1.0 / 0.0")))
    };
    Ok(messages.filter_map(definition).collect())
}

/// The names of the macros that Clinic gives `target`.
fn predefined(target: &Target, version: Version) -> BTreeSet<String> {
    let (mut workspace, options) = (workspace(), Options::parse(&format!("{STANDARD}{version}")));
    let read = clinic_sema::preprocess(
        &mut workspace,
        Rc::new(Source::new("empty.cl", "")),
        &options,
        target,
    );
    read.macro_names.iter().map(|&name| workspace.symbols[name].to_owned()).collect()
}
