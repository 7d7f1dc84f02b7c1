//! `clinic attach` and `clinic detach`: Clinic for a Windows program that something else starts.

mod outputs;
mod record;
mod watcher;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use clinic_os::files::{Draft, is_same_file, is_stream};
use clinic_os::signal::Interrupts;
use clinic_protocol::attachment::{self, FORWARDER, OWN_LOADER, WATCHER};
use object::{Architecture, Object, ReadCache};

use self::record::Record;
pub(crate) use self::watcher::watch;
use crate::output;
use crate::run::{Library, Watch, WatchOptions};

#[derive(clap::Args)]
pub(crate) struct Attach {
    /// The folder that holds the program's .exe
    folder: PathBuf,
    #[command(flatten)]
    options: WatchOptions,
}

/// Whose `OpenCL.dll` a folder has.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Loader {
    None,
    Clinics,
    Own,
}

pub(crate) fn attach(Attach { folder, mut options }: Attach) -> anyhow::Result<ExitCode> {
    let folder = &real_folder(&folder)?;
    check_programs(folder)?;
    if options.device.is_some() {
        // If this program lies in the folder, it would load the library that it must then replace.
        clinic_os::library::prefer_system_loader();
    }
    // Validates the options now, so that a mistake is shown here and not later in the log.
    drop(Watch::of_attached(&options, Default::default())?);
    let (layer, watcher) = (Library::find()?.bytes()?, fs::read(std::env::current_exe()?)?);
    let log = attachment::log(folder).context("cannot make a folder for the log")?;
    let (earlier, state) = (Record::read(folder)?, loader_state(folder)?);
    let (set_aside, other_watcher) = (folder.join(OWN_LOADER), folder.join(WATCHER));
    ensure!(
        state != Loader::Own || !set_aside.exists(),
        "{} is the loader that the program had before an update; delete or move it, then attach again",
        set_aside.display()
    );
    ensure!(
        earlier.is_some() || state == Loader::Clinics || !other_watcher.exists(),
        "{} is in the way; move it elsewhere",
        other_watcher.display()
    );
    let interrupts = Interrupts::all()?;
    interrupts.defer();
    remove(folder, earlier.as_ref(), state)?;

    // The record comes first, so that `detach` can undo any part of this.
    let record = Record::new(own_loader(folder)?)?;
    let unwritable = || format!("cannot write in {}", folder.display());
    record.create(folder).with_context(unwritable)?;
    let add_files = || {
        Draft::ordinary(&folder.join(WATCHER), &watcher)?.create()?;
        let forwarder = Draft::ordinary(&folder.join(FORWARDER), &layer)?;
        if let Some(own) = &record.own_loader {
            fs::rename(folder.join(own), folder.join(OWN_LOADER))?;
        }
        forwarder.create()
    };
    // Clinic's library is added last, so after a failure any `OpenCL.dll` is the program's own.
    let undo = || {
        let state = if folder.join(FORWARDER).exists() { Loader::Own } else { Loader::None };
        remove(folder, Some(&record), state)
    };
    add_files().inspect_err(|_| _ = undo()).with_context(unwritable)?;

    output::remark(&format!("clinic: attached to the programs in {}", folder.display()));
    if let Some(own) = &record.own_loader {
        output::remark(&format!(
            "clinic: their own {own} is still used, and is named {OWN_LOADER} until `clinic detach`"
        ));
    }
    output::remark(&format!("clinic: the log is {}", log.display()));
    for file in options.files_of_one_run().into_iter().filter(|it| !is_stream(it)) {
        let pattern = outputs::labelled(&std::path::absolute(file)?, "PROGRAM-PROCESS");
        output::remark(&format!("clinic: each process writes its own {}", pattern.display()));
    }
    interrupts.deliver();
    Ok(ExitCode::SUCCESS)
}

pub(crate) fn detach(folder: &Path) -> anyhow::Result<ExitCode> {
    let folder = &real_folder(folder)?;
    let (record, state) = (Record::read(folder)?, loader_state(folder)?);
    let is_attached = record.is_some() || state == Loader::Clinics;
    ensure!(is_attached, "Clinic is not attached to {}", folder.display());
    remove(folder, record.as_ref(), state)?;
    output::remark(&format!("clinic: detached from {}", folder.display()));
    Ok(ExitCode::SUCCESS)
}

