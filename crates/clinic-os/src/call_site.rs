//! Where a program called this library from.
//!
//! There are three steps, each slower than the one before. [`CallSite::capture`] notes return addresses.
//! [`CallSite::trace`] makes them offsets into files, which mean the same in another process.
//! [`Symbols::caller`] reads those files' debug information, and is best left to the process that shows the
//! result.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::sys::library::modules_at;
use crate::sys::return_addresses;

/// The frames that are kept, which must reach through a loader and a binding.
const DEPTH: usize = 10;

/// The innermost return addresses outside this library. Calls from one place have equal sites.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CallSite([usize; DEPTH]);

/// A [`CallSite`] that does not depend on where its files were loaded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Trace(Vec<(String, u64)>);

/// The program's own line that led to a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    pub file: PathBuf,
    pub line: u32,
    /// In bytes, from 1.
    pub column: Option<u32>,
}

/// One function on the way to a call.
pub enum Frame {
    Line(SourceLine),
    /// Without debug information. The symbol is the last before it, which in a stripped file may be far.
    Code {
        module: String,
        offset: u64,
        symbol: Option<String>,
    },
}

impl CallSite {
    /// The first call from each place takes some microseconds.
    pub fn capture() -> Self {
        static OWN: LazyLock<Range<usize>> = LazyLock::new(|| {
            let address = CallSite::capture as fn() -> CallSite as usize;
            // Linked into a program, this code cannot be told from its caller's.
            let library = modules_at(&[address]).pop().filter(|it| !it.is_program);
            library.map(|it| it.span).unwrap_or_default()
        });
        let mut site = Self::default();
        return_addresses::fill(&mut site.0, &OWN);
        site
    }

    /// The program or library that called this one directly, even if that is a loader.
    pub fn innermost_file(&self) -> Option<PathBuf> {
        modules_at(&self.0[..1]).pop()?.path
    }

    /// Must be called in the process that captured the site.
    pub fn trace(&self) -> Trace {
        let modules = modules_at(&self.0);
        let frames = self.0.iter().filter_map(|address| {
            let module = modules.iter().find(|it| it.span.contains(address))?;
            // A return address is that of the instruction after the call.
            Some((module.path.as_ref()?.to_str()?.to_owned(), (address - 1 - module.bias) as u64))
        });
        Trace(frames.filter(|(file, _)| !is_loader(name_of(file))).collect())
    }
}

impl Trace {
    /// The name of the program or library that made the call.
    pub fn module(&self) -> Option<&str> {
        self.0.first().map(|(file, _)| name_of(file))
    }
}

/// The debug information of the files that have been asked about.
#[derive(Default)]
pub struct Symbols(HashMap<String, Option<addr2line::Loader>>);

impl Symbols {
    /// The innermost line that is not a binding's. `None` if the program has no debug information.
    pub fn caller(&mut self, trace: &Trace) -> Option<SourceLine> {
        self.callers(trace).next()
    }

    /// That line, and then those that led to it.
    pub fn callers(&mut self, trace: &Trace) -> impl Iterator<Item = SourceLine> {
        // The lines of an interpreter or of the C library say nothing about the program.
        let is_runtime = |file: &str| {
            let runtimes =
                ["python", "libpython", "libffi", "_ctypes", "libjvm", "jvm.dll", "libc.so"];
            runtimes.iter().any(|runtime| name_of(file).starts_with(runtime))
        };
        let frames = trace.0.iter().take_while(move |(file, _)| !is_runtime(file));
        frames.filter_map(|(file, address)| self.lines_at(file, *address)).flatten()
    }

    /// All of `trace` but the lines of bindings and the start of its thread, the innermost first.
    pub fn frames(&mut self, trace: &Trace) -> Vec<Frame> {
        let mut frames = Vec::new();
        for &(ref file, address) in trace.0.iter().take_while(|it| !starts_threads(name_of(&it.0)))
        {
            frames.extend(self.lines_at(file, address).into_iter().flatten().map(Frame::Line));
            let loader = self.0.get(file).and_then(Option::as_ref);
            let linked = address + loader.map_or(0, |it| it.relative_address_base());
            if loader.and_then(|it| it.find_location(linked).ok()?).is_none() {
                let symbol = loader.and_then(|it| it.find_symbol(linked)).map(str::to_owned);
                frames.push(Frame::Code { module: name_of(file).into(), offset: address, symbol });
            }
        }
        frames
    }

    /// An inlined function gives one address several lines.
    fn lines_at(&mut self, file: &str, address: u64) -> Option<Vec<SourceLine>> {
        let loader = self.0.entry(file.into()).or_insert_with(|| addr2line::Loader::new(file).ok());
        let loader = loader.as_ref()?;
        let mut inlined = loader.find_frames(address + loader.relative_address_base()).ok()?;
        let lines = std::iter::from_fn(|| inlined.next().ok()?).filter_map(|frame| {
            let location = frame.location?;
            let (file, line) = (location.file.filter(|it| !is_binding(it))?, location.line?);
            Some(SourceLine { file: file.into(), line, column: location.column })
        });
        Some(lines.collect())
    }
}

fn is_loader(module: &str) -> bool {
    module.starts_with("libOpenCL") || module.to_ascii_lowercase().starts_with("opencl.")
}

fn starts_threads(module: &str) -> bool {
    module.starts_with("libc.so") || module.eq_ignore_ascii_case("kernel32.dll")
}

fn is_binding(source: &str) -> bool {
    let source = &source.replace('\\', "/");
    let folders = [
        "/CL/",
        "/boost/compute/",
        "/include/c++/",
        "/.cargo/registry/",
        "/rustc/",
        "/mingw-w64-crt/",
    ];
    folders.iter().any(|folder| source.contains(folder))
        || ["cl.hpp", "cl2.hpp", "opencl.hpp"].contains(&name_of(source))
}

fn name_of(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_site_is_traced_to_its_module() {
        let sites = Vec::from_iter((0..std::hint::black_box(2)).map(|_| CallSite::capture()));
        assert_ne!(sites[0], CallSite::capture());
        assert!(sites[1].trace().module().unwrap().starts_with("clinic_os"));
    }
}
