//! What the file says that a buffer holds, or should hold.

use std::fs::File;
use std::path::PathBuf;

use clinic_sema::types::Scalar;

use super::scope::Scope;
use crate::data::{Contents, encoded, lz4, npy};
use crate::error::Result;
use crate::node::{Node, Value};
use crate::{DataType, FIRST_VERSION, Number, pack};

/// The ways to give contents, each with its keys.
const WAYS: [&[&str]; 5] =
    [&["fill"], &["values"], &["file"], &["seed", "min", "max"], &["start", "step"]];

pub(super) fn keys() -> Vec<&'static str> {
    WAYS.concat()
}

/// A file of data, as far as its size and its header tell.
pub(super) struct DataFile<'a> {
    node: &'a Node,
    path: PathBuf,
    /// Without the header.
    size: usize,
    pub(super) header: Option<npy::Header>,
    /// The contents of a compressed file, or of a member of a pack.
    stored: Option<Contents>,
}

/// Contents, and how many elements they are if they say so.
pub(super) type Counted = (Contents, Option<usize>);

impl Scope<'_> {
    /// The file that these contents name, if they do.
    pub(super) fn data_file<'n>(&self, contents: &'n Node) -> Result<Option<DataFile<'n>>> {
        let node = match (&contents.value, contents.get("file")) {
            (Value::Text(_), _) => contents,
            (_, Some(file)) => file,
            _ => return Ok(None),
        };
        let path = self.file.folder().join(node.text()?);
        let shown = path.display();
        let unreadable = |error| node.mistake(format!("cannot read {shown}: {error}"));
        let stored = |size, contents| {
            Ok(Some(DataFile {
                node,
                path: path.clone(),
                size,
                header: None,
                stored: Some(contents),
            }))
        };
        let metadata = match std::fs::metadata(&path) {
            Ok(metadata) => metadata,
            Err(missing) => {
                let packed = pack::find(self.file.folder(), node.text()?).map_err(unreadable)?;
                let bytes = packed.ok_or(missing).map_err(unreadable)?;
                return stored(bytes.len(), Contents::Pattern(bytes.into()));
            }
        };
        if !metadata.is_file() {
            return Err(node.mistake(format!("{shown} is not a plain file")));
        }
        if self.file.version > FIRST_VERSION && lz4::is_named(&path) {
            return stored(
                lz4::size(&path).map_err(unreadable)? as usize,
                Contents::Compressed(path.clone()),
            );
        }
        let file = File::open(&path).map_err(unreadable)?;
        let header = npy::is_named(&path).then(|| npy::read_header(file)).transpose();
        let header = header.map_err(|reason| node.mistake(format!("{shown} {reason}")))?;
        let size = metadata.len().saturating_sub(header.as_ref().map_or(0, |it| it.start)) as usize;
        Ok(Some(DataFile { node, path, size, header, stored: None }))
    }

    /// A string is a file, a list is the values, a number is a fill, and a table says which it is.
    pub(super) fn contents(&self, node: &Node, element: &DataType) -> Result<Counted> {
        let mut ways = WAYS.iter().filter_map(|keys| keys.iter().find(|it| node.get(it).is_some()));
        if let (Some(first), Some(second)) = (ways.next(), ways.next()) {
            return Err(node.mistake(format!("`{first}` and `{second}` both give the contents")));
        }
        if let Some(file) = self.data_file(node)? {
            return file.contents(element);
        }
        let number = |key| {
            let read = |node| match element.scalar() {
                Some(scalar) if key != "step" || scalar.is_float() => self.fitting(node, scalar),
                Some(_) => self.integer(node).map(Number::Integer),
                None => self.number(node),
            };
            node.get(key).map(read).transpose()
        };
        let is_table = matches!(node.value, Value::Table(_));
        let values = node.get("values").or(matches!(node.value, Value::List(_)).then_some(node));
        let contents = if let Some(values) = values {
            return self.values(values, element);
        } else if let Some(fill) = node.get("fill").or((!is_table).then_some(node)) {
            // Zeros need no pattern, which for a large structure would be large too.
            let is_zero = matches!(fill.value, Value::Integer(0));
            Contents::Pattern(if is_zero { vec![0] } else { self.bytes(fill, element)? }.into())
        } else if let Some(seed) = node.get("seed") {
            let (min, max) = (number("min")?, number("max")?);
            let mut is_float = false;
            element.visit_all(element.size(), &mut |_, scalar| is_float |= scalar.is_float());
            let bounds = (min.or(is_float.then_some(Number::Float(0.0))))
                .zip(max.or(is_float.then_some(Number::Float(1.0))));
            if let Some((min, max)) = bounds.filter(|(min, max)| min.as_float() > max.as_float()) {
                return Err(node.mistake(format!("`min` is {min}, which is above `max`, {max}")));
            }
            Contents::Random { seed: self.integer(seed)? as u64, min, max }
        } else if node.get("min").or(node.get("max")).is_some() {
            return Err(node.mistake("`min` and `max` need a `seed`").help("add `seed = 1`"));
        } else {
            match (number("start")?, number("step")?) {
                (None, None) => Contents::Zeros,
                (start, step) => Contents::Steps {
                    start: start.unwrap_or(Number::Integer(0)),
                    step: step.unwrap_or(Number::Integer(1)),
                },
            }
        };
        Ok((contents, None))
    }

    /// Vectors are given either as one list each, or as one flat list of all their lanes.
    fn values(&self, list: &Node, element: &DataType) -> Result<Counted> {
        let mut items = list.items().to_vec();
        if items.is_empty() {
            return Err(list.mistake("a buffer cannot be empty"));
        }
        if let &DataType::Vector(_, lanes @ 2..) = element
            && items.iter().all(|item| !matches!(item.value, Value::List(_)))
        {
            if !items.len().is_multiple_of(lanes.into()) {
                let (count, name) = (items.len(), element.name());
                return Err(list.mistake(format!("{count} numbers do not make whole `{name}`s")));
            }
            let vectors = items.chunks(lanes.into());
            items = vectors.map(|lanes| Node::unwritten(Value::List(lanes.to_vec()))).collect();
        }
        let elements = items.iter().map(|item| self.bytes(item, element));
        let bytes = elements.collect::<Result<Vec<_>>>()?.concat();
        Ok((Contents::Pattern(bytes.into()), Some(items.len())))
    }
}

