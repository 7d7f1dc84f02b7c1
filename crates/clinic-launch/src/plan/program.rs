//! A launch's sources and options, and what the front end finds in them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use clinic_os::files::is_same_file;
use clinic_report::Report;
use clinic_rules::{Submission, flatten, with_c_types};
use clinic_sema::target::Quirk;
use clinic_sema::tree::Constant;
use clinic_sema::{Target, analyse};
use clinic_syntax::options::{quote, relative_to};
use clinic_syntax::{Disk, InclusionId, Options, Source, Workspace};

use super::code::Code;
use super::launch::Launch;
use super::variant::define_option;
use super::{PlannedProgram, PlannedUnit, Variant};
use crate::LaunchFile;
use crate::Toolchain;
use crate::error::{Mistake, Result};
use crate::node::{Node, Value};
use crate::signature::Signature;

pub(super) struct AnalysedProgram {
    pub(super) program: PlannedProgram,
    signatures: Vec<Signature>,
    pub(super) code: Code,
    /// The front end's first error, which may explain why a kernel or a type is missing.
    pub(super) first_error: Option<Report>,
}

/// The program of `launch`, without its headers and digests. `replaced` is the source that the variant's replaces.
pub(super) fn assemble(
    file: &LaunchFile,
    launch: Launch,
    variant: &Variant,
    replaced: Option<&str>,
) -> Result<PlannedProgram> {
    let common = match &variant.options {
        Some(options) => options.clone(),
        None => options(launch.get("options"), file.folder())?,
    };
    let macros = macros(file, variant)?;
    let sources = launch.require("source", "source = \"kernel.cl\"")?;
    let units = sources.items().iter().map(|source| {
        let own = options(source.get("options"), file.folder())?;
        let written = file.folder().join(source_name(source)?);
        let other = variant.source.as_ref().filter(|_| source_name(source).ok() == replaced);
        let path = other.unwrap_or(&written);
        if other.is_some_and(|other| other.extension().is_some_and(|it| it == "toml")) {
            let message = format!("{} is a launch file, and a source is wanted", path.display());
            return Err(Mistake::new(None, message));
        }
        let text = Workspace::new(Disk).open(path).map_err(|error| {
            let span = source.span.clone().filter(|_| other.is_none());
            Mistake::new(span, format!("cannot read {}: {error}", path.display()))
        })?;
        let options = [&*common, &own, &variant.added_options, &macros].join(" ");
        // The folder of the source that is replaced comes last, for headers that only it has.
        let has_headers = text.text().contains("include") || options.contains("-include");
        let [own, former] = [Some(path), other.and(Some(&written))].map(|source| {
            source.filter(|_| has_headers).map(|it| include_beside(it)).unwrap_or_default()
        });
        let options = format!("{own}{} {former}", without_overridden(&options).trim());
        let options = options.trim().to_owned();
        Ok(PlannedUnit {
            path: path.clone(),
            text: text.text().to_owned(),
            options,
            digest: 0,
            headers: Vec::new(),
            defined: Vec::new(),
        })
    });
    let units = units.collect::<Result<Vec<_>>>()?;
    let link_options = launch.get("link_options").map(|it| options(Some(it), file.folder()));
    let link_options = link_options.transpose()?.or((units.len() > 1).then(String::new));
    if units.is_empty() {
        return Err(sources.mistake("this list names no source"));
    }
    Ok(PlannedProgram { units, link_options })
}

pub(super) fn source_name(source: &Node) -> Result<&str> {
    if let Value::Table(_) = source.value {
        source.allow("a source", &["file", "options"])?;
        return source.get("file").ok_or_else(|| source.mistake("`file` is missing"))?.text();
    }
    source.text()
}

/// An `-I` for the source's folder, since the driver is given only the source's text.
fn include_beside(path: &Path) -> String {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    format!("-I {} ", quote(&folder.unwrap_or(Path::new(".")).to_string_lossy()))
}

