//! One instruction's access to shared memory, and the words that it touches.

use clinic_sema::Id;
use clinic_sema::tree::Expr;
use smallvec::SmallVec;

use super::history::Touch;
use super::lanes::Lanes;
use super::value::{Mask, lanes_in};

pub(super) type Words = SmallVec<[i64; 4]>;

pub(super) struct Sweep {
    pub(super) expr: Id<Expr>,
    /// Those whose addresses count as evidence.
    pub(super) lanes: Mask,
    pub(super) address: Lanes,
    pub(super) size: i64,
    /// The offsets at which it is watched.
    pub(super) words: Words,
    pub(super) is_local: bool,
    pub(super) follows_poll: bool,
}

impl Sweep {
    /// The first word of one lane.
    pub(super) fn start(&self, lane: usize) -> Touch {
        let Self { expr, size, is_local, follows_poll, .. } = *self;
        let (lanes, address) = (1 << lane, self.address.get(lane));
        Touch { expr, lanes, address, size, is_local, rests_on_launch: false, follows_poll }
    }

    /// For each word, the lanes at each address, in the order of the addresses.
    pub(super) fn touches(&self, rests_on_launch: bool) -> Vec<Touch> {
        let mut order: SmallVec<[_; 64]> =
            lanes_in(self.lanes).map(|lane| (self.address.get(lane).number, lane)).collect();
        order.sort_unstable();
        let mut touches = Vec::<Touch>::with_capacity(order.len() * self.words.len());
        for &word in &self.words {
            let first = touches.len();
            for start in order.iter().map(|&(_, lane)| self.start(lane)) {
                let address = start.address.plus(word);
                match touches[first..].last_mut() {
                    Some(last) if last.address == address => last.lanes |= start.lanes,
                    _ => touches.push(Touch { address, rests_on_launch, ..start }),
                }
            }
        }
        touches
    }
}
