//! What there is to choose: the launch file's `[tune]`, and what the command line adds.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use clinic_launch::{Expression, LaunchFile, Plan, Variant};
use clinic_runtime::Device;
use clinic_syntax::closest;
use serde::Deserialize;
use toml::{Spanned, Value};

use crate::space::Constraint;
use crate::{Axis, Error, Space};

/// The axes that are not macros: more options, and a work-group's size in each dimension.
const OPTIONS: &str = "options";
const LOCAL: [&str; 3] = ["local_x", "local_y", "local_z"];
/// What constraints may know of the device.
const GROUP_SIZE: &str = "DEVICE_GROUP_SIZE";
const LOCAL_MEMORY: &str = "DEVICE_LOCAL_MEMORY";
const COMPUTE_UNITS: &str = "DEVICE_COMPUTE_UNITS";

/// Keys that users may mistake for settings of `[tune]`, each with what to do instead.
const NO_AXES: [(&str, &str); 3] = [
    ("constraint", "did you mean `constraints`?"),
    ("budget", "give --budget on the command line"),
    ("global", "write the size with a constant, and tune that"),
];

const MOST_AXES: usize = 100;
const MOST_VALUES: usize = 10_000;

/// From `from` to `to`, by adding `step` or by multiplying with `times`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Series {
    from: i64,
    to: i64,
    step: Option<i64>,
    times: Option<i64>,
}

pub(super) struct Choices<'a> {
    file: &'a LaunchFile,
    pub(super) axes: Vec<Axis>,
    /// Each with its span in the launch file, unless it is from the command line.
    constraints: Vec<(String, Option<Range<usize>>)>,
}

impl<'a> Choices<'a> {
    /// Each of `axes` replaces the file's of the same name.
    pub(super) fn read(
        file: &'a LaunchFile,
        axes: &[Axis],
        constraints: &[String],
    ) -> Result<Self, Error> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Constraints {
            constraints: Vec<Spanned<String>>,
        }
        let written = file.table::<Constraints>("tune")?.unwrap_or_default().constraints;
        let written = written.iter().map(|text| (text.get_ref().clone(), Some(text.span())));
        let constraints = written.chain(constraints.iter().map(|text| (text.clone(), None)));
        let mut choices = Self { file, axes: Vec::new(), constraints: constraints.collect() };

        let table: BTreeMap<String, Spanned<Value>> = file.table("tune")?.unwrap_or_default();
        let mut entries =
            Vec::from_iter(table.into_iter().filter(|(name, _)| name != "constraints"));
        entries.sort_by_key(|(_, value)| value.span().start);
        for (name, value) in entries {
            let span = value.span();
            let added =
                values(value.into_inner()).and_then(|values| choices.add(Axis::new(name, values)));
            added.map_err(|reason| file.error(span, reason))?;
        }
        axes.iter().try_for_each(|axis| choices.add(axis.clone())).map_err(Error::Other)?;
        Ok(choices)
    }

    fn add(&mut self, mut axis: Axis) -> Result<(), String> {
        if axis.name == "local" {
            axis.name = LOCAL[0].to_owned();
        }
        let name = &axis.name;
        let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if !is_name {
            return Err(format!("`{name}` cannot be the name of a macro"));
        }
        if let Some((_, advice)) = NO_AXES.iter().find(|(known, _)| known == name) {
            return Err(format!("`{name}` cannot be tuned; {advice}"));
        }
        if !(1..=MOST_VALUES).contains(&axis.values.len()) {
            return Err(format!("`{name}` must have from 1 to {MOST_VALUES} values"));
        }
        if dimension(name).is_some() && axis.integers.as_ref().is_none_or(|sizes| sizes[0] < 1) {
            return Err(format!("the sizes in `{name}` must be whole numbers of 1 or more"));
        }
        match self.axes.iter().position(|known| known.name == *name) {
            Some(index) => self.axes[index] = axis,
            None if self.axes.len() < MOST_AXES => self.axes.push(axis),
            None => return Err(format!("at most {MOST_AXES} things can be tuned at once")),
        }
        Ok(())
    }

    /// The default axes, if none is given: the work-group sizes that divide the global size.
    fn add_group_sizes(&mut self, plan: &Plan, device: &Device) -> Result<(), Error> {
        let [step] = &plan.steps[..] else {
            let message = "nothing says what to tune; list values under [tune], or give --vary";
            return Err(Error::Other(message.to_owned()));
        };
        for (name, global) in LOCAL.into_iter().zip(&step.global) {
            let sizes = (1..=device.limits.group_size).filter(|&size| global.is_multiple_of(size));
            self.axes.push(Axis::new(name, sizes.map(|size| size.to_string())));
        }
        let product = LOCAL[..step.global.len()].join(" * ");
        self.constraints.push((format!("{product} <= {GROUP_SIZE}"), None));
        Ok(())
    }

    /// `plan` is that of `variant`. It gives the values of those names in constraints that are not
    /// axes.
    pub(super) fn space(
        mut self,
        plan: &Plan,
        variant: &Variant,
        device: &Device,
    ) -> Result<Space, Error> {
        if self.axes.is_empty() {
            self.add_group_sizes(plan, device)?;
        }
        let dimensions = plan.steps[0].global.len();
        if let Some(axis) = self.axes.iter().find(|axis| dimension(&axis.name) >= Some(dimensions))
        {
            return Err(Error::Other(format!("the launch has no dimension for `{}`", axis.name)));
        }
        let mut constants = HashMap::from([
            (GROUP_SIZE.to_owned(), device.limits.group_size as i128),
            (LOCAL_MEMORY.to_owned(), device.limits.local_memory as i128),
            (COMPUTE_UNITS.to_owned(), device.compute_units.into()),
        ]);
        let mut constraints = Vec::new();
        for (text, span) in &self.constraints {
            let refusal = |reason: String| match span {
                Some(span) => Error::File(self.file.error(span.clone(), reason)),
                None => Error::Other(format!("in the constraint `{text}`: {reason}")),
            };
            let expression = Expression::parse(text).map_err(refusal)?;
            for name in expression.names() {
                match self.axes.iter().find(|axis| axis.name == name) {
                    Some(Axis { integers: None, .. }) => {
                        return Err(refusal(format!(
                            "the values of `{name}` are not all integers"
                        )));
                    }
                    None if !constants.contains_key(name) => {
                        let value = self.file.value_of(name, plan, variant, device);
                        constants.insert(
                            name.to_owned(),
                            value.ok_or_else(|| refusal(self.unknown(name)))?,
                        );
                    }
                    _ => {}
                }
            }
            constraints.push(Constraint { text: text.clone(), expression });
        }
        Space::constrained(self.axes, constraints, constants).map_err(Error::Other)
    }

    fn unknown(&self, name: &str) -> String {
        let names = self.axes.iter().map(|axis| &*axis.name).chain([
            GROUP_SIZE,
            LOCAL_MEMORY,
            COMPUTE_UNITS,
        ]);
        let near = if name == "local" { Some(LOCAL[0]) } else { closest(name, names) };
        let hint = near.map(|near| format!("; did you mean `{near}`?"));
        format!("`{name}` is neither tuned nor a constant{}", hint.unwrap_or_default())
    }
}

