//! Where a program called this library from.
//!
//! There are three steps, each dearer than the one before. [`CallSite::capture`] notes return addresses.
//! [`CallSite::trace`] makes them offsets into files, which mean the same in another process.
//! [`Symbols::caller`] reads those files' debug information, and is best left to the process that
//! shows the result.

use std::collections::HashMap;
use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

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
        crate::return_addresses::fill(&mut site.0, &OWN);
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
        Trace(frames.filter(|(file, _)| !name_of(file).starts_with("libOpenCL")).collect())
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
            let runtimes = ["python", "libpython", "libffi", "_ctypes", "libjvm", "libc.so"];
            runtimes.iter().any(|runtime| name_of(file).starts_with(runtime))
        };
        let frames = trace.0.iter().take_while(move |(file, _)| !is_runtime(file));
        frames.filter_map(|(file, address)| self.lines_at(file, *address)).flatten()
    }

    /// All of `trace` but the lines of bindings and the start of its thread, the innermost first.
    pub fn frames(&mut self, trace: &Trace) -> Vec<Frame> {
        let mut frames = Vec::new();
        for &(ref file, address) in
            trace.0.iter().take_while(|it| !name_of(&it.0).starts_with("libc.so"))
        {
            frames.extend(self.lines_at(file, address).into_iter().flatten().map(Frame::Line));
            let loader = self.0.get(file).and_then(Option::as_ref);
            if loader.and_then(|it| it.find_location(address).ok()?).is_none() {
                let symbol = loader.and_then(|it| it.find_symbol(address)).map(str::to_owned);
                frames.push(Frame::Code { module: name_of(file).into(), offset: address, symbol });
            }
        }
        frames
    }

    /// An inlined function gives one address several lines.
    fn lines_at(&mut self, file: &str, address: u64) -> Option<Vec<SourceLine>> {
        let loader = self.0.entry(file.into()).or_insert_with(|| addr2line::Loader::new(file).ok());
        let mut inlined = loader.as_ref()?.find_frames(address).ok()?;
        let lines = std::iter::from_fn(|| inlined.next().ok()?).filter_map(|frame| {
            let location = frame.location?;
            let (file, line) = (location.file.filter(|it| !is_binding(it))?, location.line?);
            Some(SourceLine { file: file.into(), line, column: location.column })
        });
        Some(lines.collect())
    }
}

fn is_binding(source: &str) -> bool {
    let folders = ["/CL/", "/boost/compute/", "/include/c++/", "/.cargo/registry/", "/rustc/"];
    folders.iter().any(|folder| source.contains(folder))
        || ["cl.hpp", "cl2.hpp", "opencl.hpp"].contains(&name_of(source))
}

fn name_of(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}

/// The program, or a library that it has loaded.
struct Module {
    is_program: bool,
    path: Option<PathBuf>,
    /// What loading has added to the addresses in the file.
    bias: usize,
    span: Range<usize>,
}

/// Those that hold any of `addresses`. A process may have hundreds of others.
fn modules_at(addresses: &[usize]) -> Vec<Module> {
    type Search<'a> = (&'a [usize], Vec<Module>);
    unsafe extern "C" fn add(
        info: *mut libc::dl_phdr_info,
        _: usize,
        search: *mut c_void,
    ) -> c_int {
        // SAFETY: the dynamic linker describes a loaded file, and passes on the search that it was given.
        let (bias, name, headers, (addresses, found)) = unsafe {
            let info = &*info;
            let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            let search = &mut *search.cast::<Search>();
            (info.dlpi_addr as usize, CStr::from_ptr(info.dlpi_name), headers, search)
        };
        let loaded = || headers.iter().filter(|it| it.p_type == libc::PT_LOAD);
        let start = loaded().map(|it| it.p_vaddr).min().unwrap_or(0) as usize;
        let end = loaded().map(|it| it.p_vaddr + it.p_memsz).max().unwrap_or(0) as usize;
        let span = bias.wrapping_add(start)..bias.wrapping_add(end);
        if addresses.iter().any(|address| span.contains(address)) {
            let is_program = name.is_empty();
            let path = match is_program {
                true => std::env::current_exe(),
                false => std::path::absolute(crate::path::from_bytes(name.to_bytes())),
            };
            found.push(Module { is_program, path: path.ok(), bias, span });
        }
        0
    }
    let mut search: Search = (addresses, Vec::new());
    // SAFETY: `add` takes this type of search, and only during the call.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut search).cast()) };
    search.1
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
