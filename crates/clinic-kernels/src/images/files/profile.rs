//! An ICC profile that says what PNG's gamma and primaries do, for the containers that lack those.

use moxcms::{
    Chromaticity, ColorPrimaries, ColorProfile, LocalizableString, ProfileText, XyY,
    curve_from_gamma,
};

use super::fact::Fact;
use crate::images::Color;

/// Where a profile has the time at which it was made.
const DATE: std::ops::Range<usize> = 24..36;

/// `None` if the facts say nothing of colour, or nothing that a profile can.
pub(super) fn from_facts(facts: &[Fact], color: Color) -> Option<Vec<u8>> {
    facts.iter().find(|fact| is_covered(fact))?;
    let mut profile = ColorProfile::new_srgb();
    let mut curve = profile.green_trc.clone();
    // PNG's mark of sRGB overrides the rest.
    for fact in facts.iter().filter(|_| !facts.contains(&Fact::Srgb)) {
        match *fact {
            // Programs write 1/2.2 to mean the curve of sRGB.
            Fact::Gamma(gamma) if (gamma * 2.2 - 1.0).abs() < 0.001 => {}
            Fact::Gamma(gamma @ 0.01..=10.0) => curve = Some(curve_from_gamma(1.0 / gamma as f32)),
            Fact::Chromaticities(points) if points.iter().all(|&it| it > 0.0) => {
                let [_, red, green, blue] = [0, 2, 4, 6]
                    .map(|at| Chromaticity::new(points[at] as f32, points[at + 1] as f32));
                let white = XyY { x: points[0], y: points[1], yb: 1.0 };
                profile.update_rgb_colorimetry(white, ColorPrimaries { red, green, blue });
            }
            Fact::Gamma(_) | Fact::Chromaticities(_) => return None,
            _ => {}
        }
    }
    if color == Color::Rgb {
        (profile.red_trc, profile.green_trc, profile.blue_trc) =
            (curve.clone(), curve.clone(), curve);
    } else {
        profile = ColorProfile::new_gray_with_gamma(1.0);
        profile.gray_trc = curve;
    }
    let name = LocalizableString::new("en".into(), "US".into(), "The original's colours".into());
    (profile.description, profile.cicp) = (Some(ProfileText::Localizable(vec![name])), None);
    let mut bytes = profile.encode().ok()?;
    // The same input must give the same file.
    bytes[DATE].copy_from_slice([2000, 1, 1, 0, 0, 0].map(u16::to_be_bytes).as_flattened());
    Some(bytes)
}

/// Whether a profile takes this fact's place.
pub(super) fn is_covered(fact: &Fact) -> bool {
    matches!(fact, Fact::Gamma(_) | Fact::Chromaticities(_) | Fact::Srgb)
}
