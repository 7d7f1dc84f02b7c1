//! Reads a repair's edits, and finds a reason why they may not suit another build.

use std::cell::OnceCell;

use clinic_sema::tree::{Meaning, Tokens};
use clinic_syntax::{InclusionId, Symbol, TokenKind, token_texts};
use rustc_hash::FxHashSet;

use super::dependence::Viewpoint;
use super::users::Alteration;
use super::{Aspect, Spot, Variation, is_address_space, is_identifier};
use crate::context::{Context, Purpose};
use crate::repair::{Edit, Placer, Repair, Stage};

/// Judges the repairs of one program.
pub(crate) struct Reviewer<'a> {
    context: &'a Context<'a>,
    placer: OnceCell<Placer<'a>>,
}

impl<'a> Reviewer<'a> {
    pub(crate) fn new(context: &'a Context<'a>) -> Self {
        Self { context, placer: OnceCell::new() }
    }

    /// Why the repair, which is right for this build, may be wrong for another.
    pub(crate) fn doubt(&self, repair: &Repair, cures_error: bool) -> Option<String> {
        let context = self.context;
        if context.purpose == Purpose::Driver || !repair.fits_a_file() {
            return None;
        }
        let review = Review::new(context, repair);
        let always = (repair.variation.clone()).or_else(|| review.captured_name());
        if always.is_some() || repair.suits_every_build {
            return always.map(|variation| variation.to_string());
        }
        let variation = (review.varying_operand())
            .or_else(|| review.varying_declaration())
            .or_else(|| review.hard_coded_word())
            .or_else(|| review.lost_condition());
        (variation.map(|variation| variation.to_string()))
            .or_else(|| review.unseen_user(cures_error))
            .or_else(|| review.header_without_preamble())
            .or_else(|| self.shared_macro(repair))
    }

    /// A note if an edit can only go into a macro that other builds may call differently.
    fn shared_macro(&self, repair: &Repair) -> Option<String> {
        let context = self.context;
        let is_in_macro = |edit: &&Edit| {
            let ends = edit.tokens().into_iter().flat_map(|it| [it.start, it.end - 1]);
            { ends }.any(|token| context.token(token).loc.is_in_macro())
        };
        let name: Symbol = repair.edits.iter().filter(is_in_macro).find_map(|edit| {
            let placer = self.placer.get_or_init(|| {
                let files = context.directives().first_inclusions.clone();
                Placer::new(&context.unit.source, context.symbols, files, false)
                    .sparing(context.shared_macros())
            });
            placer.shared_macro_needed(edit)
        })?;
        Some(format!("other builds may use the macro `{}` in other ways", context.name(name)))
    }
}

/// One edit to tokens.
struct Change {
    tokens: Tokens,
    text: String,
    replaces: bool,
}

impl Change {
    /// It adds whole declarations, and so alters nothing that is there.
    fn adds_statements(&self) -> bool {
        !self.replaces && self.text.contains([';', '}'])
    }

    fn is_removal(&self) -> bool {
        self.replaces && self.text.is_empty()
    }
}

struct Review<'a> {
    context: &'a Context<'a>,
    repair: &'a Repair,
    changes: Vec<Change>,
    /// The names in all the new text.
    written: FxHashSet<String>,
}

impl<'a> Review<'a> {
    fn new(context: &'a Context<'a>, repair: &'a Repair) -> Self {
        let (mut changes, mut open) = (Vec::new(), Vec::from_iter(repair.edits.iter().rev()));
        while let Some(edit) = open.pop() {
            let (tokens, text, replaces) = match edit {
                Edit::Wrap { tokens, before, after, .. } => {
                    (tokens, format!("{before} {after}"), false)
                }
                Edit::Replace { tokens, text, .. } => (tokens, text.clone(), true),
                Edit::Either(edits) => {
                    open.extend(edits);
                    continue;
                }
                Edit::Text(..) | Edit::Preamble(..) => continue,
            };
            changes.push(Change { tokens: *tokens, text, replaces });
        }
        let words = changes.iter().flat_map(|change| token_texts(&change.text));
        let written = words.filter(|word| is_identifier(word)).map(str::to_owned).collect();
        Self { context, repair, changes, written }
    }

