//! ROCm's compiler, in the steps and with the options of ROCm's OpenCL runtime.

mod comgr;

use std::ffi::CStr;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clinic_os::worker::{Deadline, Loss, Mode, Parent, Worker};
use clinic_syntax::options::{MacroOption, STANDARD_FLAGS};
use clinic_syntax::{Options, Version};

use self::comgr::{Action, Comgr, Language};
use crate::{Kernel, Request, Stage, Verdict, own_prefix};

/// The worker's role, which must lead to [`serve`].
pub const ROLE: &str = "comgr";

/// Those that the runtime lists for a Radeon, and so passes to the compiler.
const EXTENSIONS: &str = "cl_amd_assembly_program cl_amd_copy_buffer_p2p cl_amd_device_attribute_query \
    cl_amd_media_ops cl_amd_media_ops2 cl_khr_3d_image_writes cl_khr_byte_addressable_store \
    cl_khr_depth_images cl_khr_fp16 cl_khr_fp64 cl_khr_gl_sharing cl_khr_global_int32_base_atomics \
    cl_khr_global_int32_extended_atomics cl_khr_image2d_from_buffer cl_khr_int64_base_atomics \
    cl_khr_int64_extended_atomics cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics \
    cl_khr_subgroups";

/// The prefixes of the options that the runtime consumes and does not pass to the compiler.
const OF_THE_RUNTIME: [&str; 9] = [
    "-Wb,",
    "-Wf,",
    "-fbin-",
    "-fno-bin-",
    "-frontend",
    "-legacy",
    "-save-temps",
    "-sc-",
    "-cl-std=",
];

pub(crate) fn compile(request: &Request) -> anyhow::Result<Verdict> {
    let mut worker = Worker::start(Worker::command(ROLE)?, Mode::Background)?;
    match worker.ask::<Result<Verdict, String>>(request, Deadline::NEVER) {
        Ok(reply) => reply.map_err(|reason| anyhow!(reason)),
        Err(Loss::Ended { log, .. }) => {
            Ok(Verdict::refusal(format!("error: the compiler crashed\n{log}\n")))
        }
        Err(Loss::Broken(error)) => Err(error).context("cannot hear from ROCm's compiler"),
        Err(Loss::TimedOut) => bail!("ROCm's compiler has not answered"),
    }
}

pub fn serve(parent: &Parent) -> io::Result<()> {
    while let Some(request) = parent.request()? {
        parent.reply(&compile_here(&request).map_err(|error| format!("{error:#}")))?;
    }
    Ok(())
}

fn compile_here(request: &Request) -> anyhow::Result<Verdict> {
    let comgr = Comgr::open(&folders()).map_err(not_installed)?;
    let processor = &request.processor;
    let isa = comgr
        .isa(processor)
        .with_context(|| format!("ROCm's compiler knows no GPU `{processor}`"))?;
    let options = Options::parse(&request.options);
    let flags = match flags(&options) {
        Ok(flags) => flags,
        Err(option) => {
            return Ok(Verdict::refusal(format!(
                "error: ROCm's runtime refuses the option `{option}`\n"
            )));
        }
    };
    // conda rewrites the paths inside its build's precompiled header, which damages it.
    let is_condas = comgr
        .file()
        .is_some_and(|it| it.ancestors().nth(2).is_some_and(|it| it.join("conda-meta").is_dir()));
    let header = plain_header(&comgr).filter(|_| is_condas);
    let verdict = build(&comgr, &isa, &options, &flags, header.as_deref(), request)?;
    ensure!(
        !verdict.log.contains("malformed or corrupted AST file"),
        "the precompiled header of this libamd_comgr is damaged, and there is no opencl-c.h to use instead. \
         Install Clang, such as conda-forge's clang-19 in the same prefix"
    );
    Ok(verdict)
}

