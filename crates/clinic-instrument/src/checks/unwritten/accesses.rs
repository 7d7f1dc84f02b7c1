//! The text that reads and writes the marks of an access.

use clinic_analysis::program::space;
use clinic_sema::builtins::{AtomicOperation, Effect};
use clinic_sema::tree::ExprKind;
use clinic_sema::types::Space;
use clinic_syntax::TokenKind;

use super::taint::{home, is_shared};
use super::units::{self, Units};
use super::{Unwritten, holes, take};
use crate::catalogue::Action;
use crate::checks::{AccessSite, Event};
use crate::records::Access;

impl Unwritten<'_> {
    pub(super) fn follow(&self, at: &AccessSite, event: Event) -> Option<String> {
        use AtomicOperation::{Clear, Exchange, Store};
        let (program, expr) = (self.facts.program, at.access.expr);
        self.places(at.access)?;
        Some(match event {
            Event::Read | Event::AtomicLoad => {
                let sink = self.sinks.of(expr)?;
                let read = self.read(at, self.copies.contains(&expr))?;
                self.send(sink, at.site, &read)?
            }
            Event::Write { .. } => {
                let (token, holes) = self.what_is_stored(at.access, || self.read(at, false));
                self.write(at, token.as_deref(), holes.as_deref())
            }
            Event::Atomic | Event::Exchange { .. } => match program.effect(expr) {
                Some(Effect::Atomic(it)) if matches!(it.operation, Store | Exchange | Clear) => {
                    self.write(at, None, None)
                }
                _ => format!("__clinic_update_marks({})", self.read_arguments(at, false)?),
            },
            Event::Copy if at.is_read() => return None,
            Event::Copy => format!("__clinic_mark_copy({})", at.repeated_range()?),
        })
    }

    /// Where the marks of `access` may be, as the flags of `unwritten.cl`. `None` if it has none,
    /// or `lanes.rs` handles it.
    pub(super) fn places(&self, access: &Access) -> Option<&'static str> {
        let (objects, is_unknown) = (&access.points_to.objects, access.points_to.is_unknown);
        let is_own = matches!(space(access.ty), Space::Private | Space::Generic)
            && (is_unknown || objects.iter().any(|&object| self.has_marks(object)));
        match (is_own, is_shared(self.facts, access)) {
            _ if self.lanes_of(access).is_some() => None,
            (true, true) => Some("__CLINIC_OWN | __CLINIC_SHARED"),
            (true, false) => Some("__CLINIC_OWN"),
            (false, true) if self.used_alike.covers(access) => {
                Some("__CLINIC_SHARED | __CLINIC_ALIKE")
            }
            (false, true) => Some("__CLINIC_SHARED"),
            (false, false) => None,
        }
    }

    /// The token and the holes of what a write stores. `read` gives the token of the old value.
    pub(super) fn what_is_stored(
        &self,
        write: &Access,
        read: impl FnOnce() -> Option<String>,
    ) -> (Option<String>, Option<String>) {
        let (program, value) = (self.facts.program, self.stored.get(&write.expr).copied());
        let operator = program.parent(write.expr).map(|parent| program.expr(parent).kind);
        let is_masked = matches!(operator, Some(ExprKind::Assign(Some(TokenKind::Amp), ..)));
        let is_update = write.action == Action::Update && !is_masked;
        let tokens = is_update.then(read).flatten().into_iter().chain(value.map(take));
        let copy = value.filter(|value| !is_update && self.copies.contains(value));
        (tokens.reduce(|old, new| format!("max({old}, {new})")), copy.map(holes))
    }

    /// Statements that put `token` in `__clinic_stored`, and pass it on with the assignment's own value.
    pub(super) fn keep_stored(
        &self,
        write: &Access,
        token: &str,
        site: impl FnOnce() -> u32,
    ) -> String {
        let is_call = self.facts.program.effect(write.expr).is_some();
        let sink = self.sinks.of(write.expr).filter(|_| !is_call);
        let passed = sink.and_then(|sink| self.send(sink, site(), "__clinic_stored"));
        format!("uchar __clinic_stored = {token}; {}", passed.unwrap_or_default())
    }

    /// The arguments `bounds, places, address`.
    fn location(&self, at: &AccessSite) -> String {
        format!("{}, {}, {}", at.bounds, self.places(at.access).unwrap_or("0"), at.address)
    }

    /// `None` for a structure that is too large to look through.
    fn read_arguments(&self, at: &AccessSite, finds_holes: bool) -> Option<String> {
        let Units { size, named, .. } = Units::of_access(self.facts.program, at.access)?;
        let holes =
            if finds_holes { format!("&{}", holes(at.access.expr)) } else { "0".to_owned() };
        Some(format!("__clinic, {}, {}, {size}, {named:#x}UL, {holes}", at.site, self.location(at)))
    }

    /// An expression for the token of what is read.
    fn read(&self, at: &AccessSite, finds_holes: bool) -> Option<String> {
        Some(format!("__clinic_read_marks({})", self.read_arguments(at, finds_holes)?))
    }

    /// Storing garbage in global memory is a fault. In other memory, the marks record its token and
    /// its holes.
    fn write(&self, at: &AccessSite, token: Option<&str>, holes: Option<&str>) -> String {
        let (program, access, site) = (self.facts.program, at.access, at.site);
        let homes = || access.points_to.objects.iter().map(|&it| home(self.facts, access, it));
        let is_known = !access.points_to.is_unknown;
        let is_global = space(access.ty) == Space::Global
            || (is_known && homes().all(|home| home == Some(Space::Global)));
        let is_inside = matches!(space(access.ty), Space::Private | Space::Local)
            || (is_known
                && homes().all(|home| matches!(home, Some(Space::Private | Space::Local))));
        let (runs, is_exact) = units::written_bytes(program, access);
        let (first, rest) = match token {
            Some(token) if is_global => (format!("__clinic_use(__clinic, {site}, {token})"), "0"),
            Some(token) if is_inside && is_exact => {
                (self.keep_stored(access, token, || site), "__clinic_stored")
            }
            token => (format!("(void){}", token.unwrap_or("0")), "0"),
        };
        let is_whole = is_inside && is_exact && runs.len() == 1 && runs[0].start == 0;
        let holes = holes.filter(|_| is_whole).unwrap_or("0");
        let unit = Units::of_access(program, access).map_or(1, |units| units.size);
        let alignment = access.layout.alignment.min(access.least_alignment());
        let put = runs.iter().map(|run| {
            let size = run.end - run.start;
            let word = 1 << (u64::from(alignment) | size | run.start | 8).trailing_zeros();
            let (location, start) = (self.location(at), run.start);
            format!("__clinic_write_marks(__clinic, {location} + {start}, {size}, {word}, {unit}, {rest}, {holes});")
        });
        format!("({{ {first}; {} }})", put.collect::<String>())
    }
}