/// A string, or a list of strings.
fn options(node: Option<&Node>, folder: &Path) -> Result<String> {
    let parts = node.map(Node::items).unwrap_or_default().iter().map(Node::text);
    let text = parts.collect::<Result<Vec<_>>>()?.join(" ");
    let parsed = Options::parse(&text);
    let has_paths = parsed.include_folders.len() + parsed.forced_includes.len() > 0;
    Ok(if has_paths { relative_to(&text, folder) } else { text })
}

/// `[defines]`, and then the variant's.
fn macros(file: &LaunchFile, variant: &Variant) -> Result<String> {
    let mut macros = Vec::new();
    for entry in file.root.entries_of("defines")? {
        let body = match &entry.node.value {
            Value::Integer(integer) => integer.to_string(),
            Value::Float(float) => format!("{float:?}"),
            Value::Boolean(truth) => u8::from(*truth).to_string(),
            Value::Text(text) => text.clone(),
            _ => return Err(entry.node.is_not("a number or a string")),
        };
        macros.push((entry.key.clone(), body));
    }
    macros.extend(variant.macros(&file.root).cloned());
    let undefined = variant.undefined.iter().map(|name| format!(" -U {name}"));
    Ok(macros.iter().map(|define| format!(" {}", define_option(define))).chain(undefined).collect())
}

/// Compilers warn of a macro that is defined twice, so only the last `-D` of a name stays.
fn without_overridden(options: &str) -> String {
    use clinic_syntax::options::MacroOption::Define;
    let parsed = Options::parse(options);
    let defined = parsed.macros.iter().filter_map(|option| match option {
        Define(word) => Some((word.text.split(['=', '(']).next()?, word.range.clone())),
        _ => None,
    });
    let (mut kept, mut later) = (options.to_owned(), Vec::new());
    for (name, range) in defined.rev() {
        if later.contains(&name) {
            let start = options[..range.start].rfind("-D").unwrap_or(range.start);
            kept.replace_range(start..range.end, "");
        }
        later.push(name);
    }
    kept
}

/// Whether a driver could find another file of this name in the working folder, where it may search
/// first, since it is given only the source's text.
fn has_namesake_in_working_folder(header: &Path) -> bool {
    let parts: Vec<_> = header.components().collect();
    let mut namesakes = (1..parts.len()).map(|skipped| PathBuf::from_iter(&parts[skipped..]));
    namesakes.any(|namesake| namesake.is_file() && !is_same_file(&namesake, header))
}

impl AnalysedProgram {
    pub(super) fn new(mut program: PlannedProgram, toolchain: &dyn Toolchain) -> Self {
        let (mut signatures, mut code, mut first_error) = (Vec::new(), Code::default(), None);
        for unit in &mut program.units {
            let target = unit.target(toolchain);
            let (read, workspace) = unit.analyse("", &target);
            let (map, symbols) = (&read.source.map, &workspace.symbols);
            let error = read.problems.iter().find(|problem| problem.diagnostic.is_error());
            signatures.extend(match error {
                Some(_) => unit.signatures_with_c_types(&target),
                None => Signature::all(&read, symbols),
            });
            code.add(&read, &unit.options, symbols);
            let own = read.source.macro_definitions.iter();
            let own = own.filter(|name| map.origin(name.loc.into()).inclusion >= InclusionId::MAIN);
            unit.defined = own.map(|name| symbols[name.symbol].to_owned()).collect();
            first_error =
                first_error.or(error.map(|it| Report::resolve(&it.diagnostic, map, symbols)));
            let mut hasher = DefaultHasher::new();
            let files = map.inclusions().filter(|&(id, _)| id >= InclusionId::MAIN);
            files.for_each(|(_, inclusion)| inclusion.source.text().hash(&mut hasher));
            unit.digest = hasher.finish();
            let headers = map.inclusions().filter(|&(id, _)| id != InclusionId::MAIN);
            unit.headers = headers.map(|(_, it)| it.source.path().to_owned()).collect();
            if unit.headers.iter().any(|header| has_namesake_in_working_folder(header)) {
                (unit.text, unit.options) = flatten(&read.source, &Options::parse(&unit.options));
            }
        }
        Self { program, signatures, code, first_error }
    }

