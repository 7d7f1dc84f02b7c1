//! Chooses the overload that an ambiguous call means, and notes when another may be meant.

use clinic_sema::Id;
use clinic_sema::tree::Expr;
use clinic_sema::types::{Scalar, Signature};

use super::Call;

/// Their results depend on how wide the type is.
const OF_WIDTH: &[&str] = &["add_sat", "mad_hi", "mad_sat", "mul_hi", "sub_sat"];
/// The first argument alone gives the type, as that of a shift does.
const OF_FIRST: &[&str] = &["clz", "ctz", "popcount", "rotate", "shuffle", "upsample"];
/// These return one of their arguments, so it makes no difference whether the arguments or the
/// result are rounded.
const SELECTIONS: &[&str] = &["clamp", "copysign", "fmax", "fmin", "max", "min", "select"];
/// A rounding of their arguments changes every digit of the result.
const REMAINDERS: &[&str] = &["fmod", "remainder", "remquo"];

pub(super) struct Meaning<'a> {
    pub(super) form: &'a Signature,
    /// Why another form may be meant.
    pub(super) doubt: Option<String>,
    /// The form takes `double` only because C promotes scalars to it.
    pub(super) is_promotion: bool,
}

impl<'a> Call<'a> {
    pub(super) fn meaning(&self) -> Option<Meaning<'a>> {
        let first = *self.forms.first()?;
        let is_generic = |&index: &usize| {
            self.forms
                .iter()
                .any(|form| self.parameter(form, index) != self.parameter(first, index))
        };
        let leading = match self.name {
            "select" | "shuffle2" => 2,
            name if OF_FIRST.contains(&name) => 1,
            _ => self.arguments.len(),
        };
        let positions: Vec<_> = (0..leading).filter(is_generic).collect();
        let values: Vec<_> = positions.iter().map(|&index| self.arguments[index]).collect();
        let Some(&position) = positions.first() else {
            // One form is left, and converts its arguments as a prototype does in C.
            return Some(Meaning { form: first, doubt: None, is_promotion: false });
        };
        let elements =
            values.iter().map(|&value| self.element(value)).collect::<Option<Vec<_>>>()?;
        let widest = elements.into_iter().max()?;
        let offered: Vec<_> =
            self.forms.iter().filter_map(|form| self.parameter(form, position)).collect();
        let takes_integers = offered.iter().any(|element| !element.is_float());
        let (element, doubt) = match self.name {
            "bitselect" if widest.is_float() => return None,
            _ if widest.is_float() || !takes_integers => {
                self.in_floats(&values, widest, takes_integers)?
            }
            "mad24" | "mul24" => self.in_24_bits(&values, widest)?,
            "all" | "any" => (widest.signed(), None),
            "bitselect" => (widest.promoted(), None),
            "rotate" => (widest, self.doubt_about_sign(widest)),
            name if OF_FIRST.contains(&name) => (widest, None),
            name if OF_WIDTH.contains(&name) => self.in_one_width(&values)?,
            _ => self.in_integers(&values, widest, &offered)?,
        };
        let mut forms =
            self.forms.iter().filter(|form| self.parameter(form, position) == Some(element));
        let (form, other_doubt) = forms
            .by_ref()
            .map(|&form| (form, self.doubt_about_last(form)))
            .min_by_key(|(_, doubt)| doubt.is_some())?;
        let is_scalar = |&value: &Id<Expr>| self.context.lanes(value).is_some_and(|it| it.1 == 1);
        let needs_double = |&value: &Id<Expr>| {
            self.is_double(value) || (REMAINDERS.contains(&self.name) && self.loses_digits(value))
        };
        let is_promotion = values.iter().all(is_scalar) && !values.iter().any(needs_double);
        Some(Meaning { form, doubt: doubt.or(other_doubt), is_promotion })
    }

    /// Whether `value` is a `double` on every device that takes the program.
    fn is_double(&self, value: Id<Expr>) -> bool {
        self.element(value) == Some(Scalar::Double) && !self.context.adapts_to(value, Scalar::Float)
    }

    fn loses_digits(&self, value: Id<Expr>) -> bool {
        self.context.range(value).is_some() && !self.context.fits(value, Scalar::Float)
    }

    fn is_truncated_to(&self, element: Scalar) -> bool {
        self.result.is_some_and(|result| self.context.is_truncated_to(result, element.size()))
    }

    /// C's math functions compute in `double`. Its `min` and `max` are macros, which compute in the
    /// common type.
    fn in_floats(
        &self,
        values: &[Id<Expr>],
        widest: Scalar,
        is_macro: bool,
    ) -> Option<(Scalar, Option<String>)> {
        let context = self.context;
        let fit = |element| values.iter().all(|&value| context.fits(value, element));
        let is_vector = |&value: &Id<Expr>| context.lanes(value).is_some_and(|it| it.1 > 1);
        let is_float_vector =
            |value: &Id<Expr>| is_vector(value) && self.element(*value) == Some(Scalar::Float);
        let destination = self.result.and_then(|result| context.destination(result));
        let ends_in_float = destination == Some(Scalar::Float);
        let has_doubles = values.iter().any(|&value| self.is_double(value));
        let loses_digits = !is_macro && values.iter().any(|&value| self.loses_digits(value));
        let element = match widest {
            Scalar::Half | Scalar::Float if is_macro || fit(widest) => widest,
            _ if has_doubles => Scalar::Double,
            // The standard has no other form.
            _ if self.name.starts_with("native_") => Scalar::Float,
            // A `double` literal beside a vector of `float` is read as devices without `double` read it.
            _ if values.iter().any(is_float_vector)
                && !loses_digits
                && destination != Some(Scalar::Double) =>
            {
                Scalar::Float
            }
            _ if ends_in_float && (fit(Scalar::Float) || SELECTIONS.contains(&self.name)) => {
                Scalar::Float
            }
            _ if context.has_double() => Scalar::Double,
            _ => {
                let rounded = values.iter().find(|&&value| self.loses_digits(value));
                let doubt = rounded.map(|&value| {
                    format!(
                        "C would compute in `double`, which this device lacks, and a `float` cannot hold every value of `{}`",
                        self.text(value)
                    )
                });
                return Some((Scalar::Float, doubt));
            }
        };
        Some((element, None))
    }

    /// The usual arithmetic conversions, or the nearest that a function with few forms offers.
    fn in_integers(
        &self,
        values: &[Id<Expr>],
        widest: Scalar,
        offered: &[Scalar],
    ) -> Option<(Scalar, Option<String>)> {
        let is_vector = |&value: &Id<Expr>| self.context.lanes(value).is_some_and(|it| it.1 > 1);
        let fit = |element| values.iter().all(|&value| self.context.fits(value, element));
        // A choice among narrow lanes needs a mask as narrow as they are.
        let is_kept = self.name == "select" && values.iter().any(is_vector) && fit(widest);
        let common = if is_kept { widest } else { widest.promoted() };
        let integers = offered.iter().copied().filter(|element| !element.is_float());
        let element =
            integers.min_by_key(|&element| (element != common, !fit(element), element))?;
        let is_choice_of_bits = self.name.starts_with("shuffle") || self.name == "select";
        let doubt = self.doubt_about_values(values, element);
        Some((element, doubt.filter(|_| !(is_choice_of_bits && self.is_truncated_to(element)))))
    }

    /// For a function whose result depends on the width. An `int` constant takes the type of the
    /// other arguments, which must be equally wide.
    fn in_one_width(&self, values: &[Id<Expr>]) -> Option<(Scalar, Option<String>)> {
        let has_a_say = |&&value: &&Id<Expr>| {
            self.context.constant(value).is_none() || self.element(value) != Some(Scalar::Int)
        };
        let elements = values.iter().filter(has_a_say).filter_map(|&value| self.element(value));
        let (narrowest, widest) = elements.clone().min().zip(elements.max())?;
        (narrowest.size() == widest.size())
            .then(|| (widest, self.doubt_about_values(values, widest)))
    }

    /// The `int` form multiplies 24 bits with a sign, and the `uint` form 24 bits without.
    fn in_24_bits(&self, values: &[Id<Expr>], widest: Scalar) -> Option<(Scalar, Option<String>)> {
        let ranges =
            values.iter().map(|&value| self.context.range(value)).collect::<Option<Vec<_>>>()?;
        let (factors, addend) = (&ranges[..2], values.get(2));
        let is_signed =
            |index: usize| self.element(values[index]).is_some_and(|it| it <= Scalar::Int);
        let are_natural = factors.iter().all(|factor| factor.low >= 0);
        let suit_int = factors.iter().any(|factor| factor.high < 0)
            || (0..2).all(|index| is_signed(index) || factors[index].high < 1 << 23);
        let addend_fits = |element| {
            addend.is_none_or(|&addend| self.context.fits(addend, element))
                || self.is_truncated_to(element)
        };
        Some(
            match (are_natural && addend_fits(Scalar::UInt), suit_int && addend_fits(Scalar::Int)) {
                (true, false) => (Scalar::UInt, None),
                (true, true) => {
                    (if widest > Scalar::Int { Scalar::UInt } else { Scalar::Int }, None)
                }
                (false, true) => (Scalar::Int, None),
                (false, false) => {
                    let doubt = "one argument may be negative, which needs the form for `int`, and another may be too large for that form";
                    (Scalar::Int, Some(doubt.to_owned()))
                }
            },
        )
    }

    fn doubt_about_values(&self, values: &[Id<Expr>], element: Scalar) -> Option<String> {
        let &value = values.iter().find(|&&value| !self.context.fits(value, element))?;
        let (text, name) = (self.text(value), element.name());
        Some(match self.context.range(value) {
            Some(range) if range.low < 0 && element.is_unsigned() => format!(
                "`{text}` may be negative: C would convert it to `{name}`, which makes it huge, and a signed form would keep it"
            ),
            _ => format!("`{name}` cannot hold every value of `{text}`"),
        })
    }

    /// With an unsigned count, C's common type would make the result unsigned.
    fn doubt_about_sign(&self, element: Scalar) -> Option<String> {
        let count = self.element(self.arguments[1])?;
        let is_open = !element.is_unsigned() && element.max(count) == element.unsigned();
        (is_open && !self.is_truncated_to(element)).then(|| {
            format!("the result may be meant as `{}` or as `{}`", element.name(), count.name())
        })
    }

    /// The last argument of `select` or `upsample` is not of the function's own type.
    fn doubt_about_last(&self, form: &Signature) -> Option<String> {
        let index = self.arguments.len() - 1;
        let (last, to) = (self.arguments[index], self.parameter(form, index)?);
        let (own, lanes) = self.context.lanes(last)?;
        let keeps_bits = !own.is_float() && own.size() == to.size();
        let is_kept = match (self.name, self.context.types.lanes(form.parameters[index])?.1) {
            ("upsample", _) => keeps_bits || self.context.fits(last, to),
            ("select", 1) => keeps_bits || self.context.fits(last, to),
            // Vectors are chosen by the top bit of each lane, and scalars by any.
            ("select", _) => {
                let narrower = if own.size() < to.size() { own } else { to };
                lanes > 1 && (keeps_bits || self.context.fits(last, narrower.signed()))
            }
            _ => true,
        };
        (!is_kept)
            .then(|| format!("`{}` may mean something else as `{}`", self.text(last), to.name()))
    }
}
