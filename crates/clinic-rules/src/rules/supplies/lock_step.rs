//! Finds the exchanges that only lock-step orders, and chooses how to order them.
//!
//! A program that builds anywhere is ordered where an exchange is shown, and the device has too few
//! lanes in lock-step for it. One that needed another vendor's functions is ordered wherever an
//! exchange cannot be ruled out.

use std::collections::BTreeSet;
use std::rc::Rc;

use clinic_analysis::program::Node;
use clinic_analysis::uniformity::Group;
use clinic_analysis::wavefront::{Access, Exchange, Observations, Wavefront};
use clinic_sema::builtins::Effect;
use clinic_sema::tree::{Expr, Function, Tokens};
use clinic_sema::{Id, Target};
use clinic_syntax::{Diagnostic, InclusionId};
use rustc_hash::FxHashSet;

use super::lowering::{Assumptions, Plan};
use super::polls::Polls;
use super::{Survey, barriers, suspects};
use crate::context::Context;
use crate::emulation::SubGroups;
use crate::finding::Remark;
use crate::repair::{Edit, Need, Repair, Stage};

clinic_syntax::codes! {
    /// Work-items pass data to each other through local or global memory, with no barrier between
    /// the write and the read.
    ///
    /// That works where the work-items run in lock-step, as the 64 of an AMD wavefront and the 32
    /// of an NVIDIA warp do. On other devices it gives wrong values.
    ///
    /// `clinic run` makes the work-items wait for each other, even in helper functions, loops and
    /// branches that only some of them enter. If it finds no way to order the accesses, it fails
    /// the build. `clinic fix` inserts barriers if the whole work-group reaches the places where
    /// they are needed. Otherwise, restructure the code so that every work-item reaches a `barrier`
    /// between the two accesses.
    LOCK_STEP = "lock-step";
}

/// A kernel that may count on lock-step.
pub(super) struct Suspect<'a> {
    pub(super) kernel: &'a Function,
    pub(super) exchanges: Vec<Exchange>,
    evidence: Evidence,
    /// A poll that would spin for ever if barriers were put in the code that it guards.
    poll: Option<Id<Expr>>,
    pub(super) guarded: FxHashSet<Id<Expr>>,
}

#[derive(Clone, Copy)]
enum Evidence {
    Exchange(Exchange),
    /// An access that could not be followed.
    Untraced(Id<Expr>),
    TooLong,
}

#[derive(Default)]
pub(super) enum Remedy {
    #[default]
    Nothing,
    /// Edits to the program's text, and what they do.
    Text(Vec<Edit>, &'static str),
    /// Only a driver's text can be given the waits.
    Lowering,
    /// The construct that rules out masks.
    Impossible(Tokens),
}

#[derive(Default)]
pub(super) struct Order<'a> {
    suspects: Vec<Suspect<'a>>,
    /// The suspects with no proved exchange that cannot be ordered. They only get a warning.
    unordered: Vec<Suspect<'a>>,
    pub(super) remedy: Remedy,
    pub(super) has_masks: bool,
    assumptions: Assumptions,
}

/// How many work-items the device itself keeps in lock-step.
pub(super) fn lanes_in_step(target: &Target) -> u32 {
    match target.compiler.assembly.as_deref().filter(|_| !target.is_cpu) {
        Some("gcn") => 64,
        Some("ptx") => 32,
        Some("visa") => 8,
        _ => 1,
    }
}

impl<'a> Suspect<'a> {
    /// The kernels that may count on lock-step. Unless `is_thorough`, the search of a kernel may
    /// stop at its first proved exchange.
    pub(super) fn all(
        survey: &'a Survey<'a>,
        assumptions: Assumptions,
        is_thorough: bool,
    ) -> Vec<Self> {
        let kernels = match assumptions.is_cautious {
            true => survey.kernels().collect(),
            false => suspects::worth_running(survey),
        };
        kernels
            .into_iter()
            .filter_map(|it| Self::new(survey, it, assumptions, &[], is_thorough))
            .collect()
    }

