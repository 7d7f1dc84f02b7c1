//! Buffers and images.

use clinic_report::Place;
use clinic_sema::types::{Image, Scalar};

use super::Memory;
use super::contents::{self, Counted, DataFile};
use super::scope::Scope;
use crate::data::Contents;
use crate::error::Result;
use crate::image::{CHANNELS, FORMATS, geometry};
use crate::node::{Node, Value};
use crate::{DataType, ImageShape, Number, Tolerance};

const RESULT_KEYS: &[&str] = &["expect", "tolerance", "save"];

impl Scope<'_> {
    /// `pointee` is the element's type unless the file gives one.
    pub(super) fn buffer(
        &self,
        name: &str,
        node: &Node,
        pointee: Option<&DataType>,
    ) -> Result<Memory> {
        if let Value::Table(_) = node.value {
            node.allow(
                "a buffer",
                &[&["count", "bytes", "type"], &*contents::keys(), RESULT_KEYS].concat(),
            )?;
        }
        let element = match (node.get("type"), pointee) {
            (Some(ty), _) => data_type(ty, pointee)?,
            (None, Some(pointee)) => pointee.clone(),
            (None, None) => {
                let held = self.data_file(node)?.and_then(|file| file.header?.scalar);
                held.map_or(DataType::BYTE, |scalar| DataType::Vector(scalar, 1))
            }
        };
        let count = self.count(node, &element)?;
        self.memory(name, node, element, count)
    }

    /// What `count` or `bytes` says.
    pub(super) fn count(&self, node: &Node, element: &DataType) -> Result<Option<usize>> {
        match (node.get("count"), node.get("bytes")) {
            (Some(_), Some(bytes)) => Err(bytes.mistake("`count` and `bytes` both give the size")),
            (Some(count), None) => self.size(count, 1).map(Some),
            (None, Some(bytes)) => match (self.size(bytes, 1)?, element.size()) {
                (size, each) if size.is_multiple_of(each) => Ok(Some(size / each)),
                (size, each) => Err(bytes.mistake(format!(
                    "{size} bytes do not make whole `{}`s of {each} bytes",
                    element.name()
                ))),
            },
            (None, None) => Ok(None),
        }
    }

    pub(super) fn image(&self, name: &str, node: &Node, image: Image) -> Result<Memory> {
        let type_name = image.name();
        let (kind, sizes) = geometry(image)
            .ok_or_else(|| node.mistake(format!("only OpenGL can make an `{type_name}`")))?;
        if let Value::Table(_) = node.value {
            let keys = [sizes, &["channels", "format"], &contents::keys(), RESULT_KEYS].concat();
            node.allow(&format!("an `{type_name}`"), &keys)?;
        }
        let file = self.data_file(node)?;
        file.iter().try_for_each(DataFile::refuse_encoded)?;
        // An array from NumPy has the slowest dimension first, and then perhaps the channels.
        let header = file.and_then(|file| file.header);
        let (held, dimensions) = header.map(|it| (it.scalar, it.shape)).unwrap_or_default();
        let dimensions =
            dimensions.split_at_checked(sizes.len()).filter(|(_, rest)| rest.len() < 2);
        let mut region = [1; 3];
        for (index, (size, key)) in region.iter_mut().zip(sizes).enumerate() {
            let implied = dimensions.map(|(outer, _)| outer[sizes.len() - 1 - index]);
            *size = match (node.get(key), implied) {
                (Some(given), _) => self.size(given, 1)?,
                (None, Some(implied)) => implied,
                (None, None) => return Err(node.mistake(format!("an `{type_name}` needs `{key}`"))),
            };
        }
        if let Some((&[height, width], _)) = dimensions
            && width != height
            && region[..2] == [height, width]
        {
            return Err(node
                .mistake(format!(
                    "the array has {height} rows of {width}, not {width} rows of {height}"
                ))
                .help("its shape is (height, width); leave the sizes out, or transpose it"));
        }
        let usual = Node::unwritten(Value::Text(String::from(match dimensions {
            Some((_, [3])) if node.get("channels").is_none() => {
                return Err(node
                    .mistake("the array has 3 channels, and an image has 1, 2 or 4")
                    .help("add a fourth"));
            }
            _ if type_name.contains("depth") => "depth",
            Some((_, [] | [1])) => "r",
            Some((_, [2])) => "rg",
            _ => "rgba",
        })));
        let (channels, _) = node.get("channels").unwrap_or(&usual).choice("CL_", CHANNELS)?;
        let format = match (node.get("format"), held.filter(|it| it.is_float())) {
            (Some(format), _) => format.choice("CL_", FORMATS)?.0,
            (None, Some(held))
                if let Some((_, it)) = FORMATS.iter().find(|(_, it)| it.1 == held) =>
            {
                it.0
            }
            _ => {
                return Err(node.mistake("an image needs a `format`").help(
                    "`read_imagef` takes \"float\" or \"unorm_int8\", and `read_imageui` takes \"unsigned_int8\", among others",
                ));
            }
        };
        let shape = ImageShape { kind, region, channels, format };
        let count = region.iter().fold(1, |count: usize, &size| count.saturating_mul(size));
        let memory =
            self.memory(name, node, shape.pixel().unwrap_or(DataType::BYTE), Some(count))?;
        Ok(Memory { image: Some(shape), ..memory })
    }

    fn memory(
        &self,
        name: &str,
        node: &Node,
        element: DataType,
        count: Option<usize>,
    ) -> Result<Memory> {
        let initial = self.contents(node, &element)?;
        let expect = node.get("expect");
        let expected = expect.map(|expect| self.expectation(expect, &element)).transpose()?;
        let type_name = element.name();
        let count =
            count.or(initial.1).or(expected.as_ref().and_then(|it| it.1)).ok_or_else(|| {
                node.mistake(format!("the size of `{name}` is missing"))
                    .help(format!("say how many `{type_name}`s it holds, as in `count = 1024`"))
            })?;
        if count.checked_mul(element.size()).is_none_or(|size| size > isize::MAX as usize) {
            return Err(
                node.mistake(format!("{count} `{type_name}`s are more than any memory holds"))
            );
        }
        let checked = |at: &Node, (contents, held): Counted| match held {
            Some(held) if held != count => Err(at
                .mistake(format!("this gives {held} `{type_name}`s, but `{name}` has {count}"))
                .note(format!(
                    "that is {} bytes, not {}",
                    held * element.size(),
                    count * element.size()
                ))),
            _ => Ok(contents),
        };
        let initial = checked(node.get("file").or(node.get("values")).unwrap_or(node), initial)?;
        let expected = expect.zip(expected).map(|(at, it)| checked(at, it)).transpose()?;
        let save = node.get("save").map(Node::text).transpose()?;
        let save = save.map(|path| self.file.folder().join(path));
        let tolerance = match (node.get("tolerance"), self.file.root.get("tolerance")) {
            (Some(own), _) => self.tolerance(own, element.scalar())?,
            (None, Some(common)) => self.tolerance(common, None)?,
            (None, None) => Tolerance::default(),
        };
        let expected_at = expect.and_then(|expect| expect.span.clone());
        Ok(Memory {
            name: name.to_owned(),
            element,
            count,
            image: None,
            is_output: expected.is_some() || save.is_some(),
            is_read: false,
            is_written: false,
            is_updated: false,
            may_use_padding: false,
            tolerance,
            save,
            expected_at: expected_at.map(|span| Place::new(&self.file.source(), span, "")),
            initial,
            expected,
        })
    }

    fn expectation(&self, node: &Node, element: &DataType) -> Result<Counted> {
        if let Value::Table(_) = node.value {
            node.allow("`expect`", &contents::keys())?;
        }
        match self.contents(node, element)? {
            (Contents::Zeros, _) => Err(node.mistake("this does not say what to expect")),
            counted => Ok(counted),
        }
    }

    /// `own` is the scalar type of the buffer that has this tolerance, unless it is the file's. For
    /// a buffer of integers, an absolute tolerance applies to the integers.
    fn tolerance(&self, node: &Node, own: Option<Scalar>) -> Result<Tolerance> {
        let amount = |node: Option<&Node>| {
            let Some(node) = node else { return Ok(0.0) };
            match self.number(node).map(Number::as_float)? {
                amount if amount >= 0.0 => Ok(amount),
                _ => Err(node.mistake("a tolerance must be 0 or more")),
            }
        };
        let mut tolerance = if let Value::Table(_) = node.value {
            node.allow("a tolerance", &["absolute", "relative", "ulps", "integers"])?;
            Tolerance {
                absolute: amount(node.get("absolute"))?,
                relative: amount(node.get("relative"))?,
                relative_for_doubles: None,
                ulps: amount(node.get("ulps"))? as u64,
                integers: amount(node.get("integers"))? as u64,
            }
        } else {
            let both = amount(Some(node))?;
            Tolerance { absolute: both, relative: both, ..Tolerance::EXACT }
        };
        if own.is_some_and(|scalar| !scalar.is_float()) {
            tolerance.integers = tolerance.integers.max(tolerance.absolute as u64);
        }
        Ok(tolerance)
    }
}

fn data_type(node: &Node, pointee: Option<&DataType>) -> Result<DataType> {
    let name = node.text()?;
    let own = pointee.filter(|pointee| pointee.name() == name).cloned();
    own.or_else(|| DataType::named(name)).ok_or_else(|| {
        let names = Scalar::ELEMENTS.map(Scalar::name);
        node.mistake(format!("`{name}` is not a scalar or vector type of OpenCL C"))
            .suggest(name, "scalars", &names)
    })
}
