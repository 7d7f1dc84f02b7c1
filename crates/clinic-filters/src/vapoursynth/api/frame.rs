//! Frames of video.

use std::ffi::{CStr, c_int};
use std::mem::ManuallyDrop;

use vapoursynth_sys::{VSFrame, VSMap};

use super::{Api, REPLACE};
use crate::layout::Layout;
use crate::vapoursynth::format;

/// A reference to a frame.
pub(crate) struct Frame {
    pub(super) api: Api,
    pub(super) handle: *const VSFrame,
}

/// The only reference to a frame, which can therefore be changed.
pub(crate) struct NewFrame(pub(super) Frame);

impl Frame {
    pub(crate) fn read(&self, plane: usize, samples: &mut [u8]) {
        let layout = self.layout(plane);
        // SAFETY: the layout is the plane's own.
        unsafe { layout.pack(call!(self.api, getReadPtr(self.handle, plane as c_int)), samples) }
    }

    fn layout(&self, plane: usize) -> Layout {
        let (&Self { api, handle }, plane) = (self, plane as c_int);
        // SAFETY: the frame is video, and the plane is checked before it is used.
        unsafe {
            let format = &*call!(api, getVideoFrameFormat(handle));
            assert!(plane < format.numPlanes, "the frame has no plane {plane}");
            let (width, height) = (
                call!(api, getFrameWidth(handle, plane)),
                call!(api, getFrameHeight(handle, plane)),
            );
            Layout {
                sample: format::sample(format).expect("the clip's format was checked"),
                white: 1.0,
                size: [width as usize, height as usize],
                strides: [format.bytesPerSample as isize, call!(api, getStride(handle, plane))],
            }
        }
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        // SAFETY: the reference is this value's own.
        unsafe { call!(self.api, freeFrame(self.handle)) }
    }
}

impl NewFrame {
    pub(crate) fn write(&mut self, plane: usize, samples: &[u8]) {
        let (layout, api, handle) = (self.0.layout(plane), self.0.api, self.0.handle.cast_mut());
        // SAFETY: the layout is the plane's own, and nobody else has the frame.
        unsafe { layout.unpack(samples, call!(api, getWritePtr(handle, plane as c_int))) }
    }

    pub(crate) fn set_property(&mut self, name: &CStr, value: i64) {
        // SAFETY: the map is the frame's own, and it copies the name.
        unsafe { call!(self.0.api, mapSetInt(self.properties(), name.as_ptr(), value, REPLACE)) };
    }

    pub(crate) fn remove_property(&mut self, name: &CStr) {
        // SAFETY: the map is the frame's own.
        unsafe { call!(self.0.api, mapDeleteKey(self.properties(), name.as_ptr())) };
    }

    fn properties(&mut self) -> *mut VSMap {
        // SAFETY: nobody else has the frame.
        unsafe { call!(self.0.api, getFramePropertiesRW(self.0.handle.cast_mut())) }
    }

    /// Hands the reference over.
    pub(super) fn into_handle(self) -> *const VSFrame {
        ManuallyDrop::new(self).0.handle
    }
}