    fn new(
        survey: &Survey,
        kernel: &'a Function,
        Assumptions { is_cautious, width }: Assumptions,
        barriers: &[Id<Expr>],
        is_thorough: bool,
    ) -> Option<Self> {
        let (program, calls) = (survey.program, &survey.calls);
        let sub_group_size = kernel.sub_group_size.filter(|&size| size > 0).unwrap_or(width);
        let polls = Polls::of(survey, kernel);
        let wavefront =
            Wavefront { program, calls, kernel, sub_group_size, barriers, polls: &polls.all };
        let target = survey.context.target;
        let in_step = match lanes_in_step(target) {
            8 => kernel.sub_group_size.unwrap_or(8),
            lanes => lanes,
        };
        let is_shown = |it: &Exchange| it.is_certain && (is_cautious || it.width() > in_step);
        // Any run may show more of what a poll guards.
        let may_stop = !is_thorough && polls.all.is_empty();
        let Observations { mut exchanges, is_partial, guarded, .. } =
            wavefront.observe_until(|exchange| may_stop && is_shown(exchange));
        let poll = polls.within_group(&exchanges.found).filter(|_| !is_cautious);
        exchanges.found.retain(|exchange| poll.is_none() || !exchange.follows_poll);
        let mut found = exchanges.found.iter().copied();
        let shown = found.clone().find(is_shown);
        let evidence = match shown.or(found.next().filter(|_| is_cautious)) {
            Some(exchange) => Evidence::Exchange(exchange),
            None if !is_cautious => return None,
            None if is_partial && wavefront.has_local_memory() => Evidence::TooLong,
            None => Evidence::Untraced(exchanges.doubted?),
        };
        let guarded = poll.map(|_| polls.with_guarded(survey, guarded)).unwrap_or_default();
        Some(Self { kernel, exchanges: exchanges.found, evidence, poll, guarded })
    }

    /// A poll that would never end if all the exchanges of the `suspects` were ordered.
    pub(super) fn deadlock(suspects: &[Self]) -> Option<Id<Expr>> {
        let shown = suspects.iter().flat_map(|it| &it.exchanges).filter(|it| it.is_certain);
        let mut accesses = shown.flat_map(|it| [it.earlier.expr, it.later.expr]);
        accesses.find_map(|access| suspects.iter().find(|it| it.guarded.contains(&access))?.poll)
    }

    fn is_only_doubted(&self) -> bool {
        self.exchanges.is_empty()
    }

    /// What a repair that orders it says that it has done.
    fn announcement(&self, context: &Context) -> String {
        let place = |expr| {
            let map = &context.unit.source.map;
            let origin = map.origin(context.span(context.expr(expr).tokens));
            let file = &map[origin.inclusion];
            let (_, line) = file.presumed(file.source.line_at(origin.range.start));
            match origin.inclusion {
                InclusionId::MAIN => format!("line {line}"),
                header => format!("{}:{line}", map[header].source.path().display()),
            }
        };
        let reason = match self.evidence {
            Evidence::Exchange(Exchange { earlier, later, .. }) => format!(
                "only lock-step orders work-item {} at {} and work-item {} at {}",
                earlier.item,
                place(earlier.expr),
                later.item,
                place(later.expr)
            ),
            Evidence::Untraced(access) => {
                format!("they may count on lock-step at {}", place(access))
            }
            Evidence::TooLong => "they may count on lock-step".to_owned(),
        };
        let kernel = context.name(self.kernel.name.symbol);
        format!("made work-items wait for each other in `{kernel}`, since {reason}")
    }

