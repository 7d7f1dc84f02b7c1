//! KNLMeansCL's parameters as a script gives them, unchecked.

use clap::ValueEnum;
use clinic_kernels::images::{Channels, Settings, Weighting};

use crate::failure::{Failure, Result};

/// One that is absent has its default.
pub(crate) struct Parameters {
    pub(crate) d: Option<i64>,
    pub(crate) a: Option<i64>,
    pub(crate) s: Option<i64>,
    pub(crate) h: Option<f64>,
    pub(crate) channels: Option<String>,
    pub(crate) wmode: Option<i64>,
    pub(crate) wref: Option<f64>,
    pub(crate) is_guided: bool,
}

impl Parameters {
    pub(crate) fn settings(&self) -> Result<Settings> {
        let usual = Settings::default();
        let wmode = within("wmode", self.wmode, [0, 3])?;
        let channels = self.channels.as_deref().map(channels).transpose()?;
        let settings = Settings {
            frame_radius: within("d", self.d, [0, 255])?.unwrap_or(usual.frame_radius),
            search_radius: within("a", self.a, [1, 255])?.unwrap_or(usual.search_radius),
            patch_radius: within("s", self.s, [0, 8])?.unwrap_or(usual.patch_radius),
            strength: self.h.unwrap_or(usual.strength),
            weighting: wmode.map_or(usual.weighting, |mode| Weighting::ALL[usize::from(mode)]),
            own_share: self.wref.unwrap_or(usual.own_share),
            channels: channels.unwrap_or(usual.channels),
            is_guided: self.is_guided,
        };
        settings.check()?;
        Ok(settings)
    }
}

fn within(name: &str, given: Option<i64>, [least, most]: [u8; 2]) -> Result<Option<u8>> {
    let check = |given| {
        u8::try_from(given).ok().filter(|value| (least..=most).contains(value)).ok_or_else(|| {
            Failure::Argument(format!("{name} must be from {least} to {most}, not {given}"))
        })
    };
    given.map(check).transpose()
}

fn channels(name: &str) -> Result<Channels> {
    Channels::from_str(name, true).map_err(|_| {
        Failure::Argument(format!("channels must be auto, y, uv, y+uv, yuv or rgb, not `{name}`"))
    })
}
