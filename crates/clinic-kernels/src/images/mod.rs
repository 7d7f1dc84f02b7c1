//! Sobel edges and non-local means, on pictures and on streams of video.
//!
//! ```no_run
//! use clinic_kernels::images::{Container, Filter, Settings, Still};
//! use clinic_kernels::runtime::Context;
//!
//! let mut still = Still::decode(&std::fs::read("noisy.png")?)?;
//! let settings = Settings { strength: 8.0, ..Settings::default() };
//! let filter = Filter::denoise(&Context::open(None)?, still.picture.format(), &settings)?;
//! still.picture = filter.apply(&still.picture)?;
//! std::fs::write("clean.png", still.encode(Container::Png)?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod denoise;
mod edges;
mod files;
mod filter;
mod noise;
mod picture;
mod random_access;
pub mod reference;
mod scan;
mod stream;
mod tunable;
mod y4m;

pub use self::denoise::{Channels, Settings, Weighting};
pub use self::files::{Container, Stack, Still};
pub use self::filter::{Clip, Filter};
pub use self::noise::{Misfit, Noise, Spelling, places};
pub use self::picture::{Color, Depth, Format, Picture};
pub use self::random_access::{RandomAccess, Role, Source};
pub use self::scan::{Frame, Scan};
pub use self::tunable::{Launch, Tuning};
pub use self::y4m::Video;

/// Why a picture or a video was not filtered.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The input is damaged, cannot be read, or is of a kind that is not supported.
    #[error("{0}")]
    Input(String),
    /// The same for the reference clip, or it does not match the input.
    #[error("{0}")]
    Guide(String),
    /// The output cannot hold the picture.
    #[error("{0}")]
    Output(String),
    /// The output cannot be written.
    #[error(transparent)]
    Write(std::io::Error),
    /// A setting is out of range, or does not suit the input.
    #[error("{0}")]
    Settings(String),
    #[error(transparent)]
    Runtime(#[from] clinic_runtime::Error),
}

impl Error {
    fn input(cause: impl ToString) -> Self {
        Self::Input(cause.to_string())
    }

    fn output(cause: impl ToString) -> Self {
        Self::Output(cause.to_string())
    }
}
