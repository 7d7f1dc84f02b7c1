//! What instrumenting a unit produces: edits, and the sites and objects that they refer to.

use clinic_analysis::program::{ProgramView, space};
use clinic_report::Report;
use clinic_rewrite::{Editor, Located};
use clinic_sema::Id;
use clinic_sema::tree::{Tokens, Variable};
use clinic_sema::types::Space;
use clinic_syntax::{Diagnostic, Preprocessed, Symbol};
use rustc_hash::FxHashMap;

use crate::Catalogue;
use crate::catalogue::{Action, Site};
use crate::codes::OUT_OF_BOUNDS;
use crate::layout::ElementLayout;
use crate::lines::line_of;
use crate::quotes::Written;

pub(crate) struct Output<'a> {
    pub(crate) editor: Editor<'a>,
    pub(crate) catalogue: &'a mut Catalogue,
    program: &'a ProgramView<'a>,
    written: Option<Written<'a>>,
    variable_numbers: FxHashMap<Id<Variable>, u32>,
}

impl<'a> Output<'a> {
    pub(crate) fn new(
        program: &'a ProgramView<'a>,
        written: Option<&'a Preprocessed>,
        catalogue: &'a mut Catalogue,
    ) -> Self {
        Self {
            editor: Editor::new(program),
            catalogue,
            program,
            written: written.map(Written::new),
            variable_numbers: FxHashMap::default(),
        }
    }

    /// A site with only a place and an action.
    pub(crate) fn site(&self, node: impl Located, action: Action) -> Site {
        let report = self.locate(node.tokens(self.program));
        Site { report, action, size: 0, alignment: 1, space: Space::Generic, image: None }
    }

    pub(crate) fn add_site(&mut self, node: impl Located, action: Action) -> u32 {
        self.catalogue.add_site(self.site(node, action))
    }

    /// `FILE:LINE`
    pub(crate) fn line_of(&self, node: impl Located) -> String {
        line_of(&self.locate(node.tokens(self.program)))
    }

    fn locate(&self, tokens: Tokens) -> Report {
        let (source, symbols) = (self.program.source, self.program.symbols);
        let resolve = |tokens: Tokens| {
            let diagnostic = Diagnostic::error(OUT_OF_BOUNDS, tokens.span(&source.tokens), "");
            Report::resolve(&diagnostic, &source.map, symbols)
        };
        let mut report = resolve(tokens);
        // An access in a macro often begins or ends with a macro argument, which has no trail of
        // expansions. The longest trail is kept.
        for end in [tokens.start, tokens.end - 1] {
            if source.tokens[end as usize].loc.is_in_macro() {
                let trail = resolve(end.into()).related;
                report.related = std::cmp::max_by_key(trail, report.related, Vec::len);
            }
        }
        self.written.iter().for_each(|written| written.quote(&mut report));
        report
    }

    /// The number of what a kernel's parameter points to.
    pub(crate) fn argument_number(&mut self, parameter: Id<Variable>, index: usize) -> u32 {
        let name = self.program.variable_name(parameter);
        let number = self.catalogue.add_object(name, format!("argument {index} (`{name}`)"));
        let pointee = self.program.types.pointee(self.program.variable(parameter).ty);
        self.catalogue.objects[number as usize].element =
            pointee.and_then(|pointee| ElementLayout::of(self.program, pointee));
        number
    }

    pub(crate) fn variable_number(&mut self, variable: Id<Variable>) -> u32 {
        let (name, ty) = (self.program.variable_name(variable), self.program.variable(variable).ty);
        let noun = if self.program.types.element(ty).is_some() { "array" } else { "variable" };
        *self.variable_numbers.entry(variable).or_insert_with(|| {
            self.catalogue.add_object(name, format!("the `{}` {noun} `{name}`", space(ty).name()))
        })
    }

    /// The number of an array that is a member.
    pub(crate) fn member_number(&mut self, name: Symbol) -> u32 {
        let name = self.program.name(name);
        self.catalogue.add_object(name, format!("the member `{name}`"))
    }

    /// The number of an object without a name, such as "a string".
    pub(crate) fn literal_number(&mut self, description: &str) -> u32 {
        self.catalogue.add_object("", description.to_owned())
    }
}
