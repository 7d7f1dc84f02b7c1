//! Parses one file's `#if` structure, and tells which groups of lines a device's compiler and a
//! host's may read.

use std::ops::Range;

use clinic_syntax::{Source, token_ranges, token_texts};

/// Macros that every OpenCL compiler defines, and no host's.
const OF_DEVICES: [&str; 2] = ["__OPENCL_C_VERSION__", "__OPENCL_VERSION__"];
/// Macros that no OpenCL C compiler defines.
const OF_HOSTS: [&str; 4] = ["__cplusplus", "__CUDACC__", "__CUDA_ARCH__", "__HIPCC__"];

/// Three-valued: `None` where builds differ.
type Truth = Option<bool>;

pub(crate) struct Group {
    /// From the end of its directive to the start of the next.
    pub(super) lines: Range<usize>,
    /// The `#if` that it is a branch of.
    pub(super) opening: Range<usize>,
    /// Whether a compiler that reaches the `#if` reads this group.
    on_device: Truth,
    on_host: Truth,
    parent: Option<usize>,
}

impl Group {
    /// Some builds for a device read it, and others do not.
    pub(super) fn is_optional(&self) -> bool {
        self.on_device.is_none()
    }
}

/// In the order in which they begin.
pub(crate) struct Conditionals(Vec<Group>);

impl Conditionals {
    pub(crate) fn new(source: &Source) -> Self {
        let text = source.text();
        let mut groups: Vec<Group> = Vec::new();
        // Each open group, and whether a device or a host has taken it or an earlier branch.
        let mut open: Vec<(usize, [Truth; 2])> = Vec::new();
        for directive in source.directives() {
            let words = words_of(&text[directive.clone()]);
            let (opening, taken) = match words.first().copied() {
                Some("if" | "ifdef" | "ifndef") => (directive.clone(), [Some(false); 2]),
                Some(name @ ("elif" | "elifdef" | "elifndef" | "else" | "endif")) => {
                    let Some((ended, taken)) = open.pop() else { continue };
                    groups[ended].lines.end = directive.start;
                    if name == "endif" {
                        continue;
                    }
                    (groups[ended].opening.clone(), taken)
                }
                _ => continue,
            };
            let holds = [true, false].map(|is_device| holds(&words, is_device));
            let [on_device, on_host] = [0, 1].map(|side| and(not(taken[side]), holds[side]));
            let (lines, parent) = (directive.end..text.len(), open.last().map(|&(index, _)| index));
            open.push((groups.len(), [0, 1].map(|side| or(taken[side], holds[side]))));
            groups.push(Group { lines, opening, on_device, on_host, parent });
        }
        if let Some(guard) = groups.first_mut().filter(|first| is_include_guard(text, first)) {
            (guard.on_device, guard.on_host) = (Some(true), Some(true));
        }
        Self(groups)
    }

    /// The groups that hold a byte, from the innermost.
    pub(super) fn around(&self, offset: usize) -> impl Iterator<Item = &Group> {
        let latest = self.0[..self.0.partition_point(|group| group.lines.start <= offset)].last();
        std::iter::successors(latest, |group| Some(&self.0[group.parent?]))
            .filter(move |group| offset < group.lines.end)
    }

    /// The groups that begin in `range`.
    pub(super) fn within(&self, range: Range<usize>) -> impl Iterator<Item = &Group> {
        let first = self.0.partition_point(|group| group.lines.start <= range.start);
        self.0[first..].iter().take_while(move |group| group.lines.start <= range.end)
    }

    pub(super) fn may_reach_devices(&self, offset: usize) -> bool {
        self.around(offset).all(|group| group.on_device != Some(false))
    }

    pub(crate) fn may_reach_hosts(&self, offset: usize) -> bool {
        self.around(offset).all(|group| group.on_host != Some(false))
    }

    pub(crate) fn has_branch_for_hosts(&self) -> bool {
        self.0.iter().any(|group| group.on_device == Some(false) && group.on_host != Some(false))
    }

    pub(crate) fn always_reaches_hosts(&self, offset: usize) -> bool {
        self.around(offset).all(|group| group.on_host == Some(true))
    }
}

/// The tokens of a directive, without its `#`.
pub(crate) fn words_of(directive: &str) -> Vec<&str> {
    token_texts(directive).skip(1).filter(|&word| word != "\\").collect()
}

/// Whether `group` is all of the file, and begins by defining the macro that it tests.
fn is_include_guard(text: &str, group: &Group) -> bool {
    let name = match words_of(&text[group.opening.clone()])[..] {
        ["ifndef", name] | ["if", "!", "defined", name] => name,
        ["if", "!", "defined", "(", name, ")"] => name,
        _ => return false,
    };
    let mut before = token_texts(&text[..group.opening.start]);
    before.all(|word| matches!(word, "#" | "pragma" | "once"))
        && token_texts(&text[group.lines.clone()]).take(3).eq(["#", "define", name])
        && token_ranges(&text[group.lines.clone()]).nth(4).is_some()
        && token_texts(&text[group.lines.end..]).eq(["#", "endif"])
}

fn holds(directive: &[&str], is_device: bool) -> Truth {
    /// In tokens. It bounds the recursion.
    const LONGEST: usize = 64;
    match *directive {
        ["else", ..] => Some(true),
        ["ifdef" | "elifdef", name, ..] => is_defined(name, is_device),
        ["ifndef" | "elifndef", name, ..] => not(is_defined(name, is_device)),
        [_, ref condition @ ..] if condition.len() <= LONGEST && !condition.contains(&"?") => {
            evaluate(condition, is_device)
        }
        _ => None,
    }
}

fn evaluate(words: &[&str], is_device: bool) -> Truth {
    let value = |words| evaluate(words, is_device);
    let split_at = |operator: &str| {
        let mut depth = 0;
        let index = words.iter().position(|&word| {
            depth += i32::from(word == "(") - i32::from(word == ")");
            depth == 0 && word == operator
        })?;
        Some((value(&words[..index]), value(&words[index + 1..])))
    };
    match *words {
        _ if let Some((left, right)) = split_at("||") => or(left, right),
        _ if let Some((left, right)) = split_at("&&") => and(left, right),
        ["0"] => Some(false),
        ["1"] => Some(true),
        [name] | ["defined", name] | ["defined", "(", name, ")"] => is_defined(name, is_device),
        ["!", ref operand @ ..] => not(value(operand)),
        ["(", ref inner @ .., ")"] => value(inner),
        _ => None,
    }
}

fn is_defined(name: &str, is_device: bool) -> Truth {
    match name {
        _ if OF_DEVICES.contains(&name) => Some(is_device),
        _ if OF_HOSTS.contains(&name) && is_device => Some(false),
        _ => None,
    }
}

fn not(truth: Truth) -> Truth {
    truth.map(|truth| !truth)
}

fn and(left: Truth, right: Truth) -> Truth {
    if left == Some(false) || right == Some(false) { Some(false) } else { left.and(right) }
}

fn or(left: Truth, right: Truth) -> Truth {
    not(and(not(left), not(right)))
}
