//! The image filters as one shared library with two faces: a VapourSynth plug-in, and the C
//! functions that the Python module in `python/` calls. It links to neither host, so either can
//! load it without the other.

mod arrays;
mod devices;
mod failure;
mod layout;
mod parameters;
mod strength;
mod vapoursynth;
