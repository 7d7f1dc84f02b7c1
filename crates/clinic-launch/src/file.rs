//! Reading a launch file, as far as that needs no kernel.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use clinic_syntax::{Disk, Source, Workspace};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::Toolchain;
use crate::error::{Mistake, Result};
use crate::node::{Node, Value};
use crate::{Error, FIRST_VERSION, Plan, VERSION, Variant, keys, pack, plan};

#[derive(Clone, Debug)]
pub struct LaunchFile {
    path: PathBuf,
    text: String,
    pub(crate) root: Node,
    pub(crate) version: i128,
}

impl LaunchFile {
    pub fn read(path: &Path) -> Result<Self, Error> {
        if path.is_dir() {
            let message =
                format!("{} is a folder; name one of the launch files in it", path.display());
            return Err(Error::new(message));
        }
        let source = match pack::holder(path) {
            Some(_) => pack::read(path).and_then(|bytes| Source::decode(path, bytes)).map(Rc::new),
            None => Workspace::new(Disk).open(path),
        };
        let source = source
            .map_err(|error| Error::new(format!("cannot read {}: {error}", path.display())))?;
        let (root, version) = parse(source.text()).map_err(|mistake| match path.extension() {
            Some(extension) if extension == "cl" => Error::new(format!(
                "{} is a kernel's source; a launch file, in TOML, must say how to run it",
                path.display()
            )),
            _ => mistake.locate(&source),
        })?;
        Ok(Self { path: path.to_owned(), text: source.text().to_owned(), root, version })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the file's paths are relative to.
    pub(crate) fn folder(&self) -> &Path {
        pack::holder(&self.path).unwrap_or(&self.path).parent().unwrap_or(Path::new(""))
    }

    /// The files that its `expect` keys name, as far as that shows without a kernel.
    pub fn expected_files(&self) -> Vec<PathBuf> {
        let (mut files, mut open) = (Vec::new(), vec![(&self.root, false)]);
        while let Some((node, is_expected)) = open.pop() {
            match &node.value {
                Value::Text(name) if is_expected => files.push(self.folder().join(name)),
                Value::List(items) => open.extend(items.iter().map(|item| (item, false))),
                Value::Table(entries) => open.extend(entries.iter().map(|entry| {
                    (&entry.node, entry.key == "expect" || (is_expected && entry.key == "file"))
                })),
                _ => {}
            }
        }
        files
    }

    /// Deserializes a table whose keys another crate defines, such as `[tune]`.
    pub fn table<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        let read = || {
            let table = DeTable::parse(&self.text)?.into_inner().remove(name);
            table.map(|table| T::deserialize(ValueDeserializer::from(table))).transpose()
        };
        read().map_err(|error| self.locate(Mistake::new(error.span(), error.message())))
    }

    /// An error at these bytes of the file.
    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> Error {
        self.locate(Mistake::new(Some(span), message))
    }

    pub fn plan(&self, variant: &Variant, toolchain: &dyn Toolchain) -> Result<Plan, Error> {
        plan::make(self, variant, toolchain, None).map_err(|mistake| self.locate(mistake))
    }

    /// A plan on the same inputs as `baseline`, though its kernels may see them as other types, or
    /// under other names.
    pub fn plan_like(
        &self,
        baseline: &Plan,
        variant: &Variant,
        toolchain: &dyn Toolchain,
    ) -> Result<Plan, Error> {
        plan::make(self, variant, toolchain, Some(baseline)).map_err(|mistake| self.locate(mistake))
    }

    /// What a name means in the expressions of `plan`, which was made for this variant and toolchain.
    pub fn value_of(
        &self,
        name: &str,
        plan: &Plan,
        variant: &Variant,
        toolchain: &dyn Toolchain,
    ) -> Option<i128> {
        plan::value_of(self, name, plan, variant, toolchain)
    }

    pub(crate) fn source(&self) -> Source {
        Source::new(&self.path, &self.text)
    }

    fn locate(&self, mistake: Mistake) -> Error {
        mistake.locate(&self.source())
    }
}

/// Returns the root table, and the version of the format.
fn parse(text: &str) -> Result<(Node, i128)> {
    let table = DeTable::parse(text).map_err(|error| {
        Mistake::new(error.span(), format!("this is not valid TOML: {}", error.message()))
    })?;
    let table = table.into_inner();
    // A later version may hold anything, so nothing else is looked at first.
    let version = check_version(table.get("version").map(Node::new).transpose()?)?;
    let root = Node::new(&Spanned::new(0..0, DeValue::Table(table)))?;
    keys::check(&root)?;
    Ok((root, version))
}

fn check_version(version: Option<Node>) -> Result<i128> {
    let help = format!("begin the file with `version = {FIRST_VERSION}`");
    let Some(version) = version else {
        return Err(Mistake::new(Some(0..0), "a launch file must state its version").help(help));
    };
    match version.value {
        Value::Integer(known @ FIRST_VERSION..=VERSION) => Ok(known),
        Value::Integer(later) if later > VERSION => Err(version
            .mistake(format!(
                "this launch file has version {later}, and this Clinic reads up to version {VERSION}"
            ))
            .help("use a later release of Clinic")),
        _ => Err(version.mistake("this is not a version of the format").help(help)),
    }
}
