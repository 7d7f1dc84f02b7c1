//! Small kernels that each ask a compiler about one construct.

use clinic_syntax::options::STANDARD;

pub(super) struct Probe {
    pub(super) source: String,
    pub(super) options: String,
}

/// Each probe of the list, and with `standards` each that names none under those too.
pub(super) fn all(standards: &[&str]) -> Vec<(&'static str, Probe)> {
    let lines = include_str!("probes.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with("//"));
    let variants = |line: &'static str| {
        let others = standards.iter().filter(move |_| !line.starts_with('-'));
        let others = others.map(move |version| Probe {
            options: format!("{STANDARD}{version}"),
            ..Probe::read(line)
        });
        [Probe::read(line)].into_iter().chain(others).map(move |probe| (line, probe))
    };
    lines.flat_map(variants).collect()
}

impl Probe {
    /// The list describes the form of a line.
    pub(super) fn read(line: &str) -> Self {
        let (options, line) =
            line.split_once(" @ ").filter(|_| line.starts_with('-')).unwrap_or(("", line));
        let (pragma, line) = match line.strip_prefix('+').and_then(|rest| rest.split_once(' ')) {
            Some((extension, rest)) => {
                (format!("#pragma OPENCL EXTENSION {extension} : enable\n"), rest)
            }
            None => (String::new(), line),
        };
        let text =
            Vec::from_iter(line.split("\\\\").map(|part| part.replace("\\n", "\n"))).join("\\");
        let (outside, statements) = text.split_once('@').unwrap_or(("", &text));
        let source = format!(
            "{pragma}{outside}\nkernel void probe(global float *f, global int *n, local int *l) {{\n\
             size_t i = get_global_id(0);\n{statements}\n}}\n"
        );
        Self { source, options: options.to_owned() }
    }
}
