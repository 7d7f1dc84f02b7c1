//! Chooses a strength for a clip, or judges the one that was given, as the command does.

use bytemuck::cast_slice_mut;
use clinic_kernels::images::{
    Clip, Format, Noise, Picture, Role, Settings, Source, Spelling, places,
};

use crate::failure::Result;

const SPELLING: Spelling = Spelling { option: "strength=", auto: "\"auto\"" };

/// The frames around one at which the noise is measured.
struct Excerpt {
    frames: Vec<Picture>,
    guides: Option<Vec<Picture>>,
    index: usize,
}

/// The parts of a clip in which its noise is measured.
pub(crate) struct Survey {
    settings: Settings,
    excerpts: Vec<Excerpt>,
}

impl Survey {
    pub(crate) fn new(clip: &impl Source, format: Format, settings: Settings) -> Result<Self> {
        let reach = Noise::reach(&settings);
        let excerpt = |index: usize| {
            let window = index.saturating_sub(reach)..clip.frames().min(index + reach + 1);
            let read = |role| -> Result<_> {
                window.clone().map(|index| picture(clip, format, role, index)).collect()
            };
            Ok(Excerpt {
                frames: read(Role::Values)?,
                guides: settings.is_guided.then(|| read(Role::Guide)).transpose()?,
                index: index - window.start,
            })
        };
        let excerpts = places::indices(clip.frames()).into_iter().map(excerpt);
        Ok(Self { settings, excerpts: excerpts.collect::<Result<_>>()? })
    }

    /// The best strength, and a warning if there is no noise to remove.
    pub(crate) fn choose(&self) -> Result<(f64, Option<String>)> {
        let noise = self.noise()?;
        let warning = "no noise was found, so none is removed";
        Ok((noise.strength(), (noise.deviation() == 0.0).then(|| warning.to_owned())))
    }

    /// A warning, if the strength in the settings does not suit the clip. `unit` is the number that
    /// the caller's data has where the clip has 1.
    pub(crate) fn judge(&self, unit: f64) -> Option<String> {
        // What cannot be measured can still be filtered.
        let (_, advice) = self.noise().ok()?.advise(self.settings.strength, unit, SPELLING)?;
        Some(format!("{advice}; a strength is on a scale where `white` is 255"))
    }

    fn noise(&self) -> Result<Noise<'_>> {
        let clips = self.excerpts.iter().map(|Excerpt { frames, guides, index }| Clip {
            frames,
            guides: guides.as_deref(),
            index: *index,
        });
        Ok(Noise::measure(&Vec::from_iter(clips), &self.settings)?)
    }
}

/// The planes of `format` must be of one size.
fn picture(clip: &impl Source, format: Format, role: Role, index: usize) -> Result<Picture> {
    // A source writes whole samples, so the bytes must be aligned for floats.
    let mut aligned = vec![0f32; format.bytes().div_ceil(size_of::<f32>())];
    let bytes = &mut cast_slice_mut::<_, u8>(&mut aligned)[..format.bytes()];
    for (plane, samples) in bytes.chunks_mut(format.bytes() / format.planes()).enumerate() {
        clip.read(role, index, plane, samples);
    }
    Ok(Picture::new(format, bytes.to_vec())?)
}
