//! One call, and the memory that its arguments point to.
//!
//! A driver that refuses a call may not have dereferenced its pointers, so they may be invalid. They are read
//! through the operating system, which answers a bad address with an error.

use clinic_os::memory;

use crate::{Function, Kind};

/// The most items of a list that are read.
const LONGEST_LIST: u64 = 4096;

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub function: &'static Function,
    /// Which of the process's dispatch tables it came through.
    pub route: usize,
    /// One for each parameter. A signed number has been extended with its sign.
    pub arguments: &'a [u64],
    /// The handle or the address that the function returned, if it returns one.
    pub result: u64,
    pub status: i32,
}

/// What the driver reads or writes behind the pointers of a call. Its outputs are known only after a success.
#[derive(Clone, Copy, Default)]
pub struct Accessed<'a> {
    /// The handles that the call has listed, or has waited for.
    pub handles: &'a [usize],
    /// A command's new event, or 0.
    pub event: usize,
    pub global_size: &'a [usize],
    pub local_size: &'a [usize],
    /// The value for a kernel's parameter, if it has the size of a handle.
    pub argument: Option<usize>,
    /// The answer to `CL_EVENT_COMMAND_EXECUTION_STATUS`.
    pub execution_status: Option<i32>,
}

impl Call<'_> {
    /// The argument for the first of these parameters that the function has. `|` separates their names.
    pub(crate) fn argument(&self, names: &str) -> Option<u64> {
        names.split('|').find_map(|name| Some(self.arguments[self.function.position(name)?]))
    }

    /// The position, the name, the kind and the value of each parameter.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = (usize, &'static str, Kind, u64)> {
        let parameters = self.function.parameters.iter().zip(self.arguments).enumerate();
        parameters.map(|(index, (&(name, kind), &value))| (index, name, kind, value))
    }

    /// The list of handles at this position, which follows its count.
    pub(crate) fn list(&self, index: usize) -> Option<Vec<u64>> {
        words(self.arguments[index], self.arguments[index - 1])
    }

    /// The sizes of a launch that are in this parameter.
    pub(crate) fn sizes(&self, name: &str) -> Option<Vec<u64>> {
        words(self.argument(name)?, self.argument("work_dim").filter(|it| (1..=3).contains(it))?)
    }

    pub(crate) fn triple(&self, name: &str) -> Option<[u64; 3]> {
        words(self.argument(name)?, 3)?.try_into().ok()
    }

    /// The names and values in the function's list of properties.
    pub(crate) fn properties(&self) -> Option<Vec<(u64, u64)>> {
        const MOST_PAIRS: u64 = 64;
        let (address, width) = self.parameters().find_map(|(_, _, kind, value)| match kind {
            Kind::Properties(_) => Some((value, size_of::<u64>())),
            Kind::AddressProperties(_) => Some((value, size_of::<usize>())),
            _ => None,
        })?;
        let item = |index| number(&bytes(address.checked_add(index * width as u64)?, width)?);
        let pairs = (0..MOST_PAIRS).map_while(|pair| {
            Some((item(2 * pair).filter(|&name| name != 0)?, item(2 * pair + 1)?))
        });
        Some(pairs.collect())
    }

    /// The value of the first property with this name.
    pub(crate) fn property(&self, name: u32) -> Option<u64> {
        Some(self.properties()?.into_iter().find(|it| it.0 == u64::from(name))?.1)
    }
}

pub(crate) fn bytes(address: u64, size: usize) -> Option<Vec<u8>> {
    (address != 0).then(|| memory::read(address as usize, size))?
}

/// Reads `count` handles or `size_t`.
pub(crate) fn words(address: u64, count: u64) -> Option<Vec<u64>> {
    Some(as_words(&bytes(address, count.min(LONGEST_LIST) as usize * size_of::<usize>())?))
}

/// The channel order and the data type of a `cl_image_format`.
pub(crate) fn image_format(address: u64) -> Option<[u32; 2]> {
    as_format(&bytes(address, 2 * size_of::<u32>())?)
}

/// A C string, or the start of a very long one.
pub(crate) fn text(address: u64) -> Option<String> {
    /// No piece crosses the end of a page.
    const PIECE: u64 = 1024;
    let mut read = Vec::new();
    while !read.contains(&0) && read.len() < 8 * PIECE as usize {
        let next = address.checked_add(read.len() as u64)?;
        read.extend(bytes(next, (PIECE - next % PIECE) as usize)?);
    }
    Some(as_text(&read))
}

/// An unsigned number of 32 or 64 bits.
pub(crate) fn number(bytes: &[u8]) -> Option<u64> {
    let narrow = bytes.try_into().map(|bytes| u32::from_ne_bytes(bytes).into());
    narrow.or(bytes.try_into().map(u64::from_ne_bytes)).ok()
}

pub(crate) fn as_words(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().map(|&word| usize::from_ne_bytes(word) as u64).collect()
}

pub(crate) fn as_format(bytes: &[u8]) -> Option<[u32; 2]> {
    let (&[order, data_type], []) = bytes.as_chunks() else { return None };
    Some([order, data_type].map(u32::from_ne_bytes))
}

pub(crate) fn as_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}
