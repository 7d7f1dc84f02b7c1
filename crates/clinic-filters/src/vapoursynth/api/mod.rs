//! The part of VapourSynth's API 4.0 that the plug-in needs, made safe. The `vapoursynth` crate ends
//! the process on a panic, and cannot share planes between frames.

/// Calls a function of the table. Later versions have more, so no reference to the whole is made.
macro_rules! call {
    ($api:expr, $function:ident($($argument:expr),*)) => {
        (*$api.0).$function.expect("API 4.0 has this function")($($argument),*)
    };
}

mod frame;
mod function;
mod node;

use std::ffi::{CStr, CString, c_int};

use vapoursynth_sys::{VSAPI, VSMapAppendMode_maReplace};

pub(super) use self::frame::{Frame, NewFrame};
pub(super) use self::function::{Call, Function, register};
pub(super) use self::node::{Node, Render, Request};
use crate::failure::Failure;

const REPLACE: c_int = VSMapAppendMode_maReplace as c_int;

/// VapourSynth's table of functions, which lasts as long as the process.
#[derive(Clone, Copy)]
struct Api(*const VSAPI);

/// Scripts are shown only this text, so it names the function.
fn message(function: &CStr, failure: &Failure) -> CString {
    let text = format!("clinic.{}: {failure}", function.to_string_lossy());
    CString::new(text.replace('\0', "")).unwrap_or_default()
}
