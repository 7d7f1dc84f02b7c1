//! NumPy's `.npy` format: a header that is a Python dictionary, and then the bytes.

use std::io::Read;
use std::path::Path;

use clinic_sema::types::Scalar;

use super::DataType;

const MAGIC: &[u8] = b"\x93NUMPY";
/// The data begins at a multiple of this.
const ALIGNMENT: usize = 64;

pub(crate) struct Header {
    /// `None` for records, or bare bytes.
    pub(crate) scalar: Option<Scalar>,
    /// Of records, the types of their numbers.
    pub(crate) fields: Vec<Scalar>,
    pub(crate) is_big_endian: bool,
    /// A complex number counts as a last dimension of 2.
    pub(crate) shape: Vec<usize>,
    /// Where the data begins.
    pub(crate) start: u64,
}

pub(crate) fn is_named(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

/// The error completes a sentence about the file.
pub(crate) fn read_header(mut file: impl Read) -> Result<Header, String> {
    let damaged = || "has a damaged header".to_owned();
    let mut lead = [0; 8];
    if file.read_exact(&mut lead).is_err() || !lead.starts_with(MAGIC) {
        return Err("is not in NumPy's format; give raw data another ending".to_owned());
    }
    let (mut length, width) = ([0; 4], if lead[MAGIC.len()] == 1 { 2 } else { 4 });
    file.read_exact(&mut length[..width]).map_err(|_| damaged())?;
    let (length, mut text) = (u64::from(u32::from_le_bytes(length)), Vec::new());
    file.take(length).read_to_end(&mut text).map_err(|_| damaged())?;
    let text = String::from_utf8_lossy(&text).replace('"', "'").replace(' ', "");
    let after = |key: &str| Some(text.rsplit_once(&format!("'{key}':"))?.1);

    let shape = after("shape").and_then(|rest| rest.strip_prefix('(')?.split(')').next());
    let shape = shape.ok_or_else(damaged)?.split_terminator(',');
    let mut shape = shape
        .map(|size| size.trim_end_matches('L').parse().map_err(|_| damaged()))
        .collect::<Result<Vec<usize>, _>>()?;
    if after("fortran_order").ok_or_else(damaged)?.starts_with("True")
        && shape.iter().filter(|&&size| size > 1).count() > 1
    {
        return Err("is in Fortran order; save `numpy.ascontiguousarray` of it".to_owned());
    }
    let description = after("descr").ok_or_else(damaged)?;
    let name = description.strip_prefix('\'').and_then(|rest| rest.split('\'').next());
    let scalar = match name.map(|name| name.trim_start_matches(['<', '>', '|', '='])) {
        None => None,
        Some(bytes) if bytes.starts_with(['V', 'S']) => None,
        Some("b1") => Some(Scalar::UChar),
        Some(complex @ ("c8" | "c16")) => {
            shape.push(2);
            Some(if complex == "c8" { Scalar::Float } else { Scalar::Double })
        }
        Some(name) => Some(
            with_code(name).ok_or_else(|| format!("has the dtype `{name}`, which OpenCL lacks"))?,
        ),
    };
    let fields =
        description.split('\'').filter_map(|it| with_code(it.strip_prefix(['<', '>', '|'])?));
    let (fields, is_big_endian) = (fields.collect(), description.contains("'>"));
    Ok(Header { scalar, fields, is_big_endian, shape, start: (lead.len() + width) as u64 + length })
}

/// Lanes and arrays are further dimensions. A vector of three has four lanes, as it does in memory.
pub(super) fn header(element: &DataType, shape: &[usize]) -> Vec<u8> {
    let text = format!("{{'descr': {}", describe(element, shape.to_vec(), ", 'shape': "));
    let text = text + ", 'fortran_order': False}";
    let width = if text.len() + ALIGNMENT < u16::MAX.into() { 2 } else { 4 };
    let lead = MAGIC.len() + 2 + width;
    let length = (lead + text.len() + 1).next_multiple_of(ALIGNMENT) - lead;
    let padding = " ".repeat(length - text.len() - 1) + "\n";
    let version = [width as u8 / 2, 0];
    [MAGIC, &version, &length.to_le_bytes()[..width], text.as_bytes(), padding.as_bytes()].concat()
}

/// The dtype, `between`, and the shape.
fn describe(ty: &DataType, mut shape: Vec<usize>, between: &str) -> String {
    let dtype = match ty {
        DataType::Array(element, length) => {
            shape.push(*length);
            return describe(element, shape, between);
        }
        &DataType::Vector(scalar, lanes) => {
            shape.extend((lanes > 1).then(|| usize::from(lanes).next_power_of_two()));
            format!("'<{}'", code(scalar))
        }
        DataType::Record(record) => {
            let padding =
                |size| if size > 0 { format!("('', '|V{size}'), ") } else { String::new() };
            let (mut fields, mut end) = (String::new(), 0);
            for (name, offset, ty) in record.distinct() {
                if let Some(gap) = offset.checked_sub(end) {
                    let name = name.replace(|character: char| !character.is_ascii(), "_");
                    fields +=
                        &format!("{}('{name}', {}), ", padding(gap), describe(ty, vec![], ", "));
                    end = offset + ty.size();
                }
            }
            format!("[{fields}{}]", padding(record.size - end))
        }
    };
    format!("{dtype}{between}({})", shape.iter().map(|size| format!("{size},")).collect::<String>())
}

fn with_code(name: &str) -> Option<Scalar> {
    Scalar::ELEMENTS.into_iter().find(|&scalar| code(scalar) == name)
}

fn code(scalar: Scalar) -> String {
    format!("{}{}", &DataType::numpy_name(scalar)[..1], scalar.size())
}
