//! The directives of a program's files, skipped ones too: in which builds a piece of text is present,
//! and what else a macro may be.

use std::ops::Range;
use std::path::Path;

use clinic_sema::tree::Tokens;
use clinic_syntax::options::MacroOption;
use clinic_syntax::{InclusionId, Position, token_ranges, token_texts};
use rustc_hash::{FxHashMap, FxHashSet};

use super::conditionals::{Conditionals, Group, words_of};
use super::{Cause, Spot, Variation};
use crate::context::{Context, Purpose};

pub(super) struct Directives {
    /// For each inclusion of a file, the first one of that file.
    pub(super) first_inclusions: FxHashMap<InclusionId, InclusionId>,
    pub(super) files: FxHashMap<InclusionId, File>,
    pub(super) definitions: FxHashMap<String, Vec<Definition>>,
    /// The macros of `-D` and `-U`.
    given: FxHashSet<String>,
    /// Each `#include` that only other builds carry out.
    pub(super) skipped_includes: Vec<Spot>,
}

pub(super) struct File {
    pub(super) conditionals: Conditionals,
    /// The files that it includes in every build.
    headers: Vec<InclusionId>,
}

/// A `#define` or an `#undef`.
pub(super) struct Definition {
    at: Spot,
    /// What follows the name. `None` for `#undef`.
    rest: Option<Range<usize>>,
}

impl Directives {
    pub(super) fn new(context: &Context) -> Self {
        let source = &context.unit.source;
        let (mut by_path, mut by_name) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        let mut first_inclusions = FxHashMap::default();
        for (id, inclusion) in source.map.inclusions() {
            let first = *by_path.entry(inclusion.source.path()).or_insert(id);
            first_inclusions.insert(id, first);
            if first == id && id >= InclusionId::MAIN {
                by_name.entry(inclusion.source.path().file_name()).or_default().push(id);
            }
        }
        let carried_out: FxHashSet<Spot> = (source.directives.iter())
            .map(|it| (first_inclusions[&it.position.inclusion], it.position.range.start))
            .collect();
        let given = context.options.macros.iter().filter_map(|option| {
            let (MacroOption::Define(word) | MacroOption::Undefine(word)) = option;
            token_texts(&word.text).next().map(str::to_owned)
        });
        let (mut files, mut skipped_includes) = (FxHashMap::default(), Vec::new());
        let mut definitions = FxHashMap::<_, Vec<_>>::default();
        let mut ids: Vec<_> = by_name.values().flatten().copied().collect();
        ids.sort();
        for id in ids {
            let file = &source.map[id].source;
            let (conditionals, mut headers) = (Conditionals::new(file), Vec::new());
            for range in file.directives().filter(|it| conditionals.may_reach_devices(it.start)) {
                let (line, at) = (&file.text()[range.clone()], (id, range.start));
                let mut words = token_ranges(line).skip(1);
                let (Some(kind), Some(name)) = (words.next(), words.next()) else { continue };
                match &line[kind] {
                    kind @ ("define" | "undef") => {
                        let rest = (kind == "define").then(|| range.start + name.end..range.end);
                        let name = line[name].to_owned();
                        definitions.entry(name).or_default().push(Definition { at, rest });
                    }
                    "include" if !carried_out.contains(&at) => skipped_includes.push(at),
                    "include" if !conditionals.around(range.start).any(Group::is_optional) => {
                        let name = Path::new(header_name(line)).file_name();
                        headers.extend(
                            by_name.get(&name).filter(|same| same.len() == 1).map(|it| it[0]),
                        );
                    }
                    _ => {}
                }
            }
            files.insert(id, File { conditionals, headers });
        }
        Self { first_inclusions, files, definitions, given: given.collect(), skipped_includes }
    }

    fn groups_around(&self, (file, offset): Spot) -> impl Iterator<Item = &Group> {
        self.files.get(&file).into_iter().flat_map(move |file| file.conditionals.around(offset))
    }

    pub(super) fn innermost_option(&self, spot: Spot) -> Option<&Group> {
        self.groups_around(spot).find(|group| group.is_optional())
    }

    /// Whether `file` is `header`, or is included by it in every build.
    fn comes_with(&self, header: InclusionId, file: InclusionId) -> bool {
        let (mut seen, mut open) = (FxHashSet::default(), vec![header]);
        while let Some(next) = open.pop() {
            if seen.insert(next) {
                open.extend(self.files.get(&next).into_iter().flat_map(|it| &it.headers));
            }
        }
        seen.contains(&file)
    }
}

/// What an `#include` has between its quotes or angles.
fn header_name(directive: &str) -> &str {
    directive.split(['"', '<', '>']).nth(1).unwrap_or_default()
}

