//! Chooses the size of a program's sub-groups, and the means of giving it that size.

use clinic_analysis::uniformity::Group;
use clinic_analysis::wavefront::{Observations, Overreach, WAVEFRONT, Wavefront};
use clinic_lanes::crosses_lanes;
use clinic_sema::Id;
use clinic_sema::builtins::CollectiveOperation::{self, BlockRead, BlockWrite, Broadcast, Shuffle};
use clinic_sema::builtins::{Effect, Shuffle::Index, Shuffle::Xor};
use clinic_sema::target::Vendor;
use clinic_sema::tree::{Expr, Function, Tokens};
use rustc_hash::FxHashMap;

use super::lowering::{Assumptions, Plan};
use super::signs::Signs;
use super::{Call, Demand, Obstacle, Survey};
use crate::emulation::{Fallback, Reason, SubGroups, WARP, can_supply};

/// The sub-group sizes that hardware has, in the order of preference.
const SIZES: [u32; 4] = [WARP, WAVEFRONT, 16, 8];
const NAME_A_SIZE: &str = "give the kernel `__attribute__((intel_reqd_sub_group_size(N)))`";

struct Chooser<'a> {
    survey: &'a Survey<'a>,
    demand: &'a Demand<'a>,
    signs: Signs<'a>,
    /// The sub-group calls outside dead code.
    calls: Vec<Call<'a>>,
}

/// `None` if the program needs no sub-groups from Clinic. With `must_supply`, the device's own will not do.
pub(super) fn choose<'a>(
    survey: &'a Survey<'a>,
    demand: &'a Demand<'a>,
    must_supply: bool,
) -> Result<Option<SubGroups>, Obstacle> {
    if demand.of_sub_groups.is_empty() {
        return Ok(None);
    }
    let calls =
        demand.of_sub_groups.iter().copied().filter(|&call| !survey.is_dead(call)).collect();
    let chooser = Chooser { survey, demand, signs: Signs::new(survey), calls };
    if !must_supply && chooser.device_serves() {
        return Ok(None);
    }
    chooser.check_forms()?;
    chooser.check_callers()?;
    chooser.means(chooser.sizes()?).map(Some)
}

impl Call<'_> {
    fn names_a_lane(self) -> bool {
        matches!(self.operation(), Some(Shuffle(_) | Broadcast))
    }

    fn moves_a_block(self) -> bool {
        matches!(self.operation(), Some(BlockRead | BlockWrite))
    }

    fn operation(self) -> Option<CollectiveOperation> {
        if let Effect::Collective(collective) = self.effect {
            Some(collective.operation)
        } else {
            None
        }
    }
}

