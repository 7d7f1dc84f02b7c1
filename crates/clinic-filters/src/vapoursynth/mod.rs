//! The VapourSynth plug-in: its functions, and their arguments.

mod api;
mod filter;
mod format;

use std::ffi::CStr;

use clinic_kernels::images::Filter;
use clinic_kernels::runtime::Context;
use vapoursynth_sys::{VSPLUGINAPI, VSPlugin};

use self::api::{Call, Function, Node};
use self::filter::{Output, VideoFilter};
use crate::devices;
use crate::failure::{Failure, Result};
use crate::parameters::Parameters;

/// Up to `device`, these are KNLMeansCL's arguments, in their order.
static DENOISE: Function = Function {
    name: c"KNLMeansCL",
    arguments: c"clip:vnode;d:int:opt;a:int:opt;s:int:opt;h:float:opt;channels:data:opt;\
        wmode:int:opt;wref:float:opt;rclip:vnode:opt;device_type:data:opt;device_id:int:opt;\
        ocl_x:int:opt;ocl_y:int:opt;ocl_r:int:opt;info:int:opt;mode_9_to_15bits:int:opt;\
        device:data:opt;",
    body: denoise,
};

static EDGES: Function = Function {
    name: c"Edges",
    arguments: c"clip:vnode;device_type:data:opt;device_id:int:opt;device:data:opt;",
    body: edges,
};

/// # Safety
/// VapourSynth calls it, as it loads the library.
#[unsafe(no_mangle)]
unsafe extern "C" fn VapourSynthPluginInit2(plugin: *mut VSPlugin, api: &VSPLUGINAPI) {
    let names = [c"org.clinic.filters", c"clinic", c"Non-local means and Sobel edges on OpenCL"];
    // SAFETY: these are VapourSynth's own.
    unsafe { api::register(plugin, api, names, &[&DENOISE, &EDGES]) }
}

fn denoise(call: &Call) -> Result<Node> {
    let (clip, guide) = (required(call, c"clip")?, call.node(c"rclip"));
    let format = format::of(clip.info())?;
    if let Some(guide) = &guide {
        format::check_guide(guide.info(), clip.info())?;
    }
    let parameters = Parameters {
        d: call.integer(c"d"),
        a: call.integer(c"a"),
        s: call.integer(c"s"),
        h: call.float(c"h"),
        channels: call.text(c"channels"),
        wmode: call.integer(c"wmode"),
        wref: call.float(c"wref"),
        is_guided: guide.is_some(),
    };
    let (settings, context) = (parameters.settings()?, open_device(call)?);
    let filter = Filter::denoise(&context, format, &settings)?;
    let node = VideoFilter::create(call, filter, clip, guide, Output::Alike);
    if call.integer(c"info").unwrap_or(0) == 0 {
        return Ok(node);
    }
    let (device, version) = (context.device(), env!("CARGO_PKG_VERSION"));
    let caption = format!(
        "Clinic {version}\n{}\n{}, {}, driver {}\nd={} a={} s={} h={}",
        device.name,
        device.platform,
        device.version,
        device.driver,
        settings.frame_radius,
        settings.search_radius,
        settings.patch_radius,
        settings.strength,
    );
    call.caption(&node, &caption)
}

fn edges(call: &Call) -> Result<Node> {
    let clip = required(call, c"clip")?;
    let format = format::of(clip.info())?;
    let filter = Filter::edges(&open_device(call)?, format)?;
    Ok(VideoFilter::create(call, filter, clip, None, Output::Mask))
}

fn required(call: &Call, name: &CStr) -> Result<Node> {
    call.node(name).ok_or_else(|| Failure::Argument(format!("{name:?} is missing")))
}

fn open_device(call: &Call) -> Result<Context> {
    match (call.text(c"device"), call.text(c"device_type"), call.integer(c"device_id")) {
        (Some(device), None, None) => devices::open(Some(&device)),
        (None, kind, id) => devices::open_of_type(kind.as_deref().unwrap_or("auto"), id),
        _ => Err(Failure::Argument("give either device, or device_type and device_id".to_owned())),
    }
}