    fn diagnostic(&self, context: &Context) -> Diagnostic {
        let span = |expr| context.span(context.expr(expr).tokens);
        let deed = |Access { item, is_write, .. }| {
            format!("work-item {item} {} it", if is_write { "writes" } else { "reads" })
        };
        let warning =
            |span, message: &str| Diagnostic::warning(LOCK_STEP, span, message.to_owned());
        match self.evidence {
            Evidence::Exchange(exchange @ Exchange { earlier, later, is_certain, .. }) => {
                let share = if is_certain { "share" } else { "may share" };
                let message =
                    format!("two work-items {share} this element with no barrier between them");
                let hardware = if exchange.width() > 32 {
                    "AMD's wavefronts"
                } else {
                    "a warp or a wavefront"
                };
                warning(span(later.expr), &message)
                    .label(format!("then {}", deed(later)))
                    .related(span(earlier.expr), format!("first {}", deed(earlier)))
                    .note(format!(
                        "work-items in lock-step, as in {hardware}, keep this order; others may not"
                    ))
            }
            Evidence::Untraced(access) => warning(
                span(access),
                "Clinic cannot tell whether work-items share this element with no barrier between them",
            ),
            Evidence::TooLong => warning(
                context.span(self.kernel.name),
                "this kernel is too long for Clinic to tell whether it counts on lock-step",
            ),
        }
    }
}

impl<'a> Order<'a> {
    pub(super) fn find(
        survey: &'a Survey<'a>,
        sub_groups: Option<SubGroups>,
        assumptions: Assumptions,
    ) -> Self {
        // A driver's text is examined once more, when it gets its waits.
        let suspects = Suspect::all(survey, assumptions, !survey.may_lower());
        let mut order = Self { suspects, assumptions, ..Self::default() };
        if order.suspects.is_empty() {
            return order;
        }
        if let Some(poll) = Suspect::deadlock(&order.suspects) {
            order.remedy = Remedy::Impossible(survey.program.expr(poll).tokens);
            return order;
        }
        if let Some(edits) = order.fences_as_barriers(survey) {
            order.remedy = Remedy::Text(edits, "called `barrier` in place of `mem_fence`");
            return order;
        }
        order.choose_remedy(survey, sub_groups);
        if order.is_beyond(survey) && order.suspects.iter().any(Suspect::is_only_doubted) {
            order.unordered = order.suspects.extract_if(.., |it| it.is_only_doubted()).collect();
            order.choose_remedy(survey, sub_groups);
        }
        order
    }

    fn choose_remedy(&mut self, survey: &Survey, sub_groups: Option<SubGroups>) {
        let plan =
            Plan::new(survey, sub_groups, self.assumptions, &self.suspects, survey.may_lower());
        self.suspects.retain(|suspect| plan.waits.are_under(suspect.kernel, &survey.calls));
        self.has_masks = plan.lowering.as_ref().is_ok_and(|lowering| lowering.has_masks());
        let text = || {
            barriers::write(survey, &plan.waits, &self.suspects).filter(|_| !survey.is_for_driver())
        };
        self.remedy = match plan.lowering {
            _ if self.suspects.is_empty() => Remedy::Nothing,
            _ if let Some(edits) = text() => Remedy::Text(edits, "added barriers for lock-step"),
            Ok(_) => Remedy::Lowering,
            Err(construct) => Remedy::Impossible(construct),
        };
    }

