//! Intel's `ocloc`, and the description of each kernel in the zebin file that it writes.

use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, bail};
use clinic_os::folders;
use clinic_os::library::SEARCH_PATH;
use object::{Object, ObjectSection, ObjectSymbol};
use yaml_rust2::{Yaml, YamlLoader};

use crate::{Kernel, Request, Stage, Verdict, own_prefix};

const NOT_INSTALLED: &str = "Intel's compiler `ocloc` is not installed. On Debian and Ubuntu it is in the \
    package intel-opencl-icd, and on Fedora in intel-ocloc";

pub(crate) fn compile(request: &Request) -> anyhow::Result<Verdict> {
    let scratch =
        folders::temporary_in(&std::env::temp_dir()).context("cannot make a temporary folder")?;
    let source = scratch.path().join("source.cl");
    // It refuses an empty file.
    std::fs::write(&source, format!("{}\n", request.source))?;
    let mut ocloc = command();
    ocloc.args(["compile", "-device", &request.processor, "-options", &request.options]);
    ocloc.arg("-file").arg(&source).arg("-out_dir").arg(scratch.path());
    ocloc.args(["-output", "program", "-output_no_suffix"]).args(match request.stage {
        Stage::FrontEnd => &["-spv_only"][..],
        Stage::Executable => &["--format", "zebin"],
    });
    let output = match ocloc.stdin(Stdio::null()).output() {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!(NOT_INSTALLED),
        output => output.context("cannot run ocloc")?,
    };
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let log: String =
        log.split_inclusive('\n').filter(|it| !it.starts_with("Command was:")).collect();
    match output.status.code() {
        Some(0) if request.stage == Stage::FrontEnd => {
            Ok(Verdict { kernels: Some(Vec::new()), log })
        }
        Some(0) => {
            read_executable(scratch.path(), log).context("cannot read what ocloc has written")
        }
        _ if log.contains("Build failed") => Ok(Verdict::refusal(log)),
        // It says so in other words from one release to the next. 127 is the dynamic linker's status.
        code if code == Some(127)
            || ["device", "library"].iter().any(|it| log.to_lowercase().contains(it)) =>
        {
            bail!("ocloc cannot compile for `{}`: {}", request.processor, log.trim())
        }
        _ => {
            Ok(Verdict::refusal(format!("{log}error: the compiler crashed ({})\n", output.status)))
        }
    }
}

/// Debian's package also registers a driver, which changes every program's first platform. So it
/// may be unpacked instead of installed.
fn command() -> Command {
    let unpacked = own_prefix("intel").filter(|prefix| prefix.join("usr/bin/ocloc").is_file());
    let Some(prefix) = unpacked else { return Command::new("ocloc") };
    let mut ocloc = Command::new(prefix.join("usr/bin/ocloc"));
    ocloc.env(SEARCH_PATH, prefix.join("usr/lib/x86_64-linux-gnu"));
    ocloc
}

fn read_executable(folder: &Path, log: String) -> anyhow::Result<Verdict> {
    // Later releases add the ending.
    let bytes = std::fs::read(folder.join("program"))
        .or_else(|_| std::fs::read(folder.join("program.bin")))?;
    let file = object::File::parse(&*bytes)?;
    // `ocloc` leaves it to the driver to link, and the driver then refuses the program.
    let is_functions = |name: &&str| !name.is_empty() && !name.starts_with("__INTEL_");
    let undefined = file.symbols().filter(ObjectSymbol::is_undefined);
    if let Some(name) = undefined.flat_map(|symbol| symbol.name()).find(is_functions) {
        return Ok(Verdict::refusal(format!("{log}error: unresolved external symbol `{name}`\n")));
    }
    let description = file.section_by_name(".ze_info").context("it has no section .ze_info")?;
    let description = YamlLoader::load_from_str(str::from_utf8(description.data()?)?)?;
    let kernels = description.iter().filter_map(|document| document["kernels"].as_vec()).flatten();
    let kernels = kernels.map(|kernel| describe(kernel, &log));
    // The compiler adds a kernel of its own, to hold the functions that it has not inlined.
    let kernels = kernels.filter(|kernel| !kernel.name.starts_with("Intel_Symbol_Table_"));
    Ok(Verdict { kernels: Some(kernels.collect()), log })
}

fn describe(kernel: &Yaml, log: &str) -> Kernel {
    let number = |value: &Yaml| value.as_i64().unwrap_or_default().unsigned_abs();
    let (name, environment) =
        (kernel["name"].as_str().unwrap_or_default(), &kernel["execution_env"]);
    let lanes = number(&environment["simd_size"]).max(1);
    let buffers = kernel["per_thread_memory_buffers"].as_vec().into_iter().flatten();
    // A buffer's size is for all the lanes of a hardware thread, unless it says otherwise.
    let share = |buffer: &Yaml| match buffer["is_simt_thread"].as_bool() {
        Some(true) => number(&buffer["size"]),
        _ => number(&buffer["size"]) / lanes,
    };
    Kernel {
        name: name.to_owned(),
        lanes,
        registers: number(&environment["grf_count"]),
        scalar_registers: None,
        spills: log.lines().find_map(|line| spills(line, name)).unwrap_or_default(),
        private_memory: buffers.map(share).sum(),
        local_memory: number(&environment["slm_size"]),
    }
}

/// Reads `warning: kernel NAME compiled SIMD8 allocated 128 regs and spilled around 704`.
fn spills(line: &str, kernel: &str) -> Option<u64> {
    let (subject, count) = line.split_once("spilled around ")?;
    (subject.split_whitespace().nth(2) == Some(kernel)).then(|| count.trim().parse().ok())?
}
