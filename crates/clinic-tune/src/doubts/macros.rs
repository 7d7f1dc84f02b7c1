//! Finds macros and constants that have no effect, which would compare a version with itself.
//!
//! The launch is planned again with other values, and the plans' digests are compared.

use std::collections::BTreeMap;

use clinic_launch::{LaunchFile, Plan, Variant};
use clinic_runtime::Device;

use crate::Doubt;

/// Values to probe a macro with. If the source uses the macro's value at all, at least one of these
/// should change the plan.
pub(crate) const FAR_VALUES: [&str; 2] = ["0", "987654"];

/// One version of a launch, and the means to vary it.
pub(crate) struct Planned<'a> {
    pub(crate) file: &'a LaunchFile,
    pub(crate) device: &'a Device,
    pub(crate) baseline: &'a Plan,
    pub(crate) variant: &'a Variant,
    pub(crate) plan: &'a Plan,
}

impl Planned<'_> {
    /// The macros and the constants that it sets, by name.
    fn settings(&self) -> BTreeMap<String, String> {
        let plain = self.variant.defines.iter().filter(|(name, _)| !name.contains('(')).cloned();
        self.plan.macros().into_iter().chain(plain).collect()
    }

    /// The plan's digest with `name` set to `value`, or undefined. `None` if the launch cannot be
    /// planned that way.
    pub(crate) fn digest_with(&self, name: &str, value: Option<&str>) -> Option<u64> {
        let mut variant = self.variant.clone();
        variant.defines.retain(|(given, _)| given != name);
        match value {
            Some(value) => variant.defines.push((name.to_owned(), value.to_owned())),
            None => variant.undefined.push(name.to_owned()),
        }
        Some(self.file.plan_like(self.baseline, &variant, self.device).ok()?.digest())
    }

    fn value_of(&self, name: &str) -> Option<i128> {
        self.file.value_of(name, self.plan, self.variant, self.device)
    }

    /// A doubt for each macro or constant that differs from that of `other`, but has no effect.
    pub(crate) fn idle_settings(&self, other: &Self) -> Vec<Doubt> {
        let (own, others) = (self.plan.digest(), other.settings());
        let doubt = |(name, value): (String, String)| {
            let former = others.get(&name).map(String::as_str);
            let changes = |value| self.digest_with(&name, value) != Some(own);
            if former == Some(&value) || changes(former) {
                return None;
            }
            // A setting is no mistake if the source reads it, and its value only equals the
            // default.
            let is_default = || other.value_of(&name).is_some_and(|it| value.parse() == Ok(it));
            let (is_overridden, is_mentioned) =
                (self.plan.defines(&name), self.plan.mentions(&name));
            if !is_overridden
                && (FAR_VALUES.into_iter().any(|it| changes(Some(it))) || is_default())
            {
                return None;
            }
            let doubt =
                self.why_ineffective(&format!("`-D {name}={value}` changes nothing"), &name);
            // Another of its settings may have chosen a branch that has no use for this one.
            let may_be_meant = is_mentioned && !is_overridden && own != other.plan.digest();
            Some(if may_be_meant { doubt.into_warning() } else { doubt })
        };
        self.settings().into_iter().filter_map(doubt).collect()
    }

    /// Says why `name` has no effect, after `lead`.
    pub(crate) fn why_ineffective(&self, lead: &str, name: &str) -> Doubt {
        let (reason, help) = if self.plan.defines(name) {
            ("the source defines it anew", format!("put that `#define` in `#ifndef {name}`"))
        } else if self.plan.mentions(name) {
            let help =
                "look at the `#if`s and the functions around its uses; `#ifdef` ignores a value";
            ("the code that is launched is the same either way", help.to_owned())
        } else {
            ("neither the source nor the launch file uses it", "check its spelling".to_owned())
        };
        Doubt::decisive(format!("{lead}: {reason}"), help)
    }
}
