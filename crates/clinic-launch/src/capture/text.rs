//! The text of a captured launch, laid out as a person would write it.

use std::fmt::Write;

use clinic_sema::types::Scalar;

use super::sources::MAIN;
use super::{Data, Kind, Outline, Parameter, Record};
use crate::data::lz4;
use crate::image::geometry;
use crate::plan::BYTES;
use crate::{Argument, DataType, FIRST_VERSION, Number, VERSION};

/// A value with more bytes than this is no easier to read as numbers.
const LARGEST_SPELT: usize = 4096;

impl Record {
    /// `outputs` has an item for each writable memory.
    pub(super) fn text(
        &self,
        units: &[String],
        inputs: &[Data],
        outputs: Option<&[Data]>,
    ) -> String {
        let mut text = format!("# Captured on {}\n", self.device.replace(char::is_control, " "));
        if outputs.is_none() {
            text += "# The kernel was not seen to end, or its outputs did not fit, so none are expected.\n";
        }
        let is_compressed =
            |data: &Data| matches!(data, Data::File(name) if name.ends_with(lz4::ENDING));
        let has_compressed = inputs.iter().chain(outputs.unwrap_or_default()).any(is_compressed);
        let version = if has_compressed { VERSION } else { FIRST_VERSION };
        _ = writeln!(text, "version = {version}\n{}", self.program(units));
        _ = writeln!(text, "kernel = {}", string(&self.signature.kernel));
        let [offset, global, local] = &self.shape;
        for (key, sizes) in [("global", global), ("local", local), ("offset", offset)] {
            if sizes.iter().any(|&size| size > 0) {
                _ = writeln!(text, "{key} = {sizes:?}");
            }
        }

        let mut outputs = outputs.unwrap_or_default().iter();
        let contents: Vec<_> = (self.memories.iter().zip(inputs))
            .map(|(memory, input)| (input, memory.is_writable.then(|| outputs.next()).flatten()))
            .collect();
        let (mut arguments, mut buffers) = (String::new(), String::new());
        for (parameter, argument) in self.signature.parameters.iter().zip(&self.arguments) {
            let value = match (argument, &parameter.kind) {
                (Argument::Value(bytes), Kind::Value(ty)) => value(ty, bytes),
                (Argument::Value(bytes), _) => hexadecimal(bytes),
                (Argument::Null, _) => string("null"),
                (Argument::Sampler(sampler), _) => sampler.text(),
                (Argument::Local(size), kind) => {
                    let each =
                        if let Kind::Local(Some(element)) = kind { element.size() } else { 1 };
                    match size.is_multiple_of(each) {
                        true => format!("{{ local = {} }}", size / each),
                        false => format!("{{ bytes = {size} }}"),
                    }
                }
                (Argument::Memory(index) | Argument::Part(index, _), _) => {
                    let users: Vec<_> = self.users(*index).collect();
                    let (definition, each) =
                        definition(self.memories[*index], &users, contents[*index]);
                    // A shared buffer's name has a `-`, so it cannot clash with a parameter's.
                    let name =
                        users.iter().map(|(user, _)| &*user.name).collect::<Vec<_>>().join("-");
                    if users.len() > 1 && users[0].0.name == parameter.name {
                        _ = writeln!(buffers, "{} = {definition}", key(&name));
                    }
                    match argument {
                        Argument::Part(_, bytes) => {
                            let (name, offset, count) =
                                (string(&name), bytes.start / each, bytes.len() / each);
                            format!("{{ buffer = {name}, offset = {offset}, count = {count} }}")
                        }
                        _ if users.len() > 1 => string(&name),
                        _ => definition,
                    }
                }
            };
            _ = writeln!(arguments, "{} = {value}", key(&parameter.name));
        }
        for (table, entries) in [("arguments", arguments), ("buffers", buffers)] {
            if !entries.is_empty() {
                _ = write!(text, "\n[{table}]\n{entries}");
            }
        }
        text
    }

    fn program(&self, folders: &[String]) -> String {
        let units = folders.iter().zip(&self.sources.units);
        let mut units = units
            .map(|(folder, unit)| (string(&format!("{folder}/{MAIN}")), string(&unit.options)));
        match &self.sources.link_options {
            Some(options) => {
                let units = units.map(|(path, options)| {
                    format!("  {{ file = {path}, options = {options} }},\n")
                });
                format!(
                    "source = [\n{}]\nlink_options = {}",
                    units.collect::<String>(),
                    string(options)
                )
            }
            None => {
                let (path, options) = units.next().unwrap_or_default();
                format!("source = {path}\noptions = {options}")
            }
        }
    }

