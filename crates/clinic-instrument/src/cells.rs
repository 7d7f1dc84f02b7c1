//! How one launch divides the bits of a shadow cell, which `checks/races/cell.cl` describes.

/// The flags lie below the site.
pub(crate) const SITE_AT: u32 = 7;

/// With so many bits of hash, two different values hardly ever compare equal. Fewer than
/// `FAIR_VALUE_BITS` are reported as a gap.
const AMPLE_VALUE_BITS: u32 = 20;
const FAIR_VALUE_BITS: u32 = 16;
const VALUE_BITS: (u32, u32) = (8, 32);
const EPOCH_BITS: (u32, u32) = (13, 30);
const MOST_ITEM_BITS: u32 = 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CellLayout {
    site: u32,
    value: u32,
    epoch: u32,
    item: u32,
}

impl CellLayout {
    /// A layout for so many ranks and work-item numbers. Those two fields get their bits first,
    /// leaving at least the minimum for the value and the epoch, which share the rest.
    pub(crate) fn new(ranks: usize, items: u64, has_epochs: bool) -> Self {
        let bits_for = |count: u64| count.checked_next_power_of_two().map_or(64, u64::ilog2).max(1);
        let site = bits_for(ranks as u64 + 1);
        let (room, least_epoch) = (64 - SITE_AT - site, if has_epochs { EPOCH_BITS.0 } else { 0 });
        let item = bits_for(items).min(MOST_ITEM_BITS).min(room - least_epoch - VALUE_BITS.0);
        let spare = (room - item).saturating_sub(AMPLE_VALUE_BITS);
        let epoch = if has_epochs { spare.clamp(EPOCH_BITS.0, EPOCH_BITS.1) } else { 0 };
        let value = (room - item - epoch).min(VALUE_BITS.1);
        Self { site, value, epoch, item: (room - value - epoch).min(MOST_ITEM_BITS) }
    }

    /// Where the value, the epoch and the item begin, a byte for each.
    pub(crate) fn word(self) -> u64 {
        let item_at = 64 - self.item;
        let epoch_at = item_at - self.epoch;
        u64::from((epoch_at - self.value) | epoch_at << 8 | item_at << 16)
    }

    pub(crate) fn gap(self) -> Option<String> {
        (self.value < FAIR_VALUE_BITS).then(|| {
            let hashes = (1 << self.value) - 4;
            format!("in so large a launch, racing writes of two values pass as equal once in {hashes} times")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fields_fit_and_do_not_overlap() {
        for (ranks, items, has_epochs) in (0..2048)
            .step_by(89)
            .flat_map(|ranks| (0..40).map(move |bits| (ranks, 1_u64 << bits)))
            .flat_map(|(ranks, items)| [false, true].map(|has_epochs| (ranks, items, has_epochs)))
        {
            let layout = CellLayout::new(ranks, items, has_epochs);
            let value_at = (layout.word() & 0xFF) as u32;
            assert!(ranks < 1 << (value_at - SITE_AT), "{layout:?}");
            assert!(items <= 1 << layout.item || layout.item >= 25, "{layout:?}");
            assert!(layout.value >= 8 && (layout.epoch >= 13) == has_epochs, "{layout:?}");
        }
    }

    #[test]
    fn a_small_launch_may_pass_millions_of_barriers() {
        let CellLayout { value, epoch, .. } = CellLayout::new(30, 512, true);
        assert_eq!((value, epoch), (20, 23));
    }
}
