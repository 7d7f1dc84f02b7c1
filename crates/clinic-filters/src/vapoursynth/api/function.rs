//! Functions that scripts call.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::from_ref;

use vapoursynth_sys::{VSAPI, VSCore, VSDataTypeHint_dtUtf8, VSMap, VSPLUGINAPI, VSPlugin};

use super::{Api, Node, REPLACE, Render, message, node};
use crate::failure::{Failure, Result, guard};

pub(crate) struct Function {
    pub(crate) name: &'static CStr,
    pub(crate) arguments: &'static CStr,
    pub(crate) body: fn(&Call) -> Result<Node>,
}

/// One call of a [`Function`]. VapourSynth has checked the names and types of its arguments.
pub(crate) struct Call {
    api: Api,
    core: *mut VSCore,
    function: &'static CStr,
    arguments: *const VSMap,
}

/// The names are the plug-in's identifier, its namespace and its description.
///
/// # Safety
/// `plugin` and `api` are what VapourSynth gave the entry point.
pub(crate) unsafe fn register(
    plugin: *mut VSPlugin,
    api: &VSPLUGINAPI,
    names: [&CStr; 3],
    functions: &[&'static Function],
) {
    let (Some(configure), Some(register)) = (api.configPlugin, api.registerFunction) else {
        return;
    };
    let version = |major: c_int, minor: c_int| major << 16 | minor;
    let [major, minor] = [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR")]
        .map(|part| part.parse().unwrap_or(0));
    let [identifier, namespace, description] = names.map(CStr::as_ptr);
    // SAFETY: VapourSynth copies the texts, and gives each function's data to `enter`, which only reads it.
    unsafe {
        configure(
            identifier,
            namespace,
            description,
            version(major, minor),
            version(4, 0),
            0,
            plugin,
        );
        for &function in functions {
            let [name, arguments, result] =
                [function.name, function.arguments, c"clip:vnode;"].map(CStr::as_ptr);
            let data = from_ref(function).cast_mut().cast();
            register(name, arguments, result, Some(enter), data, plugin);
        }
    }
}

unsafe extern "C" fn enter(
    arguments: *const VSMap,
    results: *mut VSMap,
    function: *mut c_void,
    core: *mut VSCore,
    api: *const VSAPI,
) {
    // SAFETY: `register` gave this data.
    let (function, api) = (unsafe { &*function.cast::<Function>() }, Api(api));
    let outcome =
        guard(|| (function.body)(&Call { api, core, function: function.name, arguments }));
    // SAFETY: the map takes its own reference to the node, and its own copy of the text.
    unsafe {
        match outcome {
            Ok(node) => _ = call!(api, mapSetNode(results, c"clip".as_ptr(), node.handle, REPLACE)),
            Err(failure) => {
                call!(api, mapSetError(results, message(function.name, &failure).as_ptr()));
            }
        }
    }
}

impl Call {
    pub(crate) fn integer(&self, name: &CStr) -> Option<i64> {
        // SAFETY: the map lasts for the call, and a missing key only sets the error.
        present(|error| unsafe {
            call!(self.api, mapGetInt(self.arguments, name.as_ptr(), 0, error))
        })
    }

    pub(crate) fn float(&self, name: &CStr) -> Option<f64> {
        // SAFETY: as in `integer`.
        present(|error| unsafe {
            call!(self.api, mapGetFloat(self.arguments, name.as_ptr(), 0, error))
        })
    }

    pub(crate) fn text(&self, name: &CStr) -> Option<String> {
        // SAFETY: as in `integer`, and the map's data ends with a zero.
        unsafe {
            present(|error| call!(self.api, mapGetData(self.arguments, name.as_ptr(), 0, error)))
                .map(|text| CStr::from_ptr(text).to_string_lossy().into_owned())
        }
    }

    pub(crate) fn node(&self, name: &CStr) -> Option<Node> {
        // SAFETY: the map lasts for the call.
        unsafe { node_in(self.api, self.arguments, name) }
    }

    pub(crate) fn create_node(&self, filter: impl Render) -> Node {
        // SAFETY: the core outlives its nodes.
        unsafe { node::create(self.api, self.core, self.function, filter) }
    }

    /// `clip` with `text` drawn on it, by VapourSynth's own `text.Text`.
    pub(crate) fn caption(&self, clip: &Node, text: &str) -> Result<Node> {
        let (api, length, hint) = (self.api, text.len() as c_int, VSDataTypeHint_dtUtf8 as c_int);
        // SAFETY: both maps are this function's own, and nothing in them is used once they are freed.
        unsafe {
            let plugin = call!(api, getPluginByNamespace(c"text".as_ptr(), self.core));
            if plugin.is_null() {
                return Err(Failure::Runtime("info needs the plug-in `text`".to_owned()));
            }
            let (arguments, text) = (call!(api, createMap()), text.as_ptr().cast());
            call!(api, mapSetNode(arguments, c"clip".as_ptr(), clip.handle, REPLACE));
            call!(api, mapSetData(arguments, c"text".as_ptr(), text, length, hint, REPLACE));
            let results = call!(api, invoke(plugin, c"Text".as_ptr(), arguments));
            let outcome = match call!(api, mapGetError(results)) {
                error if error.is_null() => node_in(api, results, c"clip").ok_or("no clip".into()),
                error => Err(CStr::from_ptr(error).to_string_lossy().into_owned()),
            };
            call!(api, freeMap(arguments));
            call!(api, freeMap(results));
            outcome.map_err(|cause| Failure::Argument(format!("info cannot be shown: {cause}")))
        }
    }
}

/// # Safety
/// `map` is valid, and what it has under `name` is video.
unsafe fn node_in(api: Api, map: *const VSMap, name: &CStr) -> Option<Node> {
    // SAFETY: the caller's promise. The reference is a new one, which the `Node` owns.
    present(|error| unsafe { call!(api, mapGetNode(map, name.as_ptr(), 0, error)) })
        .map(|handle| Node { api, handle })
}

/// What `get` returns, unless it sets its error.
fn present<T>(get: impl FnOnce(*mut c_int) -> T) -> Option<T> {
    let mut error = 0;
    let value = get(&raw mut error);
    (error == 0).then_some(value)
}
