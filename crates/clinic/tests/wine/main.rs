//! The programs for Windows, under Wine, with Khronos's loader and Intel's driver for Windows.

mod attach;
mod devices;
mod exits;
mod programs;
mod scene;
mod sources;
