//! A palette picture is read as its colours. Its indices may be measurements or labels, which the
//! palette only displays, so no output has all that the input had.

use super::Metadata;

impl Metadata {
    /// Names the palette among the lost, unless it is the gray ramp for indices of `bits` bits.
    pub(super) fn note_palette(&mut self, colors: impl IntoIterator<Item = [u8; 3]>, bits: usize) {
        let is_ramp = (1..=8).contains(&bits) && {
            let last = (1 << bits) - 1;
            (0..=last).zip(colors).all(|(index, color)| color == [(index * 255 / last) as u8; 3])
        };
        if !is_ramp {
            self.lost.push("the palette and its indices".to_owned());
        }
    }
}
