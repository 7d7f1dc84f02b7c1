//! What is counted. A count is a float, since a sample is scaled up to its launch.

use serde::{Deserialize, Serialize};

/// A structure of counts that can be scaled and added.
macro_rules! counters {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident,)* } $(and $part:ident: $ty:ty)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: f64,)*
            $(pub $part: $ty,)?
        }

        impl $name {
            pub fn add(&mut self, other: &Self, times: f64) {
                $(self.$field += other.$field * times;)*
                $(self.$part.add(&other.$part, times);)?
            }
        }
    };
}

counters! {
    /// Arithmetic, as the source spells it. A slot is the time for one simple instruction of a warp.
    Work {
        /// Summed over all lanes. A fused multiply-add counts as two.
        flops,
        double_flops,
        slots,
        double_slots,
        /// The parts of those slots that go into costly functions with loop-invariant arguments.
        invariant_slots,
        invariant_double_slots,
        /// The part of `double_slots` that is probably unintended, since the data is `float`.
        accidental_slots,
        /// Accesses to large private arrays at indices that are not constant.
        private_accesses,
    }
}

counters! {
    Counts {
        /// Executions by warps, and the sum of their active lanes.
        executions,
        lanes,
        /// Accesses to global memory by warps, and the 32-byte sectors that each touches.
        requests,
        sectors,
        /// The fewest sectors that could hold each request's bytes.
        least_sectors,
        /// The sectors beyond those, where neighbouring lanes are a fixed step apart.
        strided_sectors,
        /// The same for other requests that are far from coalesced.
        scattered_sectors,
        /// The scattered sectors that the same lane has just touched from another place in the source.
        repeated_sectors,
        local_requests,
        /// The extra passes that bank conflicts add to the local requests.
        bank_conflicts,
        /// Atomic operations of lanes, and those that wait for another lane of their warp.
        atomics,
        atomic_conflicts,
        /// The part of those in local memory.
        local_atomic_conflicts,
        /// The atomic operations on the most contended sector of global memory.
        serial_atomics,
        /// The extra passes of reads of constant memory, one for each distinct address after the
        /// first.
        constant_replays,
        /// Conditions that warps evaluate, and those at which their lanes diverge.
        branches,
        divergent_branches,
        /// The slots of arithmetic, each weighted by the share of its warp's lanes that is
        /// inactive.
        idle_slots,
    } and work: Work
}

impl Counts {
    pub fn sum<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        all.into_iter().for_each(|counts| sum.add(counts, 1.0));
        sum
    }

    pub fn times(&self, factor: f64) -> Self {
        let mut product = Self::default();
        product.add(self, factor);
        product
    }

    /// The mean number of active lanes in an execution.
    pub fn active_lanes(&self) -> f64 {
        self.lanes / self.executions.max(f64::MIN_POSITIVE)
    }
}

impl Work {
    /// The total for `executions` by warps, with `lanes` active lanes in all. Flops scale with the
    /// lanes, and slots with the executions.
    pub(crate) fn executed(&self, executions: f64, lanes: f64) -> Self {
        let mut total = Self::default();
        total.add(self, executions);
        Self { flops: self.flops * lanes, double_flops: self.double_flops * lanes, ..total }
    }
}