fn real_folder(folder: &Path) -> anyhow::Result<PathBuf> {
    ensure!(
        cfg!(windows),
        "`attach` and `detach` are for Windows; here, use `clinic run -- PROGRAM`"
    );
    let real =
        dunce::canonicalize(folder).with_context(|| format!("cannot open {}", folder.display()))?;
    ensure!(
        real.is_dir(),
        "{} is not a folder; name the one that holds the program",
        folder.display()
    );
    Ok(real)
}

/// Windows looks for `OpenCL.dll` beside the program, also for its plug-ins, and loads only one of the
/// program's own architecture.
fn check_programs(folder: &Path) -> anyhow::Result<()> {
    let is_x86_64 = |path: &PathBuf| {
        let is_it = |file| {
            object::File::parse(&ReadCache::new(file))
                .is_ok_and(|it| it.architecture() == Architecture::X86_64)
        };
        fs::File::open(path).is_ok_and(is_it)
    };
    let shown = folder.display();
    if clinic_os::library::system_folder().is_some_and(|it| is_same_file(&it, folder)) {
        bail!(
            "{shown} is the system folder, which every program uses; name the folder of one program"
        );
    }
    let files = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    let programs = Vec::from_iter(files.filter(|path| {
        path.extension().is_some_and(|it| it.eq_ignore_ascii_case("exe"))
            && !path.ends_with(WATCHER)
    }));
    ensure!(
        !programs.is_empty(),
        "{shown} holds no .exe; for a plug-in, name the folder of the program that loads it"
    );
    ensure!(
        programs.iter().any(is_x86_64),
        "{shown} holds no program for x86-64, the only architecture that Clinic supports"
    );
    let own = folder.join(FORWARDER);
    ensure!(
        !own.exists() || is_x86_64(&own),
        "{} is not a library for x86-64, the only architecture that Clinic supports",
        own.display()
    );
    Ok(())
}

/// The name of the program's own `OpenCL.dll`, in its own case.
fn own_loader(folder: &Path) -> anyhow::Result<Option<String>> {
    let mut names = fs::read_dir(folder)?.flatten().flat_map(|it| it.file_name().into_string());
    Ok(names.find(|name| name.eq_ignore_ascii_case(FORWARDER)))
}

/// Every version of Clinic's library contains the watcher's file name, so it is recognized even without the
/// record.
fn loader_state(folder: &Path) -> anyhow::Result<Loader> {
    let path = folder.join(FORWARDER);
    match fs::read(&path) {
        Ok(bytes) if memchr::memmem::find(&bytes, WATCHER.as_bytes()).is_some() => {
            Ok(Loader::Clinics)
        }
        Ok(_) => Ok(Loader::Own),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Loader::None),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn remove(folder: &Path, record: Option<&Record>, state: Loader) -> anyhow::Result<()> {
    let set_aside = folder.join(OWN_LOADER);
    if state == Loader::Clinics {
        delete(&folder.join(FORWARDER))?;
    }
    match (set_aside.exists(), state) {
        (true, Loader::Own) => output::remark(&format!(
            "clinic: something has replaced Clinic's {FORWARDER}, so that stays, and the earlier one stays as {OWN_LOADER}"
        )),
        (true, _) => {
            let name = record.and_then(|it| it.own_loader.as_deref()).unwrap_or(FORWARDER);
            fs::rename(&set_aside, folder.join(name))
                .with_context(|| format!("cannot give {} its name back", set_aside.display()))?
        }
        (false, _) => {}
    }
    let watcher = folder.join(WATCHER);
    if is_same_file(&watcher, &std::env::current_exe()?) {
        output::remark(&format!(
            "clinic: a program cannot delete itself, so delete {} now",
            watcher.display()
        ));
    } else {
        delete(&watcher)?;
    }
    delete(&folder.join(record::NAME))
}

/// It waits for a watcher, which outlives its program by a moment.
fn delete(path: &Path) -> anyhow::Result<()> {
    match clinic_os::files::remove(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => bail!(
            "cannot remove {}: {error}; close the folder's programs, then try again",
            path.display()
        ),
        _ => Ok(()),
    }
}
