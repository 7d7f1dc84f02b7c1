//! Clips, and the filters that make their frames.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::ptr::null;

use vapoursynth_sys::{
    VSAPI, VSActivationReason_arAllFramesReady, VSActivationReason_arInitial, VSCore,
    VSFilterDependency, VSFilterMode_fmParallel, VSFrame, VSFrameContext, VSNode,
    VSRequestPattern_rpGeneral, VSRequestPattern_rpStrictSpatial, VSVideoInfo,
};

use super::{Api, Frame, NewFrame, message};
use crate::failure::{Result, guard};

/// A reference to a clip of video.
pub(crate) struct Node {
    pub(super) api: Api,
    pub(super) handle: *mut VSNode,
}

// SAFETY: VapourSynth lets any thread use and free a node.
unsafe impl Send for Node {}
// SAFETY: the same.
unsafe impl Sync for Node {}

impl Node {
    pub(crate) fn info(&self) -> &VSVideoInfo {
        // SAFETY: it lasts as long as the node.
        unsafe { &*call!(self.api, getVideoInfo(self.handle)) }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        // SAFETY: the reference is this value's own.
        unsafe { call!(self.api, freeNode(self.handle)) }
    }
}

/// A filter whose inputs are as long as its output. Many threads render at once.
pub(crate) trait Render: Send + Sync + 'static {
    fn info(&self) -> &VSVideoInfo;

    fn inputs(&self) -> impl Iterator<Item = &Node>;

    /// The frames that a result needs, of each input.
    fn window(&self, index: usize) -> Range<usize>;

    fn render(&self, request: &Request, index: usize) -> Result<NewFrame>;
}

/// A request for a frame, whose window has arrived.
pub(crate) struct Request {
    api: Api,
    core: *mut VSCore,
    context: *mut VSFrameContext,
}

impl Request {
    pub(crate) fn frame(&self, node: &Node, index: usize) -> Frame {
        // SAFETY: the context lasts for the request. The reference is a new one.
        let handle =
            unsafe { call!(self.api, getFrameFilter(index as c_int, node.handle, self.context)) };
        assert!(!handle.is_null(), "frame {index} was not requested");
        Frame { api: self.api, handle }
    }

    /// A frame whose planes `fresh` are yet to be written. It has the other planes and the
    /// properties of `model`, without a copy.
    pub(crate) fn new_frame(
        &self,
        info: &VSVideoInfo,
        model: &Frame,
        fresh: Range<usize>,
    ) -> NewFrame {
        let mut sources =
            [0, 1, 2].map(|it| if fresh.contains(&it) { null() } else { model.handle });
        let (format, sources, planes) = (&info.format, sources.as_mut_ptr(), [0, 1, 2]);
        let (planes, &VSVideoInfo { width, height, .. }) = (planes.as_ptr(), info);
        // SAFETY: no format has more than three planes, and VapourSynth checks the sizes of those it shares.
        let handle = unsafe {
            call!(
                self.api,
                newVideoFrame2(format, width, height, sources, planes, model.handle, self.core)
            )
        };
        NewFrame(Frame { api: self.api, handle })
    }
}

struct Instance<R> {
    function: &'static CStr,
    filter: R,
}

/// # Safety
/// `core` is valid.
pub(super) unsafe fn create<R: Render>(
    api: Api,
    core: *mut VSCore,
    function: &'static CStr,
    filter: R,
) -> Node {
    let is_spatial = filter.window(0).len() == 1;
    let pattern =
        if is_spatial { VSRequestPattern_rpStrictSpatial } else { VSRequestPattern_rpGeneral };
    let dependency =
        |node: &Node| VSFilterDependency { source: node.handle, requestPattern: pattern as c_int };
    let (inputs, info) = (Vec::from_iter(filter.inputs().map(dependency)), *filter.info());
    let (name, mode) = (function.as_ptr(), VSFilterMode_fmParallel as c_int);
    let instance = Box::into_raw(Box::new(Instance { function, filter })).cast();
    // SAFETY: the two callbacks take the instance as the type that it has, and `free` comes last.
    let handle = unsafe {
        call!(
            api,
            createVideoFilter2(
                name,
                &info,
                Some(get_frame::<R>),
                Some(free::<R>),
                mode,
                inputs.as_ptr(),
                inputs.len() as c_int,
                instance,
                core
            )
        )
    };
    assert!(!handle.is_null(), "VapourSynth refused the filter's format");
    Node { api, handle }
}

/// Is called once to request a result's window, and again when that has arrived.
unsafe extern "C" fn get_frame<R: Render>(
    index: c_int,
    reason: c_int,
    instance: *mut c_void,
    _: *mut *mut c_void,
    context: *mut VSFrameContext,
    core: *mut VSCore,
    api: *const VSAPI,
) -> *const VSFrame {
    // SAFETY: `create` gave this data.
    let Instance { function, filter } = unsafe { &*instance.cast::<Instance<R>>() };
    let (api, index) = (Api(api), index as usize);
    let outcome = guard(|| {
        if reason == VSActivationReason_arAllFramesReady as c_int {
            return Ok(filter.render(&Request { api, core, context }, index)?.into_handle());
        }
        if reason == VSActivationReason_arInitial as c_int {
            for needed in filter.window(index) {
                for node in filter.inputs() {
                    // SAFETY: the context lasts for this call.
                    unsafe {
                        call!(api, requestFrameFilter(needed as c_int, node.handle, context))
                    };
                }
            }
        }
        Ok(null())
    });
    outcome.unwrap_or_else(|failure| {
        // SAFETY: VapourSynth copies the text.
        unsafe { call!(api, setFilterError(message(function, &failure).as_ptr(), context)) };
        null()
    })
}

unsafe extern "C" fn free<R: Render>(instance: *mut c_void, _: *mut VSCore, _: *const VSAPI) {
    _ = guard(|| {
        // SAFETY: `create` gave this data, and no request is left.
        drop(unsafe { Box::from_raw(instance.cast::<Instance<R>>()) });
        Ok(())
    });
}