    /// Whether this is the analysis of `program`.
    pub(super) fn is_of(&self, program: &PlannedProgram) -> bool {
        let key = |unit: &PlannedUnit| (unit.path.clone(), unit.options.clone());
        self.program.link_options == program.link_options
            && self.program.units.iter().map(key).eq(program.units.iter().map(key))
    }

    /// Without a `name`, the only kernel.
    pub(super) fn signature(&self, name: Option<&Node>, launch: &Node) -> Result<&Signature> {
        let names: Vec<_> = self.signatures.iter().map(|it| it.kernel.as_str()).collect();
        let source = self.program.units[0].path.display();
        let missing = match (name, &self.signatures[..]) {
            (None, [only]) => return Ok(only),
            (None, []) => launch.mistake(format!("{source} has no kernel")),
            (None, _) => launch
                .mistake(format!("{source} has several kernels, so `kernel` must name one"))
                .suggest("", "kernels", &names),
            (Some(node), _) => {
                let name = node.text()?;
                match self.signatures.iter().find(|signature| signature.kernel == name) {
                    Some(signature) => return Ok(signature),
                    None => node
                        .mistake(format!("{source} has no kernel named `{name}`"))
                        .suggest(name, "kernels", &names),
                }
            }
        };
        Err(match &self.first_error {
            Some(error) if names.is_empty() => error.clone().into(),
            Some(error) => missing.note(format!("the source has an error: {}", error.message)),
            None => missing,
        })
    }

    /// The value of a macro, an enumerator or a constant at the end of the program's text.
    pub(super) fn value_of(&self, name: &str, toolchain: &dyn Toolchain) -> Option<i128> {
        const PROBE: &str = "clinic_wanted_value";
        self.program.units.iter().find_map(|unit| {
            let probe = format!("\n\n__constant long {PROBE} = ({name});\n");
            let (read, workspace) = unit.analyse(&probe, &unit.target(toolchain));
            let mut variables = read.tree.variables.iter();
            let probe = variables.rfind(|it| &workspace.symbols[it.name.symbol] == PROBE)?;
            let written = read.tree.expressions[read.tree.written(probe.initializer?)].ty;
            match read.tree.constants[probe.value?] {
                Constant::Integer(value) => {
                    Some(read.types.scalar(written).filter(|it| !it.is_float())?.wrap(value))
                }
                Constant::Float(_) => None,
            }
        })
    }
}

impl PlannedUnit {
    fn source(&self, appended: &str) -> Rc<Source> {
        Rc::new(Source::new(&self.path, self.text.clone() + appended))
    }

    /// A launch file means the same headers on every driver.
    fn target(&self, toolchain: &dyn Toolchain) -> Target {
        let mut target = toolchain.target_for(&self.source(""), &Options::parse(&self.options));
        target.compiler.quirks.retain(|&quirk| quirk != Quirk::WorkingFolderFirst);
        target
    }

    fn analyse(&self, appended: &str, target: &Target) -> (clinic_sema::Unit, Workspace) {
        let (mut workspace, options) = (Workspace::new(Disk), Options::parse(&self.options));
        (analyse(&mut workspace, self.source(appended), &options, target), workspace)
    }

    fn signatures_with_c_types(&self, target: &Target) -> Vec<Signature> {
        let mut workspace = Workspace::new(Disk);
        let submission = Submission { source: self.source(""), options: &self.options, target };
        let unit = with_c_types(&mut workspace, &submission);
        Signature::all(&unit, &workspace.symbols)
    }
}
