//! A call in words, for `--calls`.

use clinic_protocol::LoggedCall;
use opencl_sys::*;

use crate::call::{self, Accessed, Call};
use crate::causes::{ImageRequest, show_format};
use crate::constants::{DEVICE_TYPES, IMAGE_TYPES, MEMORY_FLAGS, QUEUE_FLAGS};
use crate::objects::Objects;
use crate::statuses::Named;
use crate::{Function, Kind, Parameter, Role, Takes};

const MOST_ITEMS: usize = 16;
const MOST_BYTES: u64 = 128;
const MOST_CHARACTERS: usize = 200;

/// The queries whose answer is text have names that end in one of these.
const OF_TEXT: &str = "NAME NAMES VENDOR PROFILE EXTENSIONS SOURCE OPTIONS LOG ATTRIBUTES IN_KERNELS \
    PLATFORM_VERSION DEVICE_VERSION DRIVER_VERSION _C_VERSION IL_VERSION";

/// `parameter` is the kernel's, if the call names one.
pub(crate) fn describe(
    call: &Call,
    accessed: &Accessed,
    parameter: Option<&Parameter>,
    objects: &Objects,
) -> LoggedCall {
    let describer = Describer { call, accessed, parameter, objects };
    let shown = call.parameters().filter(|(_, _, kind, _)| !matches!(kind, Kind::Status));
    let arguments = shown.map(|(index, name, kind, value)| {
        (name.to_owned(), describer.argument(index, kind, value).unwrap_or_else(|| address(value)))
    });
    let outcome = match call.function.role {
        Role::HasNoStatus | Role::Allocates => address(call.result),
        _ if call.status != CL_SUCCESS || call.function.status.is_none() => {
            Named(call.status).to_string()
        }
        Role::Creates(_) => describer.handle(call.result),
        _ => address(call.result),
    };
    LoggedCall {
        process: std::process::id(),
        function: call.function.name.to_owned(),
        arguments: arguments.collect(),
        status: call.status,
        outcome,
    }
}

struct Describer<'a> {
    call: &'a Call<'a>,
    accessed: &'a Accessed<'a>,
    parameter: Option<&'a Parameter>,
    objects: &'a Objects,
}