    /// The parameters that are given this memory, or a part of it.
    fn users(&self, memory: usize) -> impl Iterator<Item = (&Parameter, &Argument)> {
        self.signature.parameters.iter().zip(&self.arguments).filter(move |(_, argument)| {
            matches!(argument, Argument::Memory(index) | Argument::Part(index, _) if *index == memory)
        })
    }
}

/// A memory's table, and the size of the elements that it counts.
fn definition(
    memory: Outline,
    users: &[(&Parameter, &Argument)],
    (input, output): (&Data, Option<&Data>),
) -> (String, usize) {
    let (mut keys, mut each) = (Vec::new(), 1);
    match (&users[0].0.kind, memory.image) {
        (&Kind::Image { image, .. }, Some(shape)) => {
            let sizes =
                geometry(image).map(|(_, keys)| keys).unwrap_or_default().iter().zip(shape.region);
            keys.extend(sizes.map(|(key, size)| format!("{key} = {size}")));
            let [channels, format] = shape.names().map(string);
            keys.push(format!("channels = {channels}, format = {format}"));
        }
        (Kind::Buffer { element: Some(element), .. }, _) => {
            let fits = |size: usize| size.is_multiple_of(element.size());
            let has_whole_parts = users.iter().all(|(_, argument)| match argument {
                Argument::Part(_, bytes) => fits(bytes.start) && fits(bytes.end),
                _ => true,
            });
            if fits(memory.size) && has_whole_parts {
                each = element.size();
            } else {
                keys.push("type = \"uchar\"".to_owned());
            }
        }
        _ => {}
    }
    keys.extend(memory.image.is_none().then(|| format!("count = {}", memory.size / each)));
    if let Data::File(path) = input {
        keys.push(format!("file = {}", string(path)));
    }
    keys.extend(output.map(|output| match output {
        Data::Zeros => "expect = 0".to_owned(),
        Data::File(path) => format!("expect = {}", string(path)),
    }));
    (format!("{{ {} }}", keys.join(", ")), each)
}

fn value(ty: &DataType, bytes: &[u8]) -> String {
    let list = |part: &DataType, count: usize| {
        let parts = (0..count).map(|index| value(part, &bytes[index * part.size()..]));
        format!("[{}]", parts.collect::<Vec<_>>().join(", "))
    };
    match ty {
        _ if ty.size() > LARGEST_SPELT => hexadecimal(&bytes[..ty.size()]),
        &DataType::Vector(scalar, 1) => number(scalar, &bytes[..ty.size()]),
        &DataType::Vector(scalar, lanes) => list(&DataType::Vector(scalar, 1), lanes.into()),
        DataType::Array(element, length) => list(element, *length),
        // Nothing tells which member of a union is meant.
        DataType::Record(record) if record.distinct().count() < record.members.len() => {
            hexadecimal(&bytes[..ty.size()])
        }
        DataType::Record(record) => {
            let members = record.members.iter();
            let members = members.map(|(name, offset, ty)| {
                format!("{} = {}", key(name), value(ty, &bytes[*offset..]))
            });
            format!("{{ {} }}", members.collect::<Vec<_>>().join(", "))
        }
    }
}

/// The shortest text that is read back as the same bits.
fn number(scalar: Scalar, bytes: &[u8]) -> String {
    match Number::read(scalar, bytes) {
        // TOML's integers are signed.
        Number::Integer(integer) if integer > i64::MAX.into() => format!("\"{integer:#x}\""),
        Number::Integer(integer) => integer.to_string(),
        Number::Float(float) if float.is_nan() => hexadecimal(bytes),
        number @ Number::Float(float) => {
            let (short, mut read) = (number.to_string(), [0; 8]);
            Number::Float(short.parse().unwrap_or_default()).write(scalar, &mut read);
            if read.starts_with(bytes) { short } else { format!("{float:?}") }
        }
    }
}

fn hexadecimal(bytes: &[u8]) -> String {
    format!("\"{BYTES}{}\"", hex::encode(bytes))
}

fn string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn key(name: &str) -> String {
    let is_bare = name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
    if is_bare { name.to_owned() } else { string(name) }
}