    /// The token of the name that a change replaces.
    fn replaced_name(&self, change: &Change) -> Option<u32> {
        let Tokens { start, end } = change.tokens;
        let is_name = self.context.token(start).kind == TokenKind::Identifier && end == start + 1;
        (change.replaces && is_name && !change.text.is_empty()).then_some(start)
    }

    /// A name that the repair takes for the language's own, and that another build defines.
    fn captured_name(&self) -> Option<Variation> {
        let context = self.context;
        let defined = |name: &str, site: Spot| {
            context
                .macro_variation(name, site)
                .or_else(|| context.rival_declaration(name, site, None))
        };
        let top = (InclusionId::MAIN, 0);
        let in_expressions = self.changes.iter().find_map(|change| {
            let site = context.site(change.tokens.start);
            let old = self.replaced_name(change).filter(|&it| is_called(context, it));
            let old =
                old.filter(|&it| context.binding_at(it).is_none()).map(|it| context.spelling(it));
            let is_typed_there = |word: &&str| context.typed_words(change.tokens).contains(word);
            let new = token_texts(&change.text).filter(|_| self.repair.stage == Stage::Expressions);
            let new = new.filter(|word| is_identifier(word) && !is_typed_there(word));
            (old.and_then(|name| defined(name, site)))
                .or_else(|| { new }.find_map(|word| context.macro_variation(word, site)))
        });
        let preambles = self.repair.edits.iter().filter_map(|edit| match edit {
            Edit::Preamble(_, lines) if !lines.starts_with("#if") => Some(lines),
            _ => None,
        });
        let mut introduced = (preambles.flat_map(|lines| lines.lines()).filter_map(defined_by))
            .chain(self.repair.supplies.functions.iter().map(String::as_str));
        in_expressions.or_else(|| introduced.find_map(|name| defined(name, top)))
    }

    /// An edited expression whose type, or that of its neighbours, is not the same in every build.
    fn varying_operand(&self) -> Option<Variation> {
        let context = self.context;
        let rests_on_types =
            |change: &&Change| match (self.repair.stage, self.replaced_name(change)) {
                (Stage::Expressions, _) => true,
                (Stage::Spaces | Stage::Supplies, _) => false,
                // Which of a built-in function and its namesake is meant is for the arguments to say.
                (_, Some(name)) => {
                    is_called(context, name)
                        && clinic_sema::builtins::is_listed(context.spelling(name))
                }
                _ => {
                    let mut around = context.expressions_around(change.tokens.start.into());
                    !change.adds_statements()
                        && around.next().is_some_and(|it| it.tokens.start == change.tokens.start)
                }
            };
        let mut seen = FxHashSet::default();
        self.changes.iter().filter(rests_on_types).find_map(|change| {
            let from = context.viewpoint(change.tokens.start, Aspect::Type);
            let scopes =
                context.typing_context(change.tokens).into_iter().filter(|&it| seen.insert(it));
            { scopes }.find_map(|tokens| context.variation_from(tokens, from))
        })
    }