/// With a `header`, that declares the built-in functions in place of the precompiled one.
fn build(
    comgr: &Comgr,
    isa: &CStr,
    options: &Options,
    flags: &[String],
    header: Option<&Path>,
    request: &Request,
) -> anyhow::Result<Verdict> {
    let language =
        if options.version == Version::Cl20 { Language::OpenCl20 } else { Language::OpenCl12 };
    let level = Vec::from_iter(flags.iter().rfind(|flag| flag.starts_with("-O")).cloned());
    let inclusion =
        header.into_iter().flat_map(|header| ["-include".to_owned(), header.display().to_string()]);
    let flags = Vec::from_iter(inclusion.chain(flags.iter().cloned()));
    let steps = [
        (Action::AddHeaders, &[][..]),
        (Action::Compile, &flags),
        (Action::LinkBitcode, &[]),
        (Action::Generate, &level),
        (Action::LinkExecutable, &[]),
    ];
    let (mut data, mut log) = (comgr.source(&request.source)?, String::new());
    for (action, flags) in steps.into_iter().skip(usize::from(header.is_some())) {
        let has_succeeded;
        (data, has_succeeded) = comgr.run(action, isa, language, flags, data)?;
        log += &comgr.log(data)?;
        if !has_succeeded {
            return Ok(Verdict::refusal(log));
        } else if (action, request.stage) == (Action::Compile, Stage::FrontEnd) {
            return Ok(Verdict { kernels: Some(Vec::new()), log });
        }
    }
    let describe = |kernel| {
        let number =
            |key| comgr.field(kernel, key).and_then(|it| it.parse().ok()).unwrap_or_default();
        Kernel {
            name: comgr.field(kernel, c".name").unwrap_or_default(),
            lanes: number(c".wavefront_size"),
            registers: number(c".vgpr_count"),
            scalar_registers: Some(number(c".sgpr_count")),
            spills: number(c".vgpr_spill_count") + number(c".sgpr_spill_count"),
            private_memory: number(c".private_segment_fixed_size"),
            local_memory: number(c".group_segment_fixed_size"),
        }
    };
    Ok(Verdict { kernels: Some(comgr.kernels(data)?.into_iter().map(describe).collect()), log })
}

/// The compiler's arguments, or the option that the runtime refuses.
fn flags(options: &Options) -> Result<Vec<String>, String> {
    let extensions = Vec::from_iter(EXTENSIONS.split(' ').map(|name| format!("+{name}"))).join(",");
    let is_unoptimised = options.flags.iter().any(|flag| flag.text == "-cl-opt-disable");
    let level = if is_unoptimised { "-O0" } else { "-O3" };
    let own = [
        level,
        "-D__OPENCL_VERSION__=200",
        "-D__IMAGE_SUPPORT__=1",
        "-Xclang",
        &format!("-cl-ext={extensions}"),
    ];
    let mut flags = Vec::from(own.map(str::to_owned));
    if let Some(flag) = options.unfinished {
        return Err(flag.to_owned());
    }
    for flag in &options.flags {
        let text = flag.text.as_str();
        match flag.standard() {
            Some(name) if options.version > Version::Cl20 || !options.names_version => {
                return Err(format!("-cl-std={name}"));
            }
            _ if OF_THE_RUNTIME.iter().any(|start| text.starts_with(start)) => {}
            _ if matches!(text, "-O4" | "-O5") => {}
            _ if matches!(text, "-O0" | "-O1" | "-O2" | "-O3") => flags.push(text.to_owned()),
            _ if STANDARD_FLAGS.contains(&text) && text != "-cl-no-subgroup-ifp" => {
                flags.push(text.to_owned())
            }
            _ => return Err(text.to_owned()),
        }
    }
    for option in &options.macros {
        match option {
            MacroOption::Define(definition) => flags.push(format!("-D{}", definition.text)),
            MacroOption::Undefine(name) => return Err(format!("-U {}", name.text)),
        }
    }
    for (flag, paths) in [("-I", &options.include_folders), ("-include", &options.forced_includes)]
    {
        flags.extend(paths.iter().flat_map(|option| [flag.to_owned(), option.path.text.clone()]));
    }
    Ok(flags)
}

/// Where to look for the library. The empty one leaves the search to the dynamic linker.
fn folders() -> Vec<PathBuf> {
    let named =
        ["ROCM_PATH", "CONDA_PREFIX"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    let prefixes = named.chain(own_prefix("amd")).chain(["/opt/rocm".into()]);
    prefixes.map(|prefix| prefix.join("lib")).chain([PathBuf::new()]).collect()
}

/// That of the Clang beside the library, or else of the system's latest.
fn plain_header(comgr: &Comgr) -> Option<PathBuf> {
    let beside = comgr.file().map(|library| library.with_file_name("clang"));
    beside.into_iter().chain(["/usr/lib/clang".into()]).find_map(|releases| {
        let headers = releases
            .read_dir()
            .ok()?
            .flatten()
            .map(|release| release.path().join("include/opencl-c.h"));
        headers.filter(|header| header.is_file()).max()
    })
}

fn not_installed(cause: Option<String>) -> anyhow::Error {
    let prefix = own_prefix("amd").unwrap_or_else(|| "FOLDER".into());
    anyhow!(
        "{}. Install ROCm, and set ROCM_PATH unless it is in /opt/rocm. Or take the compiler alone from \
         conda-forge:\n  micromamba create --prefix {} --channel conda-forge rocm-comgr rocm-device-libs clang-19",
        cause.map_or("ROCm's compiler, libamd_comgr, is not installed".to_owned(), |cause| {
            format!("ROCm's compiler cannot be loaded: {cause}")
        }),
        prefix.display()
    )
}