impl<'a> Context<'a> {
    pub(super) fn text_of(&self, file: InclusionId) -> &'a str {
        self.unit.source.map[file].source.text()
    }

    pub(super) fn spot(&self, position: &Position) -> Spot {
        (self.directives().first_inclusions[&position.inclusion], position.range.start)
    }

    /// Where a token stands in a file: itself, or the call of the macro that gave it.
    pub(super) fn site(&self, token: u32) -> Spot {
        let map = &self.unit.source.map;
        self.spot(&map.position(map.outermost(self.token(token).loc).into()))
    }

    /// `spot`, and then each `#include` that led to its file.
    pub(super) fn include_stack(&self, spot: Spot) -> impl Iterator<Item = Spot> {
        let map = &self.unit.source.map;
        std::iter::successors(Some(spot), |&(file, _)| {
            Some(self.spot(&map.origin(map[file].included_at?)))
        })
    }

    /// Whether other programs may include the file.
    pub(super) fn is_shared(&self, file: InclusionId) -> bool {
        file > InclusionId::MAIN
            || (file == InclusionId::MAIN && self.purpose == Purpose::Fix { is_included: true })
    }

    pub(super) fn path_of(&self, file: InclusionId) -> String {
        self.unit.source.map[file].source.path().display().to_string()
    }

    pub(super) fn condition_of(&self, file: InclusionId, group: &Group) -> String {
        let words = words_of(&self.text_of(file)[group.opening.clone()]);
        let condition = words.join(" ").replace("( ", "(").replace(" )", ")").replace("! ", "!");
        format!("#{}", condition.replace("defined (", "defined("))
    }

    /// Why a build that has the text at `site` may lack that at `spot`.
    pub(super) fn absence(&self, spot: Spot, site: Spot) -> Option<Cause> {
        let directives = self.directives();
        let is_shared = self.is_shared(site.0);
        for step @ (file, _) in self.include_stack(spot) {
            if file == InclusionId::OPTIONS {
                return Some(Cause::Options);
            }
            let holds_site = |group: &&Group| {
                self.include_stack(site).any(|(own, at)| own == file && group.lines.contains(&at))
            };
            if let Some(group) = directives.innermost_option(step).filter(|it| !holds_site(it)) {
                return Some(Cause::Condition(self.condition_of(file, group)));
            }
            if file == site.0 || (is_shared && directives.comes_with(site.0, file)) {
                return None;
            }
        }
        Some(Cause::Includer(self.path_of(site.0)))
    }

    /// Whether two places lie in different branches of one `#if`.
    pub(super) fn are_exclusive(&self, this: Spot, that: Spot) -> bool {
        let groups = |spot| {
            self.include_stack(spot)
                .flat_map(|step| self.directives().groups_around(step).map(move |it| (step.0, it)))
        };
        groups(this).any(|(file, group)| {
            groups(that).any(|(own, other)| {
                own == file && other.opening == group.opening && other.lines != group.lines
            })
        })
    }

    /// The condition of an optional group that begins among `tokens`.
    pub(super) fn condition_within(&self, tokens: Tokens) -> Option<Cause> {
        let ((file, start), (_, end)) = (self.site(tokens.start), self.site(tokens.end - 1));
        let mut groups = self.directives().files.get(&file)?.conditionals.within(start..end);
        Some(Cause::Condition(self.condition_of(file, groups.find(|group| group.is_optional())?)))
    }

    /// What follows the name in each `#define` of it.
    pub(super) fn macro_bodies(&self, name: &str) -> impl Iterator<Item = &'a str> {
        let definitions = self.directives().definitions.get(name).into_iter().flatten();
        definitions.filter_map(|it| Some(&self.text_of(it.at.0)[it.rest.clone()?]))
    }

    pub(crate) fn is_ever_undefined(&self, name: &str) -> bool {
        self.directives().definitions.get(name).into_iter().flatten().any(|it| it.rest.is_none())
    }

    /// Why another build may define the macro `name` differently at `site`, or define it where this
    /// build does not.
    pub(super) fn macro_variation(&self, name: &str, site: Spot) -> Option<Variation> {
        let directives = self.directives();
        let cause = (directives.given.contains(name).then_some(Cause::Options))
            .or(self.is_hosts(name).then_some(Cause::Host))
            .or_else(|| {
                let definitions = directives.definitions.get(name)?.iter();
                definitions
                    .filter(|definition| !self.are_exclusive(definition.at, site))
                    .find_map(|definition| self.absence(definition.at, site))
            })?;
        Some(Variation { word: name.to_owned(), cause })
    }

    pub(super) fn is_hosts(&self, name: &str) -> bool {
        self.source.map[InclusionId::MAIN].source.leaves_to_host(name)
    }

    /// Whether the macro is defined in a file that other programs may include.
    pub(super) fn is_macro_of_header(&self, name: &str) -> bool {
        let mut definitions = self.directives().definitions.get(name).into_iter().flatten();
        definitions.any(|it| it.rest.is_some() && self.is_shared(it.at.0))
    }
}