fn values(written: Value) -> Result<Vec<String>, String> {
    let series: Series = match written {
        Value::Array(items) => return items.into_iter().map(text).collect(),
        Value::Table(_) => written.try_into().map_err(|error| {
            format!(
                "{}; write a list, or a series like {{ from = 1, to = 64, times = 2 }}",
                error.message()
            )
        })?,
        single => return Ok(vec![text(single)?]),
    };
    let (step, times) = match (series.step, series.times) {
        (None, None) => (1, 1),
        (Some(step @ 1..), None) => (step, 1),
        (None, Some(times @ 2..)) if series.from > 0 => (0, times),
        _ => return Err("a series must rise, by either `step` or `times`".to_owned()),
    };
    let all =
        std::iter::successors(Some(series.from), |last| last.checked_mul(times)?.checked_add(step));
    Ok(all
        .take_while(|&value| value <= series.to)
        .take(MOST_VALUES + 1)
        .map(|it| it.to_string())
        .collect())
}

fn text(value: Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Integer(integer) => Ok(integer.to_string()),
        Value::Float(float) => Ok(format!("{float:?}")),
        Value::Boolean(truth) => Ok(u8::from(truth).to_string()),
        _ => Err(
            "each value must be a number or a string; for work-groups, list `local_x` and `local_y`"
                .to_owned(),
        ),
    }
}

fn dimension(axis: &str) -> Option<usize> {
    LOCAL.iter().position(|name| *name == axis)
}

pub(super) fn is_macro(axis: &str) -> bool {
    axis != OPTIONS && dimension(axis).is_none()
}

/// `local` gives the work-group's size in the dimensions that have no axis.
pub(super) fn variant<'a>(
    values: impl Iterator<Item = (&'a str, &'a str)>,
    local: &[usize],
) -> Variant {
    let mut variant = Variant::default();
    for (name, value) in values {
        if let Some(dimension) = dimension(name) {
            let sizes =
                variant.local.get_or_insert_with(|| local.iter().map(usize::to_string).collect());
            sizes[dimension] = value.to_owned();
        } else if name == OPTIONS {
            variant.added_options = value.to_owned();
        } else {
            variant.defines.push((name.to_owned(), value.to_owned()));
        }
    }
    variant
}

/// The value that an axis has in the launch as it is written, if that can be known.
pub(super) fn written_value(
    axis: &str,
    file: &LaunchFile,
    plan: &Plan,
    device: &Device,
) -> Option<String> {
    match dimension(axis) {
        Some(dimension) => plan.steps[0].local.get(dimension).map(usize::to_string),
        None if axis == OPTIONS => Some(String::new()),
        None => file.value_of(axis, plan, &Variant::default(), device).map(|it| it.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_listed_or_counted() {
        let read = |text: &str| values(text.parse().unwrap()).map(|values| values.join(" "));
        assert_eq!(read("[1, 0.5, true, 'float4']").unwrap(), "1 0.5 1 float4");
        assert_eq!(read("{ from = -1, to = 1 }").unwrap(), "-1 0 1");
        assert_eq!(read("{ from = 8, to = 30, step = 8 }").unwrap(), "8 16 24");
        assert_eq!(read("{ from = 3, to = 24, times = 2 }").unwrap(), "3 6 12 24");
        assert!(read("{ from = 1, to = 9223372036854775807 }").is_ok());
        for endless in ["{ from = 0, to = 8, times = 2 }", "{ from = 0, to = 8, step = 0 }"] {
            assert!(read(endless).unwrap_err().starts_with("a series must rise"));
        }
    }
}
