//! The text that guards one access: a quick test, and a cold path for when that fails.

use std::fmt::Display;
use std::ops::Range;

use clinic_sema::tree::Tokens;
use clinic_sema::types::{Layout, Qualifiers, Space, Type};

use super::spell::{OPAQUE, opaque};
use super::{Bounds, Rewriter};
use crate::analysis::Origin;
use crate::catalogue::{Action, Site};
use crate::program::{alignment_of, space};

/// The kinds of access, as `runtime/races.cl` numbers them.
pub(super) const LOAD: u32 = 0;
pub(super) const READ: u32 = 1;
pub(super) const ATOMIC: u32 = 2;
pub(super) const WRITE: u32 = 3;

/// What is known of an access before any text is made.
pub(super) struct Request {
    pub(super) tokens: Tokens,
    pub(super) action: Action,
    /// An expression for where the access begins, and what that points to.
    pub(super) pointer: String,
    pub(super) pointee: Type,
    /// The bytes accessed, and the alignment that the device's instructions need.
    pub(super) layout: Layout,
    pub(super) origin: Origin,
    pub(super) bounds: Bounds,
}

pub(super) struct Access {
    pub(super) site: u32,
    pub(super) pointer: String,
    pub(super) pointee: Type,
    pub(super) address: String,
    pub(super) layout: Layout,
    pub(super) bounds: Bounds,
    /// Those of the innermost array on the way, which only the cold path works out.
    pub(super) narrow_bounds: Bounds,
    /// All must hold for the quick way.
    pub(super) tests: Vec<String>,
    /// Whether the address is a fault. `None` if it is known to be aligned.
    pub(super) misalignment: Option<String>,
    /// The site's short name, if races are looked for.
    pub(super) rank: Option<u32>,
    /// The kind of access that a read of it is.
    reading: u32,
    /// The bytes that can race: not the fourth lane of a vector of three, nor lanes that are ignored.
    pub(super) shaded: Vec<Range<u64>>,
}

impl Rewriter<'_> {
    /// Whether other work-items could race with an access of `pointee`.
    pub(super) fn is_tracked(&self, pointee: Type, origin: &Origin) -> bool {
        let is_shared = |&object: &_| {
            let ty = self.program.variable(object).ty;
            let ty = self.program.types.pointee(ty).unwrap_or(ty);
            matches!(space(ty), Space::Global | Space::Local)
        };
        self.plan.checks.races
            && !matches!(space(pointee), Space::Private | Space::Constant)
            && (origin.is_open || origin.objects.iter().any(is_shared))
    }

    /// An access that is tested against its bounds and, if need be, for its alignment.
    pub(super) fn access(&mut self, request: Request) -> Access {
        let Request { tokens, action, pointer, pointee, layout, origin, bounds } = request;
        let Layout { size, alignment } = layout;
        let site = Site { size, alignment, space: space(pointee), ..self.site(tokens, action) };
        let site = self.catalogue.add_site(site);
        let address = self.address(&pointer, space(pointee));
        let shaded_size = match self.program.types.lanes(pointee) {
            Some((_, 3)) => layout.size / 4 * 3,
            _ => layout.size,
        };
        let rank = self.is_tracked(pointee, &origin).then(|| self.catalogue.rank(site));
        if rank.is_some() && action != Action::Read {
            self.grains.add(&origin, layout.alignment.min(alignment_of(shaded_size)));
        }
        let misalignment = (origin.alignment < layout.alignment)
            .then(|| format!("({address} & {})", layout.alignment - 1));
        let mut tests = vec![format!("__clinic_fits({bounds}, {address}, {})", layout.size)];
        tests.extend(misalignment.iter().map(|remainder| format!("!{remainder}")));
        let narrow_bounds = bounds.clone();
        // OpenCL C 1.x has no atomic load, and a `volatile` read stands in for one.
        let is_atomic_load = pointee.qualifiers().contains(Qualifiers::VOLATILE)
            && origin.may_meet(&self.origins.atomics);
        Access {
            site,
            pointer,
            pointee,
            address,
            layout,
            bounds,
            narrow_bounds,
            tests,
            misalignment,
            rank,
            reading: if is_atomic_load { LOAD } else { READ },
            shaded: Vec::from([0..shaded_size; 1]),
        }
    }

    /// Declares private bytes for a copy of what is accessed. Returns that, and a pointer to them.
    fn bytes(&mut self, access: &Access) -> (String, String) {
        let Layout { size, alignment } = access.layout;
        // Rusticl aligns a private array only for its elements, whatever its attributes say.
        let (element, count) = match alignment {
            1 => ("uchar", size),
            2 => ("ushort", size.div_ceil(2)),
            4 => ("uint", size.div_ceil(4)),
            _ => ("ulong", size.div_ceil(8)),
        };
        (
            format!(
                "{element} __clinic_room[{}] __attribute__((aligned({alignment}))); \
                 __private uchar *__clinic_bytes = (__private uchar *)__clinic_room;",
                count.max(1)
            ),
            format!("(({})__clinic_bytes)", self.declare_pointer(access.pointee.unqualified(), "")),
        )
    }

    /// An expression of type `ty` that is `load` of the pointer, or zero if that is out of bounds.
    pub(super) fn guarded_read(
        &mut self,
        access: &Access,
        ty: Type,
        load: impl Fn(&str) -> String,
    ) -> String {
        let cold = match access.misalignment {
            Some(_) => self.bytewise_read(access, &access.judge(), &load),
            None => format!("({}, {})", access.fault(), self.zero(ty)),
        };
        let hot = format!("({}, {})", access.track(access.reading, "0"), load(&access.pointer));
        access.choose(&hot, &cold)
    }

    /// The same for the read before a write, which is the one to be reported.
    pub(super) fn quiet_read(&mut self, access: &Access) -> String {
        let cold = match access.misalignment {
            Some(_) => self.bytewise_read(access, &access.fits(), |from| format!("*{from}")),
            None => self.zero(access.pointee),
        };
        access.choose(&format!("*{}", access.pointer), &cold)
    }

    fn bytewise_read(
        &mut self,
        access: &Access,
        fits: &str,
        load: impl Fn(&str) -> String,
    ) -> String {
        let (declaration, copy) = self.bytes(access);
        format!("({{ {declaration} {}; {}; }})", access.gather("__clinic_bytes", fits), load(&copy))
    }

    /// A statement that does `store` to the pointer, unless that is out of bounds.
    /// A write that depends on a read is a race even if its value is the same.
    pub(super) fn guarded_write(
        &mut self,
        access: &Access,
        is_update: bool,
        store: impl Fn(&str) -> String,
    ) -> String {
        let (declaration, copy) = self.bytes(access);
        let copied = format!("{declaration} {};", store(&copy));
        let track = match access.rank {
            Some(_) if !is_update => {
                // Equal values must have equal bytes.
                let clear = |Range { start, end }| {
                    format!(
                        "for (uint __clinic_at = {start}; __clinic_at < {end}; __clinic_at++) __clinic_bytes[__clinic_at] = 0;"
                    )
                };
                let cleared: String =
                    self.program.padding(access.pointee).into_iter().map(clear).collect();
                format!("{{ {copied} {cleared} {}; }}", access.track(WRITE, "__clinic_bytes"))
            }
            _ => access.track(WRITE, "0") + ";",
        };
        let cold = match access.misalignment {
            Some(_) => format!(
                "if ({}) {{ {copied} {}; }}",
                access.judge(),
                access.scatter("__clinic_bytes")
            ),
            None => access.fault() + ";",
        };
        format!(
            "if ({}) {{ {track} {}; }} else {{ {cold} }}",
            access.test(),
            store(&access.pointer)
        )
    }
}