impl Describer<'_> {
    /// `None` where the address is all that can be said.
    fn argument(&self, index: usize, kind: Kind, value: u64) -> Option<String> {
        let (call, has_succeeded) = (self.call, self.call.status == CL_SUCCESS);
        let handles = |handles: Vec<u64>| list(handles.into_iter().map(|it| self.handle(it)));
        let numbers = |numbers: Vec<u64>| list(numbers.iter().map(u64::to_string));
        let name = call.function.parameters[index].0;
        Some(match kind {
            Kind::Number
                if name == "arg_index"
                    && let Some(it) = self.parameter =>
            {
                format!("{value}:{}", it.name)
            }
            Kind::Required if name == "strings" => self.source(value)?,
            Kind::Number => value.to_string(),
            Kind::Signed => (value as i64).to_string(),
            Kind::Boolean | Kind::Blocking => {
                (if value == 0 { "CL_FALSE" } else { "CL_TRUE" }).to_owned()
            }
            Kind::Constant(names) | Kind::Query(names) => names.show(value),
            Kind::Flags(names) => names.show_bits(value),
            Kind::Handle(_) | Kind::OptionalHandle(_) => self.handle(value),
            Kind::Handles(_) | Kind::SomeHandles(_) | Kind::WaitList => handles(call.list(index)?),
            Kind::Text | Kind::OptionalText => format!("{:?}", call::text(value)?),
            Kind::Bytes => {
                let size = call.arguments[index - 1];
                self.typed_value(value, size).or_else(|| self.value(value, size))?
            }
            Kind::Sizes => numbers(call.sizes(name)?),
            Kind::Triple => numbers(call::words(value, 3)?),
            Kind::Region => numbers(call::words(value, 2)?),
            Kind::Properties(names) | Kind::AddressProperties(names) if value != 0 => {
                list(call.properties()?.into_iter().map(|(name, value)| {
                    let is_of_queue = name == u64::from(CL_QUEUE_PROPERTIES);
                    let value =
                        if is_of_queue { QUEUE_FLAGS.show_bits(value) } else { self.handle(value) };
                    format!("{}: {value}", names.show(name))
                }))
            }
            Kind::Format => format!("[{}]", show_format(call::image_format(value)?)),
            Kind::Description => {
                let image = ImageRequest::of(call)?;
                format!("[{}, {}]", IMAGE_TYPES.show(image.kind.into()), image.shape())
            }
            Kind::NewHandles(_) if has_succeeded && value != 0 => {
                handles(self.accessed.handles.iter().map(|&handle| handle as u64).collect())
            }
            Kind::NewEvent if has_succeeded => self.handle(self.accessed.event as u64),
            Kind::Answer if has_succeeded => self.answer(index)?,
            _ => return None,
        })
    }

    fn handle(&self, handle: u64) -> String {
        self.objects.label(handle).unwrap_or_else(|| address(handle))
    }

    /// The first of a program's strings.
    fn source(&self, strings: u64) -> Option<String> {
        let first = *call::words(strings, self.call.argument("count")?.min(1))?.first()?;
        let text = match call::words(self.call.argument("lengths")?, 1).as_deref() {
            Some(&[length @ 1..=u64::MAX]) => {
                call::as_text(&call::bytes(first, (length as usize).min(MOST_CHARACTERS + 1))?)
            }
            _ => call::text(first)?,
        };
        Some(quote(&text))
    }

    fn answer(&self, index: usize) -> Option<String> {
        let &[room, answer, size] = self.call.arguments[index - 1..].first_chunk()?;
        let size = call::words(size, 1).map_or(room, |size| size[0].min(room));
        let start = call::bytes(answer, (size as usize).min(MOST_CHARACTERS + 1))?;
        let (query, number) = (self.call.argument("param_name")? as u32, call::number(&start));
        let name = Function::answering(query).map_or("", |(_, name)| name);
        let words = || call::words(answer, size / size_of::<usize>() as u64);
        Some(match query {
            _ if OF_TEXT.split(' ').any(|end| name.ends_with(end)) => quote(&call::as_text(&start)),
            CL_DEVICE_TYPE => DEVICE_TYPES.show_bits(number?),
            CL_MEM_FLAGS => MEMORY_FLAGS.show_bits(number?),
            CL_QUEUE_PROPERTIES | CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => {
                QUEUE_FLAGS.show_bits(number?)
            }
            CL_EVENT_COMMAND_EXECUTION_STATUS | CL_PROGRAM_BUILD_STATUS => {
                (number? as i32).to_string()
            }
            CL_CONTEXT_DEVICES | CL_PROGRAM_DEVICES => {
                list(words()?.into_iter().map(|it| self.handle(it)))
            }
            CL_DEVICE_MAX_WORK_ITEM_SIZES
            | CL_KERNEL_COMPILE_WORK_GROUP_SIZE
            | CL_PROGRAM_BINARY_SIZES => list(words()?.iter().map(u64::to_string)),
            _ => self.value(answer, size)?,
        })
    }

    /// A number or a vector, as the kernel's parameter reads it.
    fn typed_value(&self, at: u64, size: u64) -> Option<String> {
        let Takes::Value(name, expected) = &self.parameter?.takes else { return None };
        let bytes =
            call::bytes(at, expected.filter(|&it| it == size && it <= MOST_BYTES)? as usize)?;
        let element = name.trim_end_matches(|it: char| it.is_ascii_digit());
        let Ok(count @ 2..=16) = name[element.len()..].parse::<usize>() else {
            return scalar(name, &bytes);
        };
        let lanes = bytes.chunks((bytes.len() / count.next_power_of_two()).max(1)).take(count);
        Some(list(lanes.map(|lane| scalar(element, lane)).collect::<Option<Vec<_>>>()?.into_iter()))
    }

    /// Shows bytes of an unknown type as a handle, as an integer, or else in hexadecimal in the order of
    /// memory.
    fn value(&self, at: u64, size: u64) -> Option<String> {
        let bytes = call::bytes(at, size.min(MOST_BYTES) as usize)?;
        if let Some(number) = call::number(&bytes) {
            let plain =
                || if number < 1 << 40 { number.to_string() } else { format!("{number:#x}") };
            return Some(self.objects.label(number).unwrap_or_else(plain));
        }
        let digits = Vec::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
        Some(format!("<{}{}>", digits.join(" "), if size > MOST_BYTES { " ..." } else { "" }))
    }
}

/// One lane of a kernel's argument.
fn scalar(type_name: &str, bytes: &[u8]) -> Option<String> {
    macro_rules! decode {
        ($($name:literal: $ty:ty),+) => {
            match type_name {
                $($name => format!("{:?}", <$ty>::from_ne_bytes(bytes.try_into().ok()?)),)+
                _ => return None,
            }
        };
    }
    Some(decode!("char": i8, "uchar": u8, "short": i16, "ushort": u16, "int": i32, "uint": u32,
        "long": i64, "ulong": u64, "float": f32, "double": f64))
}

/// The start of a text, on one line.
fn quote(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(MOST_CHARACTERS)];
    format!("{start:?}{}", if start.len() < text.len() { "..." } else { "" })
}

fn address(value: u64) -> String {
    if value == 0 { "NULL".to_owned() } else { format!("{value:#x}") }
}

fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = (items.len() > MOST_ITEMS).then(|| "...".to_owned());
    format!("[{}]", Vec::from_iter(items.take(MOST_ITEMS).chain(more)).join(", "))
}