impl DataFile<'_> {
    pub(super) fn refuse_encoded(&self) -> Result<()> {
        let Some((kind, numbers)) = encoded::recognize(&self.path) else { return Ok(()) };
        let message = format!("{} is {kind}, not raw data", self.path.display());
        Err(self.node.mistake(message).help(format!(
            "give `{numbers}` to `numpy.save`; if the kernel does want these bytes, name the file `.raw`"
        )))
    }

    fn contents(self, element: &DataType) -> Result<Counted> {
        // A kernel that takes bytes may be the decoder.
        if element.size() > 1 {
            self.refuse_encoded()?;
        }
        if let Some(header) = &self.header {
            self.check(header, element)?;
        }
        let Self { node, path, size, header, stored } = self;
        let (shown, name, each) = (path.display(), element.name(), element.size());
        if size == 0 {
            return Err(
                node.mistake(format!("{shown} holds no data, and a buffer cannot be empty"))
            );
        }
        if !size.is_multiple_of(each) {
            return Err(node.mistake(format!(
                "{shown} holds {size} bytes, which do not make whole `{name}`s of {each} bytes"
            )));
        }
        let start = header.as_ref().map_or(0, |header| header.start);
        let reversed = header.filter(|it| it.is_big_endian).and_then(|it| it.scalar);
        let reversed = reversed.map(|scalar| scalar.size() as usize);
        Ok((stored.unwrap_or(Contents::File { path, start, reversed }), Some(size / each)))
    }

    fn check(&self, header: &npy::Header, element: &DataType) -> Result<()> {
        let (shown, name) = (self.path.display(), element.name());
        let refusal = |reason: String| self.node.mistake(format!("{shown} {reason}"));
        let count = header.shape.iter().fold(1, |count: usize, &size| count.saturating_mul(size));
        let is_like = |held: Scalar, wanted: Scalar| {
            (held.is_float(), held.size()) == (wanted.is_float(), wanted.size())
        };
        let Some(held) = header.scalar else {
            if header.is_big_endian {
                return Err(refusal("has big-endian records".to_owned())
                    .help("save it with `.astype(array.dtype.newbyteorder('<'))`"));
            }
            if let (Some(wanted), [held, ..]) = (element.scalar(), &header.fields[..])
                && wanted.size() > 1
                && !header.fields.iter().any(|&held| is_like(held, wanted))
            {
                let dtype = DataType::numpy_name(*held);
                return Err(refusal(format!(
                    "has records of {dtype}, but the elements here are `{name}`"
                )));
            }
            return match self.size.checked_div(count) {
                Some(each) if each != element.size() && element.scalar().is_none() => Err(refusal(
                    format!("has records of {each} bytes, but `{name}` has {}", element.size()),
                )
                .help("make the dtype with `align=True`, or add the padding")),
                _ => Ok(()),
            };
        };
        let promised = count.saturating_mul(held.size() as usize);
        if promised != self.size {
            let size = self.size;
            return Err(refusal(format!(
                "has {size} bytes of data, but its header says {promised}"
            )));
        }
        let Some(wanted) = element.scalar() else { return Ok(()) };
        if !is_like(held, wanted) {
            let (dtype, fitting) = (DataType::numpy_name(held), DataType::numpy_name(wanted));
            let help = match *element == DataType::BYTE {
                true => {
                    format!(", or pass its bytes as they are with `type = \"{}\"`", held.name())
                }
                false => String::new(),
            };
            return Err(refusal(format!("holds {dtype}, but the elements here are `{name}`"))
                .help(format!("save it with `.astype(numpy.{fitting})`{help}")));
        }
        if matches!((element, &header.shape[..]), (DataType::Vector(_, 3), [_, .., 3])) {
            return Err(refusal(format!("has rows of 3, but a `{name}` takes the room of 4"))
                .help("add a fourth column"));
        }
        Ok(())
    }
}