impl Access {
    pub(super) fn test(&self) -> String {
        let all = if self.tests.is_empty() { "1".to_owned() } else { self.tests.join(" & ") };
        format!("__clinic_likely({all})")
    }

    pub(super) fn choose(&self, hot: &str, cold: &str) -> String {
        format!("({} ? {hot} : {cold})", self.test())
    }

    fn range(&self) -> String {
        format!("{}, {}, {}", self.narrow_bounds, self.address, self.layout.size)
    }

    pub(super) fn fits(&self) -> String {
        format!("__clinic_fits({})", self.range())
    }

    pub(super) fn fault(&self) -> String {
        format!("__clinic_fault(__clinic, {}, __CLINIC_OUT_OF_BOUNDS, {})", self.site, self.range())
    }

    /// Reports whatever is wrong, and tells whether the access is within bounds.
    pub(super) fn judge(&self) -> String {
        let misalignment = self.misalignment.as_deref().unwrap_or("0");
        format!("__clinic_judge(__clinic, {}, {}, {misalignment} != 0)", self.site, self.range())
    }

    pub(super) fn track(&self, kind: impl Display, written: &str) -> String {
        let Self { site, bounds, address, shaded, .. } = self;
        let Some(rank) = self.rank else { return "(void)0".to_owned() };
        let track = |&Range { start, end }: &Range<u64>| {
            let size = end - start;
            format!(
                "__clinic_track(__clinic, {site}, {rank}, {kind}, {bounds}, {address} + {start}, {size}, {written})"
            )
        };
        shaded.iter().map(track).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn gather(&self, to: &str, fits: &str) -> String {
        let (name, from) = self.as_bytes();
        format!("__clinic_gather_{name}((uchar *){to}, {from}, {}, {fits})", self.layout.size)
    }

    pub(super) fn scatter(&self, from: &str) -> String {
        let (name, to) = self.as_bytes();
        format!("__clinic_scatter_{name}({to}, (uchar *){from}, {})", self.layout.size)
    }

    fn as_bytes(&self) -> (&'static str, String) {
        let (name, qualifier) = match space(self.pointee) {
            Space::Private | Space::Generic => ("plain", ""),
            named => (named.name().trim_start_matches('_'), named.name()),
        };
        let (before, after) = opaque(&format!("{qualifier} uchar *{OPAQUE}"));
        (name, format!("{before}({qualifier} uchar *){}{after}", self.pointer))
    }
}
