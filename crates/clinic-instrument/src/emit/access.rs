//! The text of one guarded access: a test, a fast path, and a slow path for when the test fails.

use clinic_analysis::program::space;
use clinic_sema::types::{Layout, Space, Type};

use super::Emitter;
use super::provenance::{OPAQUE, opaque};
use crate::catalogue::Site;
use crate::checks::{AccessSite, Event, Guard, SlowPath};
use crate::records::Access;

const UNOBSERVED: &str = "(void)0";
const ROOM: &str = "__clinic->room";

pub(super) struct Guarded<'r> {
    pub(super) at: AccessSite<'r>,
    pub(super) guard: Guard,
}

impl Emitter<'_, '_> {
    /// Enters `access`, which begins at `pointer`, in the catalogue.
    pub(super) fn access_site<'r>(
        &mut self,
        access: &'r Access,
        pointer: String,
    ) -> AccessSite<'r> {
        let site = Site {
            size: access.layout.size,
            alignment: access.alignment.promised,
            space: space(access.ty),
            ..self.output.site(access.expr, access.action)
        };
        let (address, bounds) =
            (self.address(&pointer, site.space), self.bounds(access.provenance));
        AccessSite {
            access,
            site: self.output.catalogue.add_site(site),
            pointer,
            object_address: address.clone(),
            address,
            narrow_bounds: bounds.clone(),
            bounds,
            indices: Vec::new(),
            repetition: None,
        }
    }

    pub(super) fn guard<'r>(&mut self, at: AccessSite<'r>) -> Guarded<'r> {
        let mut guard = Guard::default();
        self.checks.iter().for_each(|check| check.guard(&at, &mut guard, self.output));
        Guarded { at, guard }
    }

    /// An expression that lets each check record `event`.
    pub(super) fn observe(&mut self, at: &AccessSite, event: Event) -> String {
        let observers = self.ask(|check, output| check.observe(at, event, output));
        if observers.is_empty() { UNOBSERVED.to_owned() } else { observers.join(", ") }
    }

    /// An expression of type `ty` that is `load` of the pointer, or zero if that is out of bounds.
    pub(super) fn guarded_read(
        &mut self,
        guarded: &Guarded,
        ty: Type,
        load: impl Fn(&str) -> String,
    ) -> String {
        let at = &guarded.at;
        let observed = self.observe(at, Event::Read);
        let slow = match guarded.guard.slow_path {
            SlowPath::Bytewise { .. } => self.bytewise_read(at, &guarded.admit(&observed), &load),
            _ => format!("({}, {})", guarded.report(), self.output.editor.zero(ty)),
        };
        let fast = format!("({observed}, {})", load(&at.pointer));
        guarded.choose(&fast, &slow)
    }

    /// The read of a read-modify-write. It reports and records nothing, since the write does.
    pub(super) fn quiet_read(&mut self, guarded: &Guarded) -> String {
        let at = &guarded.at;
        let slow = match guarded.guard.slow_path {
            SlowPath::Bytewise { .. } => self.bytewise_read(at, &at.fits(), dereference),
            _ => self.output.editor.zero(at.access.ty),
        };
        guarded.choose(&dereference(&at.pointer), &slow)
    }

    fn bytewise_read(
        &mut self,
        at: &AccessSite,
        fits: &str,
        load: impl Fn(&str) -> String,
    ) -> String {
        format!("({}, {})", gather(at, ROOM, fits), load(&self.pointer_to(at.access, ROOM)))
    }

    /// A statement that does `store` to the pointer, unless that is out of bounds.
    pub(super) fn guarded_write(
        &mut self,
        guarded: &Guarded,
        is_update: bool,
        store: impl Fn(&str) -> String,
    ) -> String {
        let at = &guarded.at;
        let copy = self.pointer_to(at.access, "__clinic_bytes");
        let staging = format!("{} {};", declare_bytes(at.access.layout), store(&copy));
        let observed = self.observe(at, Event::Write { staging: (!is_update).then_some(&staging) });
        let slow = match guarded.guard.slow_path {
            SlowPath::Bytewise { .. } => {
                let is_admitted = guarded.admit(&observed);
                let staged = store(&self.pointer_to(at.access, ROOM));
                format!("if ({is_admitted}) {{ {staged}; {}; }}", scatter(at, ROOM))
            }
            _ => format!("{};", guarded.report()),
        };
        let fast = format!("{{ {observed}; {}; }}", store(&at.pointer));
        match guarded.test() {
            Some(test) => format!("if ({test}) {fast} else {{ {slow} }}"),
            None => fast,
        }
    }

    /// Casts the private buffer `bytes` to a pointer to the accessed type.
    fn pointer_to(&mut self, access: &Access, bytes: &str) -> String {
        format!("(({}){bytes})", self.output.editor.declare_pointer(access.ty.unqualified(), ""))
    }
}

