//! Chooses the size of a program's sub-groups, and the means of giving it that size.

use clinic_analysis::uniformity::Group;
use clinic_analysis::wavefront::{Overreach, WAVEFRONT, Wavefront};
use clinic_sema::Id;
use clinic_sema::builtins::CollectiveOperation::{self, BlockRead, BlockWrite, Broadcast, Shuffle};
use clinic_sema::builtins::Effect;
use clinic_sema::tree::{Expr, Function};
use clinic_sema::types::TypeKind;
use rustc_hash::FxHashMap;

use super::signs::Signs;
use super::{Call, Demand, Obstacle, Survey};
use crate::context::Purpose;
use crate::emulation::{Fallback, Reason, SubGroups, WARP, can_supply, has_warps};

/// Those that hardware has, in the order of preference.
const SIZES: [u32; 4] = [WARP, WAVEFRONT, 16, 8];
const NAME_A_SIZE: &str = "give the kernel `__attribute__((intel_reqd_sub_group_size(N)))`";

struct Chooser<'a> {
    survey: &'a Survey<'a>,
    demand: &'a Demand<'a>,
    signs: Signs<'a>,
    /// Those outside dead code.
    calls: Vec<Call<'a>>,
}

/// `None` if the program needs no sub-groups from Clinic.
pub(super) fn choose<'a>(
    survey: &'a Survey<'a>,
    demand: &'a Demand<'a>,
) -> Result<Option<SubGroups>, Obstacle> {
    if demand.of_sub_groups.is_empty() {
        return Ok(None);
    }
    let calls =
        demand.of_sub_groups.iter().copied().filter(|&call| !survey.is_dead(call)).collect();
    let chooser = Chooser { survey, demand, signs: Signs::new(survey), calls };
    if chooser.device_serves() {
        return Ok(None);
    }
    chooser.check_forms()?;
    chooser.check_callers()?;
    let (size, reason) = chooser.size()?;
    chooser.means(size, reason).map(Some)
}