    /// The edits that turn convergent `mem_fence` calls into barriers, if that orders every
    /// exchange. A driver does not get them for a program that builds as it is, so that the
    /// sanitizer still sees the missing barrier.
    fn fences_as_barriers(&self, survey: &Survey) -> Option<Vec<Edit>> {
        if survey.is_for_driver() && !self.assumptions.is_cautious {
            return None;
        }
        let (context, uniformity) = (survey.context, survey.uniformity(Group::WorkGroup));
        // A `barrier` takes the same single argument.
        let is_fence = |&call: &_| matches!(context.builtin(call), Some((Effect::Fence, [_])));
        let mut chosen = Vec::new();
        for &Suspect { kernel, ref guarded, .. } in &self.suspects {
            let all = survey.calls.reach(kernel).into_iter().flat_map(|body| body.expressions());
            let is_usable = |it: &_| uniformity.is_converged(*it) && !guarded.contains(it);
            let fences = Vec::from_iter(all.filter(is_fence).filter(is_usable));
            if fences.is_empty()
                || Suspect::new(survey, kernel, self.assumptions, &fences, false).is_some()
            {
                return None;
            }
            chosen.extend(fences);
        }
        let names = chosen.iter().map(|&it| context.first_word(context.expr(it).tokens));
        let renamings =
            BTreeSet::from_iter(names).into_iter().map(|it| Edit::replace(it, "barrier"));
        let is_chosen = |node: Node| node.expr().is_some_and(|it| chosen.contains(&it));
        Some(renamings.chain(context.latches(&survey.calls, is_chosen)).collect())
    }

    /// Whether the exchanges cannot be ordered in the text that this examination is for.
    pub(super) fn is_beyond(&self, survey: &Survey) -> bool {
        match self.remedy {
            Remedy::Nothing | Remedy::Text(..) => false,
            Remedy::Lowering => !survey.may_lower(),
            Remedy::Impossible(_) => true,
        }
    }

    pub(super) fn leaves_doubts(&self) -> bool {
        !self.unordered.is_empty()
    }

    /// The remarks about the suspects. `bound` is the repair that holds the edits of a
    /// `Remedy::Text`.
    pub(super) fn remarks(
        &self,
        survey: &Survey,
        bound: Option<&Rc<Repair>>,
        may_repair: bool,
    ) -> Vec<Remark> {
        let context = survey.context;
        let repair = |suspect: &Suspect| match self.remedy {
            Remedy::Text(..) => bound.cloned(),
            Remedy::Lowering if survey.may_lower() && may_repair => {
                let deed = suspect.announcement(context);
                let repair = Repair::new(Stage::Supplies, deed, []).needed(Need::Always);
                Some(Rc::new(Repair { lowering: Some(self.assumptions), ..repair }))
            }
            _ => None,
        };
        let help = "put a `barrier` between the two, where every work-item reaches it";
        let remark = |suspect: &Suspect| {
            let found = suspect.diagnostic(context);
            let diagnostic = match self.remedy {
                Remedy::Impossible(construct) if self.assumptions.is_cautious => {
                    refusal(context, found, construct).help(help)
                }
                Remedy::Impossible(construct) => refusal(context, found, construct).help(format!(
                    "{help}; if the order does not matter, write `// clinic: allow(lock-step)`"
                )),
                Remedy::Lowering if !survey.may_lower() => found
                    .note(
                        "not all work-items reach this line, so `clinic fix` has no place for a barrier",
                    )
                    .help(format!("start the program with `clinic run`; or {help}")),
                _ => found.help(help),
            };
            // The driver would build it, and give wrong values.
            let is_fatal = matches!(self.remedy, Remedy::Impossible(_))
                && !self.assumptions.is_cautious
                && survey.may_lower();
            Remark::new(diagnostic, repair(suspect)).forbidding_build_if(is_fatal)
        };
        // An unproved exchange is reported only for a chosen target.
        let is_told = |it: &&Suspect| !it.is_only_doubted() || context.target.name.is_some();
        let doubts = self.unordered.iter().filter(is_told).map(|it| it.diagnostic(context).into());
        self.suspects.iter().filter(is_told).map(remark).chain(doubts).collect()
    }
}

/// Says that `construct` keeps Clinic from ordering a program.
pub(super) fn refusal(context: &Context, found: Diagnostic, construct: Tokens) -> Diagnostic {
    let severity = context.error_on_target(LOCK_STEP, found.span, "").severity;
    Diagnostic { severity, ..found }
        .related(context.span(construct), "Clinic cannot keep work-items in step through this")
}