/// Declares `__clinic_bytes`, which points to private memory for a value.
fn declare_bytes(Layout { size, alignment }: Layout) -> String {
    // Rusticl aligns a private array only for its elements, whatever its attributes say.
    let (element, count) = match alignment {
        1 => ("uchar", size),
        2 => ("ushort", size.div_ceil(2)),
        4 => ("uint", size.div_ceil(4)),
        _ => ("ulong", size.div_ceil(8)),
    };
    format!(
        "{element} __clinic_words[{}] __attribute__((aligned({alignment}))); \
         __private uchar *__clinic_bytes = (__private uchar *)__clinic_words;",
        count.max(1)
    )
}

impl Guarded<'_> {
    /// `None` if the fast path is the only one.
    fn test(&self) -> Option<String> {
        let conditions = &self.guard.conditions;
        (!conditions.is_empty()).then(|| format!("__clinic_is_safe({})", conditions.join(" & ")))
    }

    pub(super) fn choose(&self, fast: &str, slow: &str) -> String {
        self.test()
            .map_or_else(|| format!("({fast})"), |test| format!("({test} ? {fast} : {slow})"))
    }

    /// The condition under which the slow path makes the access. If the access is legal after all,
    /// it also evaluates `observed`.
    fn admit(&self, observed: &str) -> String {
        match self.guard.excuse.as_ref().filter(|_| observed != UNOBSERVED) {
            Some(excuse) => format!("{} && ({excuse} ? ({observed}) : (void)0, 1)", self.report()),
            None => self.report().to_owned(),
        }
    }

    /// The expression with which the slow path begins.
    pub(super) fn report(&self) -> &str {
        match &self.guard.slow_path {
            SlowPath::Unreachable => "1",
            SlowPath::Skip { report } | SlowPath::Bytewise { diagnose: report } => report,
        }
    }
}

pub(super) fn dereference(pointer: &str) -> String {
    format!("*{pointer}")
}

/// Reads byte by byte into `to`, or gives zeros unless the access `fits`.
pub(super) fn gather(at: &AccessSite, to: &str, fits: &str) -> String {
    let (name, from) = as_bytes(at);
    format!("__clinic_gather_{name}((uchar *){to}, {from}, {}, {fits})", at.access.layout.size)
}

/// Writes byte by byte.
pub(super) fn scatter(at: &AccessSite, from: &str) -> String {
    let (name, to) = as_bytes(at);
    format!("__clinic_scatter_{name}({to}, (uchar *){from}, {})", at.access.layout.size)
}

/// The name of the address space in `runtime/slow_path.cl`, and a pointer to the first byte.
fn as_bytes(at: &AccessSite) -> (&'static str, String) {
    let (name, qualifier) = match space(at.access.ty) {
        Space::Private | Space::Generic => ("plain", ""),
        named => (named.name().trim_start_matches('_'), named.name()),
    };
    let (before, after) = opaque(&format!("{qualifier} uchar *{OPAQUE}"));
    (name, format!("{before}({qualifier} uchar *){}{after}", at.pointer))
}