    /// The declarations that the repair alters, each by the token of its name.
    fn alterations(&self) -> Vec<(u32, Alteration)> {
        let context = self.context;
        if self.repair.stage == Stage::Expressions {
            return Vec::new();
        }
        let replaced = self.changes.iter().filter_map(|change| self.replaced_name(change));
        let renamed: FxHashSet<_> = replaced.map(|name| context.token(name).symbol).collect();
        let space = Alteration::Space { is_read_only: self.written.contains("__constant") };
        let mut alterations = Vec::new();
        for change in self.changes.iter().filter(|change| !change.adds_statements()) {
            let is_declared = |&name: &u32| {
                context.declarator_at(name).is_some_and(|it| it.name.symbol != Symbol::EMPTY)
                    || context.binding_at(name).is_some_and(|it| it.token == Some(name))
            };
            // The parser takes a program's own `bool` for the language's, and so finds no declaration.
            let is_own_keyword = |&name: &u32| {
                self.repair.stage == Stage::Names
                    && alterations.is_empty()
                    && context.is_boolean_word(name)
            };
            if let Some(name) =
                self.replaced_name(change).filter(|it| is_declared(it) || is_own_keyword(it))
            {
                alterations.push((name, Alteration::Name));
            } else if change.is_removal() && change.tokens.indices().any(|it| is_declared(&it)) {
                for name in change.tokens.indices().filter(is_declared) {
                    let is_moved = self.written.contains(context.spelling(name))
                        && !renamed.contains(&context.token(name).symbol);
                    let has_space =
                        context.declarator_at(name).is_some_and(|it| it.ty.space().is_some());
                    match (is_moved, has_space) {
                        (false, _) => alterations.push((name, Alteration::Name)),
                        (true, false) => alterations.push((name, space)),
                        (true, true) => {}
                    }
                }
            } else if self.repair.stage != Stage::Names {
                let is_space = self.repair.stage == Stage::Spaces
                    || (!change.is_removal() && token_texts(&change.text).all(is_address_space));
                let declarators = context.declarators_with(change.tokens.start);
                // Inference gives a helper with unseen callers a copy.
                let declarators = declarators.filter(|it| !is_space || it.parameters.is_none());
                alterations
                    .extend(declarators.map(|it| {
                        (it.name.token, if is_space { space } else { Alteration::Type })
                    }));
            }
        }
        let mut seen = FxHashSet::default();
        alterations.retain(|&alteration| seen.insert(alteration));
        alterations
    }

    /// An edited declaration that another build spells otherwise.
    fn varying_declaration(&self) -> Option<Variation> {
        let context = self.context;
        self.alterations().into_iter().find_map(|(name, alteration)| {
            let declarator = context.declarator_at(name)?;
            let edits_specifiers =
                || self.changes.iter().any(|it| declarator.specifiers.contains(it.tokens.start));
            match alteration {
                Alteration::Space { .. } => context.declared_variation(declarator, Aspect::Space),
                Alteration::Type if edits_specifiers() => {
                    context.variation(declarator.specifiers, Aspect::Type)
                }
                _ => None,
            }
        })
    }

    /// A macro or name that varies between builds, and whose present meaning the repair writes out.
    fn hard_coded_word(&self) -> Option<Variation> {
        let context = self.context;
        let is_type = |name: u32| {
            let meaning = context.binding_at(name).map(|binding| binding.meaning);
            matches!(meaning, Some(Meaning::Typedef(_))) || context.token(name).keyword().is_some()
        };
        let is_rename = |change: &Change| {
            let name = self.replaced_name(change);
            name.is_some_and(|name| self.repair.stage == Stage::Names || !is_type(name))
        };
        let rewritten = self.changes.iter().filter(|change| change.replaces && !is_rename(change));
        let rewritten = rewritten.map(|change| (change.tokens, change.tokens.start));
        rewritten.chain(self.repair.expanded.iter().copied()).find_map(|(tokens, destination)| {
            let from = context.viewpoint(destination, Aspect::Type);
            tokens.indices().find_map(|token| self.lost_variation(token, from))
        })
    }

    /// Why `token` varies, unless the new text keeps the word through which it does.
    fn lost_variation(&self, token: u32, from: Viewpoint) -> Option<Variation> {
        let (context, map) = (self.context, &self.context.unit.source.map);
        let is_lost = |word: &str| !self.written.contains(word);
        let steps = map.trail(context.token(token).loc.into());
        let mut macros = steps.filter_map(|step| map.expansion(step.first));
        macros.all(|used| is_lost(context.name(used.name))).then_some(())?;
        let is_declared =
            context.declarator_at(token).is_some_and(|it| it.name.symbol != Symbol::EMPTY);
        context.textual_variation(token, from.site, is_lost).or_else(|| {
            (!is_declared && is_lost(context.spelling(token))).then_some(())?;
            context.name_variation(token, from)
        })
    }

