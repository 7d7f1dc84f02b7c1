//! A kernel whose shape is set by macros: building it with the values that `clinic tune` has stored,
//! and writing the launch file with which those are found.

use clinic_launch::Expression;
use clinic_runtime::{Context, Kernel, Store, Subject};

use super::{Color, Depth, Error, Format};

/// What a kernel's macros may be, and what follows from them. The texts are expressions over them.
pub(super) struct Shapes {
    /// Each with the values that are worth a try.
    pub(super) macros: Vec<(&'static str, Vec<usize>)>,
    /// Whatever meets them all gives right results.
    pub(super) constraints: Vec<String>,
    /// The work-items in a group, and the columns and rows that it filters.
    pub(super) group: String,
    pub(super) tile: [String; 2],
}

pub(super) struct Tunable {
    name: &'static str,
    source: String,
    /// All but the shape.
    options: String,
    shapes: Shapes,
    /// A value for each macro.
    usual: Vec<usize>,
}

pub(super) struct Built {
    pub(super) kernel: Kernel,
    pub(super) group: usize,
    pub(super) tile: [usize; 2],
    pub(super) tuning: Option<Tuning>,
}

/// What became of a result that `clinic tune` has stored for a filter's kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tuning {
    /// The kernel was built with these options.
    Used(String),
    /// The kernel has its usual shape, for this reason.
    Ignored(String),
}

/// A launch file for `clinic tune`. It expects `source` beside it, in `NAME.cl`.
#[derive(Clone, Debug)]
pub struct Launch {
    pub name: String,
    pub file: String,
    pub source: String,
}

impl Launch {
    /// How `file` begins.
    pub const HEADING: &str = "# For `clinic tune`. `clinic-kernels` uses the result";
}

impl Shapes {
    pub(super) fn allow(&self, values: &[usize]) -> bool {
        self.constraints.iter().all(|constraint| self.evaluate(constraint, values) != 0)
    }

    /// 0 where it divides by 0.
    fn evaluate(&self, expression: &str, values: &[usize]) -> usize {
        let mut value_of =
            |name: &str| Some(values[self.macros.iter().position(|it| it.0 == name)?] as i128);
        let expression = Expression::parse(expression).expect("the shapes' expressions are sound");
        expression.evaluate(&mut value_of).unwrap_or(0) as usize
    }

    fn options(&self, values: &[usize]) -> String {
        let defines =
            self.macros.iter().zip(values).map(|((name, _), value)| format!("-D {name}={value}"));
        Vec::from_iter(defines).join(" ")
    }
}

impl Tunable {
    /// The kernel `name` for the samples of `format`.
    pub(super) fn new(
        name: &'static str,
        source: &str,
        format: &Format,
        options: &str,
        (shapes, usual): (Shapes, Vec<usize>),
    ) -> Self {
        let (sample, peak) = match format.depth {
            Depth::Integer(peak @ ..=255) => ("uchar", peak),
            Depth::Integer(peak) => ("ushort", peak),
            Depth::Float => ("float", 0),
        };
        let is_rgb = u8::from(format.color == Color::Rgb);
        let options = format!("-D SAMPLE={sample} -D PEAK={peak} -D IS_RGB={is_rgb} {options}");
        // A driver looks for headers on disk.
        let source = source.replace("#include \"../samples.cl\"", include_str!("samples.cl"));
        Self { name, source, options, shapes, usual }
    }

    /// No stored result can make this fail.
    pub(super) fn build(&self, context: &Context) -> Result<Built, Error> {
        let reason = match self.stored(context) {
            Ok(None) => return self.build_with(context, &self.usual, None),
            Ok(Some(values)) => {
                let options = self.shapes.options(&values);
                match self.build_with(context, &values, Some(Tuning::Used(options.clone()))) {
                    Ok(built) => return Ok(built),
                    Err(_) => format!("it does not build with {options}"),
                }
            }
            Err(reason) => reason,
        };
        self.build_with(context, &self.usual, Some(Tuning::Ignored(reason)))
    }

    fn build_with(
        &self,
        context: &Context,
        values: &[usize],
        tuning: Option<Tuning>,
    ) -> Result<Built, Error> {
        let program =
            context.build(&format!("{}.cl", self.name), &self.source, &self.options(values))?;
        let evaluate = |expression: &String| self.shapes.evaluate(expression, values);
        let (group, tile) =
            (evaluate(&self.shapes.group), self.shapes.tile.each_ref().map(evaluate));
        Ok(Built { kernel: program.kernel(self.name)?, group, tile, tuning })
    }

    fn options(&self, values: &[usize]) -> String {
        format!("{} {}", self.options.trim_end(), self.shapes.options(values))
    }

    fn stored(&self, context: &Context) -> Result<Option<Vec<usize>>, String> {
        let Some(store) = Store::of_user() else { return Ok(None) };
        let subject = Subject::new(
            self.name,
            [(&*self.source, &*self.options(&self.usual))],
            context.device(),
        );
        let tuned = store.load(&subject).map_err(|error| error.to_string())?;
        let Some(tuned) = tuned.filter(|tuned| !tuned.values.is_empty()) else { return Ok(None) };

        let (mut values, path) = (self.usual.clone(), store.path(&subject));
        for (name, text) in &tuned.values {
            let index = self.shapes.macros.iter().position(|it| it.0 == name);
            let is_offered =
                |&(index, value): &(usize, usize)| self.shapes.macros[index].1.contains(&value);
            let (index, value) =
                index.zip(text.parse().ok()).filter(is_offered).ok_or_else(|| {
                    format!(
                        "{}: the kernel does not take {:?}",
                        path.display(),
                        format!("{name}={text}")
                    )
                })?;
            values[index] = value;
        }
        if !self.shapes.allow(&values) {
            return Err(format!(
                "{}: {} does not fit this input",
                path.display(),
                self.shapes.options(&values)
            ));
        }
        Ok(Some(values))
    }

    /// `arguments` are the lines of that table, for planes of this size.
    pub(super) fn launch(
        &self,
        name: String,
        [width, height]: [usize; 2],
        arguments: &str,
    ) -> Launch {
        let Shapes { macros, constraints, group, tile: [columns, rows] } = &self.shapes;
        let values = macros.iter().map(|(name, values)| format!("{name} = {values:?}\n"));
        let constraints = constraints.iter().map(|constraint| format!("    {constraint:?},\n"));
        let (values, constraints) = (values.collect::<String>(), constraints.collect::<String>());
        let (heading, kernel, options) = (Launch::HEADING, self.name, self.options(&self.usual));
        let file = format!(
            r#"{heading} if the source and the options stay as they are.
version = 1
source = "{name}.cl"
options = "{options}"
kernel = "{kernel}"
global = ["ceil_div({width}, {columns}) * ({group})", "ceil_div({height}, {rows})"]
local = ["{group}", 1]
# Shapes add up in different orders, and so may round differently.
tolerance = {{ absolute = 1e-4, integers = 1 }}

[arguments]
size = [{width}, {height}]
{arguments}
[tune]
{values}constraints = [
{constraints}]
"#
        );
        Launch { name, file, source: self.source.clone() }
    }
}

/// A buffer of this many samples of noise around gray, as an argument in a launch file.
pub(super) fn noise(depth: Depth, count: usize, seed: u8) -> String {
    let [min, max] = [0.4, 0.55].map(|share| match depth {
        Depth::Integer(peak) => (share * f64::from(peak)).round(),
        Depth::Float => share,
    });
    format!("{{ count = {count}, seed = {seed}, min = {min}, max = {max} }}")
}
