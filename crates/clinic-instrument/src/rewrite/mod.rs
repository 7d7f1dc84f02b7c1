//! Puts the checks into one unit.
//!
//! Beside each pointer variable lives a second one, with the bounds of the object that the pointer
//! came from. Every function gains a parameter, `__clinic`, through which calls pass bounds on.

mod access;
mod builtins;
mod entry;
mod expression;
mod function;
mod labels;
mod lanes;
mod masks;
mod objects;
mod omissions;
mod place;
mod pointer;
mod spell;
mod statics;

use clinic_report::Report;
use clinic_sema::Id;
use clinic_sema::tree::{Expr, Tokens, Variable};
use clinic_sema::types::Space;
use clinic_syntax::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};

use self::objects::Grains;
use crate::analysis::{Calls, Origins, Pointers, Ranges, Variables};
use crate::catalogue::{Action, Site};
use crate::codes::OUT_OF_BOUNDS;
use crate::edits::Edits;
use crate::lines::Markers;
use crate::program::Program;
use crate::runtime::Needs;
use crate::{Catalogue, Checks};

/// What holds for all units of a program.
pub(crate) struct Plan {
    pub(crate) checks: Checks,
    pub(crate) is_linked: bool,
    pub(crate) has_barriers: bool,
    pub(crate) pointers: Pointers,
}

/// An OpenCL C expression without side effects that gives a pointer's bounds, once the pointer
/// has been evaluated.
type Bounds = String;

struct Rewriter<'a> {
    program: Program<'a>,
    plan: &'a Plan,
    calls: &'a Calls<'a>,
    variables: &'a Variables,
    origins: Origins<'a>,
    ranges: Ranges<'a>,
    markers: Markers,
    catalogue: &'a mut Catalogue,
    needs: &'a mut Needs,
    edits: Edits,
    objects: FxHashMap<Id<Variable>, u32>,
    grains: Grains,
    /// A typedef may lower an alignment, which the front end's types do not record.
    has_aligned_typedef: bool,
    /// The program names `CLK_ADDRESS_NONE`.
    has_open_sampler: bool,
    /// The keywords of the structures that have been given a name.
    named_tags: FxHashSet<u32>,
    /// The names of the calls that have their further arguments.
    extended_calls: FxHashSet<u32>,
    /// The declarations that the current function starts with.
    locals: Vec<String>,
    /// Work-items may be idle in the current function.
    is_masked: bool,
    /// Some of its checks fall away if the size of a group is known.
    uses_group_size: bool,
    names: u32,
}

pub(crate) fn unit(
    program: Program,
    calls: &Calls,
    variables: &Variables,
    plan: &Plan,
    catalogue: &mut Catalogue,
    needs: &mut Needs,
) -> Edits {
    let mut rewriter = Rewriter {
        program,
        plan,
        calls,
        variables,
        origins: Origins::new(program, calls, variables, plan.is_linked),
        ranges: Ranges::new(program, calls, variables),
        markers: Markers::new(program.source),
        catalogue,
        needs,
        edits: Edits::default(),
        objects: FxHashMap::default(),
        grains: Grains::default(),
        has_aligned_typedef: program
            .tree
            .declarators
            .iter()
            .any(|declarator| declarator.is_realigned),
        has_open_sampler: (program.source.map.expansions().iter())
            .any(|expansion| program.text(expansion.name) == "CLK_ADDRESS_NONE"),
        named_tags: FxHashSet::default(),
        extended_calls: FxHashSet::default(),
        locals: Vec::new(),
        is_masked: false,
        uses_group_size: false,
        names: 0,
    };
    rewriter.functions();
    if plan.pointers.are_stored {
        rewriter.static_pointers();
    }
    rewriter.edits
}

impl Rewriter<'_> {
    fn number(&mut self) -> u32 {
        self.names += 1;
        self.names
    }

    /// A name that nothing else has.
    fn name(&mut self, hint: &str) -> String {
        format!("__clinic_{hint}{}", self.number())
    }

    /// A new variable of the current function.
    fn local(&mut self, ty: &str) -> String {
        let name = self.name("t");
        self.locals.push(format!("{ty} {name};"));
        name
    }

    fn wrap(&mut self, expr: Id<Expr>, before: impl ToString, after: impl ToString) {
        self.edits.wrap(self.program.expr(expr).tokens, before, after);
    }

    fn locate(&self, tokens: Tokens) -> Report {
        let (source, symbols) = (self.program.source, self.program.symbols);
        let resolve = |tokens: Tokens| {
            let diagnostic = Diagnostic::error(OUT_OF_BOUNDS, tokens.span(&source.tokens), "");
            Report::resolve(&diagnostic, &source.map, symbols)
        };
        let mut report = resolve(tokens);
        // An access in a macro often begins or ends with an argument, which has no trail.
        for end in [tokens.start, tokens.end - 1] {
            if source.tokens[end as usize].loc.is_in_macro() {
                let trail = resolve(end.into()).related;
                report.related = std::cmp::max_by_key(trail, report.related, Vec::len);
            }
        }
        self.markers.apply(&mut report);
        report
    }

    fn site(&self, tokens: Tokens, action: Action) -> Site {
        Site {
            report: self.locate(tokens),
            action,
            size: 0,
            alignment: 1,
            space: Space::Generic,
            image: None,
        }
    }
}