    /// An `#if` that a declaration is moved out of, or that an expanded copy lacks.
    fn lost_condition(&self) -> Option<Variation> {
        let context = self.context;
        let of_copy = (self.repair.expanded.iter())
            .find_map(|&(tokens, _)| Some((tokens, context.condition_within(tokens)?)));
        let (tokens, cause) = of_copy.or_else(|| {
            let moved =
                self.changes.iter().find(|it| it.is_removal() && it.tokens.indices().len() > 1)?;
            let origin = context.site(moved.tokens.start);
            let mut destinations = self.changes.iter().filter(|it| it.adds_statements());
            let cause = destinations
                .find_map(|it| context.absence(origin, context.site(it.tokens.start)))?;
            Some((moved.tokens, cause))
        })?;
        let name = tokens.indices().find(|&it| context.declarator_at(it).is_some())?;
        Some(Variation { word: context.spelling(name).to_owned(), cause })
    }

    /// Text that this build does not see, and that would notice the change to a declaration.
    fn unseen_user(&self, cures_error: bool) -> Option<String> {
        let context = self.context;
        let in_header = |name: &str, header| {
            format!("other programs that include {} may use `{name}`", context.path_of(header))
        };
        let in_text = |name: &str, (file, offset): Spot| {
            let line = context.unit.source.map[file].source.line_at(offset);
            format!("other builds may use `{name}` at {}:{line}", context.path_of(file))
        };
        let of_tokens = self.alterations().into_iter().find_map(|(token, alteration)| {
            let name = context.spelling(token);
            // If the declaration is itself an error, no other program that includes it builds, so
            // none can be harmed. Renaming is the exception: a use of the old name may then build
            // with the language's own meaning.
            let is_wrong_for_all = cures_error
                && self.repair.stage == Stage::Declarations
                && alteration != Alteration::Name;
            let header = context.exporter(token).filter(|_| !is_wrong_for_all);
            (header.map(|header| in_header(name, header)))
                .or_else(|| Some(in_text(name, context.unseen_user(token, alteration)?)))
        });
        // The language's macros leave no token to rename.
        of_tokens.or_else(|| {
            self.repair.edits.iter().find_map(|edit| {
                let Edit::Text(position, new) = edit else { return None };
                let name = &context.text_of(position.inclusion)[position.range.clone()];
                new.strip_prefix(name).filter(|_| is_identifier(name))?;
                let file = Some(context.spot(position).0).filter(|&it| context.is_shared(it));
                (file.map(|header| in_header(name, header)))
                    .or_else(|| Some(in_text(name, context.mentions().reaching(name).first()?.at)))
            })
        })
    }

    /// A header that would come to need lines which only this program is given.
    fn header_without_preamble(&self) -> Option<String> {
        let context = self.context;
        self.repair.edits.iter().find(|edit| matches!(edit, Edit::Preamble(..)))?;
        let mut files = self.changes.iter().map(|change| context.site(change.tokens.start).0);
        let header = context.path_of(files.find(|&file| file > InclusionId::MAIN)?);
        Some(format!("other programs that include {header} would lack what is added to this one"))
    }
}

fn is_called(context: &Context, name: u32) -> bool {
    context.token(name + 1).kind == TokenKind::OpenParen && context.declarator_at(name).is_none()
}

/// The name that a line of `#define` or `typedef` introduces.
fn defined_by(line: &str) -> Option<&str> {
    match Vec::from_iter(token_texts(line))[..] {
        ["#", "define", name, ..] | ["typedef", .., name, ";"] => Some(name),
        _ => None,
    }
}