impl Call<'_> {
    /// Whether the call passes values between lanes, or makes them wait.
    pub(super) fn needs_others(self) -> bool {
        self.effect.participants().is_some() && !self.moves_a_block()
    }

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
    /// Whether the device's own sub-groups are right for a program that was written for AMD's.
    fn device_serves(&self) -> bool {
        let target = self.survey.context.target;
        let has_required_sizes = target.offers("cl_intel_required_subgroup_size")
            && self.survey.kernels().all(|kernel| kernel.sub_group_size.is_some());
        target.name.is_some()
            && !self.demand.lacks_sub_groups
            && (has_required_sizes || self.is_independent())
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

    fn check_forms(&self) -> Result<(), Obstacle> {
        let program = self.survey.program;
        let is_image =
            |it: Id<Expr>| matches!(program.types.kind(program.expr(it).ty), TypeKind::Image(..));
        let is_unknown = |call: &&Call| {
            !can_supply(call.name) || program.operands(call.expr).into_iter().any(is_image)
        };
        let Some(call) = self.demand.of_sub_groups.iter().find(is_unknown) else { return Ok(()) };
        Err(Obstacle {
            place: None,
            notes: vec![format!("Clinic cannot supply this form of `{}`", call.name)],
            help: "call it under a test of its extension, and give other devices an alternative",
        })
    }

    /// The kernels of other units have sizes of their own.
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

    fn size(&self) -> Result<(u32, Reason), Obstacle> {
        let refuse = |place, note: String, help| Err(Obstacle { place, notes: vec![note], help });
        let mut required = self.survey.kernels().filter_map(|kernel| kernel.sub_group_size);
        if let Some(size) = required.next() {
            let is_for_all = required.all(|other| other == size)
                && self.fitting(&[size, WARP, WAVEFRONT]).contains(&size);
            return match size.is_power_of_two() && size <= WAVEFRONT && is_for_all {
                true => Ok((size, Reason::Required)),
                false => refuse(
                    None,
                    format!(
                        "Clinic supplies sub-groups of one size in a program, a power of two up to {WAVEFRONT}"
                    ),
                    "build the kernels of each size as a program of their own",
                ),
            };
        }
        let fitting = self.fitting(&SIZES);
        let mut assumed = self.signs.assumed_sizes();
        assumed.retain(|size, _| fitting.contains(size));
        // What a shuffle gives does not depend on how many other lanes there are.
        let is_size_seen =
            self.calls.iter().any(|call| !matches!(call.operation(), Some(Shuffle(_))));
        match (fitting.first(), &Vec::from_iter(assumed)[..]) {
            (None, _) => refuse(
                None,
                format!(
                    "the lanes that the program names fit no one size of sub-group up to {WAVEFRONT}"
                ),
                NAME_A_SIZE,
            ),
            _ if self.demand.is_for_amd => Ok((WAVEFRONT, Reason::Wavefront)),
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

    /// Those of `sizes` that have the lanes which are named in the kernels that require no size.
    fn fitting(&self, sizes: &[u32]) -> Vec<u32> {
        let overreach: Vec<_> = sizes.iter().map(|&size| self.overreach(size)).collect();
        // A call such as `shuffle(x, lane + 1)` goes beyond any size, and means to.
        let rules_out = |(call, extent): (&Id<Expr>, &Overreach)| {
            *extent == Overreach::AllLanes
                || overreach.iter().any(|other| !other.contains_key(call))
        };
        let fitting =
            sizes.iter().zip(&overreach).filter(|(_, calls)| !calls.iter().any(rules_out));
        fitting.map(|(&size, _)| size).collect()
    }

    fn overreach(&self, size: u32) -> FxHashMap<Id<Expr>, Overreach> {
        let Survey { program, calls, .. } = self.survey;
        let mut found = FxHashMap::default();
        let mut lanes = self
            .calls
            .iter()
            .filter_map(|&call| Some((call, self.lane_argument(call)?)))
            .peekable();
        if lanes.peek().is_none() {
            return found;
        }
        for kernel in self.survey.kernels().filter(|kernel| kernel.sub_group_size.is_none()) {
            let wavefront =
                Wavefront { program, calls, kernel, sub_group_size: size, barriers: &[] };
            for (call, extent) in wavefront.observe().overreach {
                found.entry(call).and_modify(|known| *known = extent.max(*known)).or_insert(extent);
            }
        }
        // A constant counts wherever it stands, unless a test of the size may guard it.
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

    fn means(&self, size: u32, reason: Reason) -> Result<SubGroups, Obstacle> {
        let context = self.survey.context;
        let has_warps =
            has_warps(context.target) && !context.has_word("CLINIC_NO_PTX") && size <= WARP;
        let is_divergent = self.first_divergent(Group::SubGroup);
        let chosen =
            |fallback| SubGroups { size, reason, fallback, is_divergent: is_divergent.is_some() };
        // The last sub-group of a group may be smaller than the others.
        let is_even = |shape: [u32; 3]| {
            let items = shape.into_iter().fold(1, u32::saturating_mul);
            items <= size || items.is_multiple_of(size)
        };
        let are_even = self.survey.kernels().all(|kernel| kernel.group_size.is_some_and(is_even));
        let may_shrink = || {
            matches!(reason, Reason::Usual | Reason::Wavefront)
                && self.first_divergent(Group::EvenWorkGroup).is_none()
                && self.signs.assumed_sizes().is_empty()
                && self.fitting(&[2, WARP]).contains(&2)
        };
        match self.first_divergent(if are_even { Group::EvenWorkGroup } else { Group::WorkGroup }) {
            _ if size == 1 => Ok(chosen(Fallback::SingleItems)),
            _ if has_warps && context.purpose == Purpose::Driver => Ok(chosen(Fallback::Nothing)),
            None => Ok(chosen(Fallback::Memory)),
            Some(_) if may_shrink() => Ok(chosen(Fallback::EvenMemory)),
            Some(_) if self.is_independent() => Ok(SubGroups::ANY),
            Some(_) if has_warps => Ok(chosen(Fallback::Nothing)),
            Some(call) => Err(self.divergence(call, size, reason)),
        }
    }

    fn first_divergent(&self, group: Group) -> Option<Call<'_>> {
        let uniformity = self.survey.uniformity(group);
        self.calls
            .iter()
            .copied()
            .find(|call| call.needs_others() && !uniformity.is_converged(call.expr))
    }

    fn divergence(&self, call: Call, size: u32, reason: Reason) -> Obstacle {
        let label = match self.survey.kernels().next() {
            _ if !self.survey.is_whole() => {
                "while the program has other errors, Clinic cannot tell who reaches this call"
            }
            None => "without a kernel, Clinic cannot tell who reaches this call",
            Some(_) => "some work-items may not reach this call",
        };
        let reading = match reason {
            Reason::Required => format!("the program requires sub-groups of {size}"),
            Reason::Wavefront => format!("the program is written for AMD, whose sub-groups are wavefronts of {size}"),
            Reason::Assumed => format!("the program's constants assume sub-groups of {size}"),
            Reason::Usual => "the program may count on sub-groups of 8, 16, 32 or 64, so single work-items will not do".to_owned(),
        };
        let means = format!(
            "here Clinic gives {size} lanes through local memory and barriers, which the whole work-group must reach"
        );
        Obstacle {
            place: Some((self.survey.context.span(call.token), label)),
            notes: vec![reading, means],
            help: "let every work-item make the call, and put only the loads and stores under the condition",
        }
    }
}