impl Chooser<'_> {
    /// Whether the device's own sub-groups are right for the program.
    fn device_serves(&self) -> bool {
        let target = self.survey.context.target;
        if target.name.is_none() || self.demand.lacks_sub_groups {
            return false;
        }
        // PoCL's sub-group is a row of the group, whatever is required, and its functions hold barriers.
        let is_pocl = self.survey.context.is_pocl();
        let keeps_required_sizes = target.offers("cl_intel_required_subgroup_size") && !is_pocl;
        let requires_size = self.survey.kernels().any(|kernel| kernel.sub_group_size.is_some());
        if (requires_size && !keeps_required_sizes)
            || (is_pocl && self.first_divergent(Group::EvenWorkGroup).is_some())
        {
            return false;
        }
        match self.vendor() {
            _ if self.calls.is_empty() || (requires_size && self.free_kernels().is_empty()) => true,
            Some(_) if target.emulated.is_none() => self.is_independent(),
            Some(_) => false,
            // A CPU's size is that of its vectors, which may have as few as 8 lanes.
            None => match self.free_size() {
                Ok((_, Reason::Assumed)) => {
                    is_pocl && !self.signs.has_rows() && self.assumed_sizes(&SIZES).is_empty()
                }
                _ => true,
            },
        }
    }

    /// The vendor whose sub-group size the program or the host counts on.
    fn vendor(&self) -> Option<Vendor> {
        let emulated = self.survey.context.target.emulated;
        self.demand.vendor.or(emulated)
    }

    /// The kernels that call sub-group functions and require no size.
    fn free_kernels(&self) -> Vec<&Function> {
        let is_user = |kernel: &&Function| {
            let bodies = self.survey.calls.reach(kernel);
            bodies.iter().flat_map(|body| &body.effects).any(|effect| effect.involves_sub_groups())
        };
        self.survey.kernels().filter(|it| it.sub_group_size.is_none()).filter(is_user).collect()
    }

    fn is_independent(&self) -> bool {
        let assumes_lanes = |call: &Call| match self.lane_argument(*call) {
            Some(lane) => {
                call.operation() != Some(Broadcast) || self.survey.program.integer(lane) != Some(0)
            }
            None => call.moves_a_block(),
        };
        self.survey.is_whole()
            && self.survey.kernels().all(|kernel| kernel.sub_group_size.is_none())
            && !self.calls.iter().any(assumes_lanes)
            && self.signs.is_independent()
    }

    fn lane_argument(&self, call: Call) -> Option<Id<Expr>> {
        let (_, arguments) =
            self.survey.program.builtin(call.expr).filter(|_| call.names_a_lane())?;
        arguments.last().copied()
    }

    /// The lane that `call` names, if that is counted from the start of the sub-group.
    fn absolute_lane(&self, call: Call) -> Option<Id<Expr>> {
        let is_index = matches!(call.operation(), Some(Shuffle(Index) | Broadcast));
        self.lane_argument(call).filter(|&lane| is_index && !self.signs.is_relative(lane))
    }

    fn check_forms(&self) -> Result<(), Obstacle> {
        let is_unknown = |call: &&Call| !can_supply(call.name);
        let Some(call) = self.demand.of_sub_groups.iter().find(is_unknown) else { return Ok(()) };
        Err(Obstacle {
            place: None,
            notes: vec![format!("Clinic cannot supply `{}`", call.name)],
            help: "call it under a test of its extension, and give other devices an alternative",
        })
    }

    /// Refuses a call that only another unit's kernel can reach, since that kernel's size is
    /// unknown.
    fn check_callers(&self) -> Result<(), Obstacle> {
        let context = self.survey.context;
        let is_open = |call: &&Call| {
            let is_unused = |&function: &Id<Function>| {
                context.is_exported(function) && context.calls(function).is_empty()
            };
            context.target.makes_object && context.leading_to(&[call.token]).iter().any(is_unused)
        };
        let Some(call) = self.demand.of_sub_groups.iter().find(is_open) else { return Ok(()) };
        Err(Obstacle {
            place: Some((context.span(call.token), "only another unit's kernel can reach this")),
            notes: vec!["Clinic cannot tell which size of sub-group that kernel needs".to_owned()],
            help: "put the function in a header that the kernel's unit includes",
        })
    }

    /// Chooses the sizes. [`Self::means`] then chooses how to emulate them.
    fn sizes(&self) -> Result<SubGroups, Obstacle> {
        let required = Vec::from_iter(self.survey.kernels().filter_map(|it| it.sub_group_size));
        if let Some(size) =
            required.iter().find(|&&size| !size.is_power_of_two() || size > WAVEFRONT)
        {
            return Err(Obstacle {
                place: None,
                notes: vec![format!("a kernel requires sub-groups of {size}")],
                help: "require a power of two up to 64",
            });
        }
        let (size, reason) = match required.first() {
            Some(&size) if self.free_kernels().is_empty() => (size, Reason::Required),
            _ => self.free_size()?,
        };
        let widest = required.iter().copied().filter(|&other| other != size).max();
        let reason =
            if widest.is_none() && !required.is_empty() { Reason::Required } else { reason };
        Ok(SubGroups { size, reason, widest: widest.map(|it| it.max(size)), ..SubGroups::ANY })
    }

    /// The sizes among `fitting` that the program's constants suggest, each with an expression that
    /// does.
    fn assumed_sizes(&self, fitting: &[u32]) -> Vec<(u32, Id<Expr>)> {
        let mut assumed = self.signs.assumed_sizes();
        assumed.retain(|size, _| fitting.contains(size));
        if assumed.is_empty() {
            let seen = Vec::from_iter(self.observe(WAVEFRONT));
            let distances = seen.iter().fold(0, |all, it| all | it.distances);
            let highest_source = seen.iter().filter_map(|it| it.highest_source).max();
            let lanes = self.calls.iter().filter_map(|&call| self.absolute_lane(call));
            let hinted = lanes.filter_map(|lane| self.signs.size_behind(lane)).max();
            let hinted = hinted.max(self.signs.hinted_size(distances, highest_source));
            let hinted = hinted.filter(|size| fitting.contains(size));
            assumed.extend(hinted.zip(self.calls.first().map(|call| call.expr)));
        }
        assumed.into_iter().collect()
    }

    /// The size for the kernels that require none.
    fn free_size(&self) -> Result<(u32, Reason), Obstacle> {
        let refuse = |place, note: String, help| Err(Obstacle { place, notes: vec![note], help });
        match self.vendor() {
            _ if self.calls.iter().any(|it| it.name.ends_with("_w32")) => {
                return Ok((WARP, Reason::Assumed));
            }
            Some(Vendor::Amd) => return Ok((WAVEFRONT, Reason::Wavefront)),
            _ => {}
        }
        let fitting = self.fitting(&SIZES);
        // The result of a relative shuffle does not depend on the size.
        let is_size_seen = self.calls.iter().any(|&call| {
            !matches!(call.operation(), Some(Shuffle(_))) || self.absolute_lane(call).is_some()
        });
        match (fitting.first(), &self.assumed_sizes(&fitting)[..]) {
            (None, _) => refuse(
                None,
                format!(
                    "the lanes that the program names fit no one size of sub-group up to {WAVEFRONT}"
                ),
                NAME_A_SIZE,
            ),
            (Some(&WARP), _) if self.vendor() == Some(Vendor::Nvidia) => Ok((WARP, Reason::Warp)),
            // Intel's compiler is free to choose up to this size, which is the one that the host is told.
            (_, sizes)
                if self.vendor() == Some(Vendor::Intel) && sizes.iter().any(|it| it.0 == WARP) =>
            {
                Ok((WARP, Reason::Assumed))
            }
            (_, &[(size, _)]) if is_size_seen => Ok((size, Reason::Assumed)),
            (_, &[(smaller, _), (larger, place), ..]) if is_size_seen => refuse(
                Some((
                    self.survey.context.span(self.survey.program.expr(place).tokens),
                    "this assumes a size",
                )),
                format!("the program may mean sub-groups of {smaller} or of {larger}"),
                NAME_A_SIZE,
            ),
            (Some(&size), _) if fitting.len() < SIZES.len() => Ok((size, Reason::Assumed)),
            (Some(&size), _) => Ok((size, Reason::Usual)),
        }
    }

    /// Those of `sizes` that are large enough for every lane that the kernels without a required
    /// size name.
    fn fitting(&self, sizes: &[u32]) -> Vec<u32> {
        let overreach: Vec<_> = sizes.iter().map(|&size| self.overreach(size)).collect();
        // A call such as `shuffle(x, lane + 1)` reads past the end at any size, on purpose, so it
        // rules none out.
        let rules_out = |(call, extent): (&Id<Expr>, &Overreach)| {
            *extent == Overreach::AllLanes
                || overreach.iter().any(|other| !other.contains_key(call))
        };
        let fitting =
            sizes.iter().zip(&overreach).filter(|(_, calls)| !calls.iter().any(rules_out));
        fitting.map(|(&size, _)| size).collect()
    }

    fn overreach(&self, size: u32) -> FxHashMap<Id<Expr>, Overreach> {
        let program = self.survey.program;
        let mut found = FxHashMap::default();
        let mut lanes = self
            .calls
            .iter()
            .filter_map(|&call| Some((call, self.lane_argument(call)?)))
            .peekable();
        if lanes.peek().is_none() {
            return found;
        }
        for (call, extent) in self.observe(size).flat_map(|seen| seen.overreach) {
            found.entry(call).and_modify(|known| *known = extent.max(*known)).or_insert(extent);
        }
        // A constant lane counts even where the interpreter did not reach it, unless a test of the
        // size may guard it.
        if self.survey.kernels().all(|kernel| kernel.sub_group_size.is_none())
            && !self.signs.asks_for_size()
        {
            let beyond = lanes.filter(|&(call, lane)| {
                let takes_two_values = program.operands(call.expr).len() == 3;
                program.integer(lane) >= Some(i128::from(size) + i128::from(takes_two_values))
                    || self.signs.modulus(lane) > Some(size)
            });
            found.extend(beyond.map(|(call, _)| (call.expr, Overreach::AllLanes)));
        }
        found
    }

    /// Interprets the kernels that require no size with this one, if any call names a lane.
    fn observe(&self, sub_group_size: u32) -> impl Iterator<Item = Observations> {
        let Survey { program, calls, .. } = self.survey;
        let names_lanes = self.calls.iter().any(|call| call.names_a_lane());
        self.free_kernels().into_iter().filter(move |_| names_lanes).map(move |kernel| {
            Wavefront { program, calls, kernel, sub_group_size, barriers: &[], polls: &[] }
                .observe()
        })
    }

    fn means(&self, sizes: SubGroups) -> Result<SubGroups, Obstacle> {
        let (survey, SubGroups { size, reason, widest, .. }) = (self.survey, sizes);
        let has_warps = survey.has_warps() && sizes.most_lanes() <= WARP;
        let is_divergent = self.first_divergent(Group::SubGroup).is_some();
        let has_uniform_flips = self.has_uniform_flips();
        let chosen = |fallback| SubGroups { fallback, is_divergent, has_uniform_flips, ..sizes };
        let masked = |fallback| {
            let all = SubGroups { is_divergent: false, is_masked: true, ..chosen(fallback) };
            let assumptions = Assumptions { is_cautious: true, width: all.most_lanes() };
            let is_known = survey.is_whole() && survey.kernels().next().is_some();
            let plan = is_known.then(|| Plan::new(survey, Some(all), assumptions, &[], true));
            plan.map(|plan| plan.lowering.map(|_| all))
        };
        // The last sub-group of a group may be smaller than the others.
        let is_even = |shape: [u32; 3]| {
            let items = shape.into_iter().fold(1, u32::saturating_mul);
            widest.is_none() && (items <= size || items.is_multiple_of(size))
        };
        let are_even = survey.kernels().all(|kernel| kernel.group_size.is_some_and(is_even));
        let may_shrink = || {
            matches!(reason, Reason::Usual | Reason::Wavefront)
                && widest.is_none()
                && survey.context.target.emulated.is_none()
                && self.first_divergent(Group::EvenWorkGroup).is_none()
                && self.signs.assumed_sizes().is_empty()
                && self.fitting(&[2, WARP]).contains(&2)
        };
        let group = if are_even { Group::EvenWorkGroup } else { Group::WorkGroup };
        let call = match self.first_divergent(group) {
            _ if sizes.most_lanes() == 1 => return Ok(chosen(Fallback::SingleItems)),
            _ if has_warps && survey.is_for_driver() => {
                let all = is_divergent.then(|| masked(Fallback::Nothing)?.ok()).flatten();
                return Ok(all.unwrap_or(chosen(Fallback::Nothing)));
            }
            None => return Ok(chosen(Fallback::Memory)),
            Some(_) if may_shrink() => return Ok(chosen(Fallback::EvenMemory)),
            Some(call) => call,
        };
        match masked(Fallback::Memory) {
            Some(Ok(all)) if survey.is_for_driver() => Ok(all),
            _ if self.is_independent() && survey.context.target.emulated.is_none() => {
                Ok(SubGroups::ANY)
            }
            _ if has_warps => Ok(chosen(Fallback::Nothing)),
            Some(Ok(all)) if survey.may_lower() => Ok(all),
            masks => Err(self.divergence(call, sizes, masks.map(Result::err))),
        }
    }

    fn first_divergent(&self, group: Group) -> Option<Call<'_>> {
        let (program, uniformity) = (self.survey.program, self.survey.uniformity(group));
        let mut calls = self.calls.iter().copied();
        calls.find(|call| crosses_lanes(program, call.expr) && !uniformity.is_converged(call.expr))
    }

    /// Whether all lanes pass the same mask to each `shuffle_xor`. A butterfly over 64 lanes can
    /// then stay inside NVIDIA's warps in all steps but one.
    fn has_uniform_flips(&self) -> bool {
        let (program, uniformity) = (self.survey.program, self.survey.uniformity(Group::WorkGroup));
        let is_flip = |call: &&Call| call.operation() == Some(Shuffle(Xor));
        let is_uniform = |call: &Call| {
            self.lane_argument(*call).is_some_and(|flip| {
                program.is_arithmetic_on_constants(flip)
                    || (uniformity.is_uniform(flip) && uniformity.is_converged(call.expr))
            })
        };
        // Functions of other kinds may flip as they like.
        self.calls.iter().any(|call| is_flip(&call))
            && self.calls.iter().filter(is_flip).all(is_uniform)
            && self.calls.iter().all(|call| call.operation() != Some(CollectiveOperation::Other))
    }

    /// Explains why a divergent `call` cannot be supplied. `masks` is `None` if masking could not
    /// be tried, and otherwise holds the construct that rules it out, if any.
    fn divergence(&self, call: Call, sizes: SubGroups, masks: Option<Option<Tokens>>) -> Obstacle {
        let (context, size) = (self.survey.context, sizes.size);
        let reading = match sizes.reason {
            Reason::Required => format!("the program requires sub-groups of {size}"),
            Reason::Wavefront => format!("the program is written for AMD, whose sub-groups are wavefronts of {size}"),
            Reason::Warp => format!("the program is written for NVIDIA, whose sub-groups are warps of {size}"),
            Reason::Assumed => format!("the program's constants assume sub-groups of {size}"),
            Reason::Usual => "the program may count on sub-groups of 8, 16, 32 or 64, so single work-items will not do".to_owned(),
        };
        let means = format!(
            "here Clinic gives {size} lanes through local memory and barriers, which the whole work-group must reach"
        );
        let at_call = |label| (context.span(call.token), label);
        let place = match masks {
            None if !self.survey.is_whole() => at_call(
                "while the program has other errors, Clinic cannot tell who reaches this call",
            ),
            None => at_call("without a kernel, Clinic cannot tell who reaches this call"),
            Some(None) => at_call("some work-items may not reach this call"),
            Some(Some(construct)) => {
                (context.span(construct), "Clinic cannot keep work-items in step through this")
            }
        };
        let help = match masks {
            Some(None) => {
                "start the program with `clinic run`, which brings them all there under a mask; or let every work-item make the call"
            }
            _ => {
                "let every work-item make the call, and put only the loads and stores under the condition"
            }
        };
        Obstacle { place: Some(place), notes: vec![reading, means], help }
    }
}
