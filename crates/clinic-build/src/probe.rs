//! Asks a device's compiler for the macros that a program's `#if` conditions test, so that the front end
//! takes the same branches.
//!
//! A probe is a program whose empty kernels spell the answers in their names, so nothing needs to
//! run. The front end reads the same probe, and its target is corrected where the two differ.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::rc::Rc;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use clinic_sema::{Target, Unit, analyse};
use clinic_syntax::options::{STANDARD_FLAGS, Word, quote};
use clinic_syntax::{Disk, Options, Query, Source, Workspace};

pub(crate) type Question = (String, Query);

/// An answer can lead into a branch with new questions. Each round costs a build.
const MOST_ROUNDS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    Undefined,
    /// The value is 0 unless it was asked for.
    Defined {
        value: i128,
        is_unsigned: bool,
    },
}

/// By device and flags. `None` if the compiler refuses the question.
type Known = HashMap<(usize, String), HashMap<Question, Option<Answer>>>;

fn known() -> MutexGuard<'static, Known> {
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Asks a device's compiler, under one build's options.
pub struct Probe<'a, K> {
    device: usize,
    options: &'a Options,
    kernels: K,
}

impl<'a, K: Fn(&str, &str) -> Option<Vec<String>>> Probe<'a, K> {
    /// `device` is any number that tells the devices of a process apart. `kernels` builds a source with
    /// options, and gives the names of its kernels.
    pub fn new(device: usize, options: &'a Options, kernels: K) -> Self {
        Self { device, options, kernels }
    }

    /// `source` as the compiler sees it. The error is a question that the compiler would not answer.
    pub fn read(
        &self,
        workspace: &mut Workspace,
        source: &Rc<Source>,
        target: &mut Target,
    ) -> Result<Unit, String> {
        let mut read = |target: &Target| {
            let unit = analyse(workspace, source.clone(), self.options, target);
            let named = |(&name, &query)| (workspace.symbols[name].to_owned(), query);
            let questions = unit.source.queries.iter().map(named).collect();
            (unit, questions)
        };
        let mut reading = read(target);
        self.settle(target, &mut reading, read).map(|()| reading.0)
    }

    /// Reads a program again until `target` answers its questions as the compiler does. `reading` is
    /// the latest result of `read`. The error is a question that the compiler would not answer.
    pub(crate) fn settle<T>(
        &self,
        target: &mut Target,
        reading: &mut (T, Vec<Question>),
        mut read: impl FnMut(&Target) -> (T, Vec<Question>),
    ) -> Result<(), String> {
        let mut round = 0;
        loop {
            let questions = &reading.1;
            let answers = self.answers(questions);
            let corrections = self.corrections(target, questions, &answers);
            let Some(&((first, _), _)) = corrections.first() else {
                let refused = answers.iter().position(Option::is_none);
                return refused.map_or(Ok(()), |index| Err(questions[index].0.clone()));
            };
            if round == MOST_ROUNDS {
                return Err(first.clone());
            }
            corrections.into_iter().for_each(|(question, answer)| learn(target, question, answer));
            (*reading, round) = (read(target), round + 1);
        }
    }

    /// Whether `target` answers all of `questions` as the compiler does.
    pub(crate) fn agrees(&self, target: &Target, questions: &[Question]) -> bool {
        let answers = self.answers(questions);
        !answers.contains(&None) && self.corrections(target, questions, &answers).is_empty()
    }

    /// Those of the compiler's `answers` that are not the front end's.
    fn corrections<'q>(
        &self,
        target: &Target,
        questions: &'q [Question],
        answers: &[Option<Answer>],
    ) -> Vec<(&'q Question, Answer)> {
        if questions.is_empty() {
            return Vec::new();
        }
        let asked: Vec<_> = questions.iter().collect();
        let (mut workspace, probe) =
            (Workspace::new(Disk), Source::new("<probe>", probe_text(&asked)));
        let unit = analyse(&mut workspace, Rc::new(probe), &Options::parse(&self.flags()), target);
        let kernels = unit.tree.functions.iter().map(|it| &workspace.symbols[it.name.symbol]);
        let guesses = decode(&kernels.collect(), questions.len());
        let differing = questions.iter().zip(answers).zip(guesses);
        differing
            .filter_map(|((question, &answer), guess)| {
                Some((question, answer.filter(|&answer| answer != guess)?))
            })
            .collect()
    }

    fn answers(&self, questions: &[Question]) -> Vec<Option<Answer>> {
        let key = (self.device, self.flags());
        let mut new: Vec<_> = questions.iter().collect();
        if let Some(known) = known().get(&key) {
            new.retain(|question| !known.contains_key(question));
        }
        // Sorted, since a probe hits the driver's cache only if its text is the same.
        new.sort_unstable();
        let answers = if new.is_empty() { Vec::new() } else { self.ask(&key.1, &new) };
        let mut known = known();
        let known = known.entry(key).or_default();
        known.extend(new.into_iter().cloned().zip(answers));
        questions.iter().map(|question| known[question]).collect()
    }

    /// The options that may change what the compiler predefines.
    fn flags(&self) -> String {
        self.flags_where(|flag| !matches!(&*flag.text, "-w" | "-Werror"))
    }

    fn flags_where(&self, is_kept: impl Fn(&Word) -> bool) -> String {
        let kept = self.options.flags.iter().filter(|flag| is_kept(flag));
        kept.map(|flag| quote(&flag.text)).collect::<Vec<_>>().join(" ")
    }

    fn ask(&self, flags: &str, questions: &[&Question]) -> Vec<Option<Answer>> {
        if let Some(answers) = self.build(flags, questions) {
            return answers.into_iter().map(Some).collect();
        }
        // The build may have failed for a flag, which its repair will leave out too.
        let is_about_math = |flag: &str| STANDARD_FLAGS.contains(&flag) && flag.contains("math");
        let few = self.flags_where(|flag| flag.standard().is_some() || is_about_math(&flag.text));
        match [flags, &few].into_iter().find(|flags| self.build(flags, &[]).is_some()) {
            Some(flags) => self.bisect(flags, questions),
            None => vec![None; questions.len()],
        }
    }

    /// One question may spoil a probe, as by asking for the value of a macro that is no integer.
    fn bisect(&self, flags: &str, questions: &[&Question]) -> Vec<Option<Answer>> {
        match (self.build(flags, questions), questions.split_at(questions.len() / 2)) {
            (Some(answers), _) => answers.into_iter().map(Some).collect(),
            (None, ([], _)) => vec![None; questions.len()],
            (None, (left, right)) => [self.bisect(flags, left), self.bisect(flags, right)].concat(),
        }
    }

    fn build(&self, flags: &str, questions: &[&Question]) -> Option<Vec<Answer>> {
        let kernels = (self.kernels)(&probe_text(questions), &format!("{flags} -w"))?;
        // A probe always has one kernel, so an empty list means that the driver gave no names.
        (!kernels.is_empty())
            .then(|| decode(&kernels.iter().map(String::as_str).collect(), questions.len()))
    }
}

fn probe_text(questions: &[&Question]) -> String {
    let mut source = String::from("kernel void always(void) {}\n");
    for (index, (text, query)) in questions.iter().enumerate() {
        let name = text.split('(').next().unwrap_or(text);
        _ = writeln!(source, "#ifdef {name}\nkernel void defined_{index}(void) {{}}");
        let mut tell = |fact: &str, test: &str| {
            _ = writeln!(source, "#if ({text} + 0) {test}");
            _ = writeln!(source, "kernel void {fact}_{index}(void) {{}}\n#endif");
        };
        if *query != Query::IsDefined {
            tell("negative", "< 0");
            tell("unsigned", "* 0 - 1 > 0");
            (0..u64::BITS).for_each(|bit| tell(&format!("bit{bit}"), &format!(">> {bit} & 1")));
        }
        source.push_str("#endif\n");
    }
    source
}

/// The answers of a probe with `count` questions, from the names of its kernels.
fn decode(kernels: &HashSet<&str>, count: usize) -> Vec<Answer> {
    let answer = |index| {
        let holds = |fact: &str| kernels.contains(&*format!("{fact}_{index}"));
        if !holds("defined") {
            return Answer::Undefined;
        }
        let bits = (0..u64::BITS).filter(|bit| holds(&format!("bit{bit}")));
        let value = bits.map(|bit| 1 << bit).sum::<i128>() - (i128::from(holds("negative")) << 64);
        Answer::Defined { value, is_unsigned: holds("unsigned") }
    };
    (0..count).map(answer).collect()
}

fn learn(target: &mut Target, (text, query): &Question, answer: Answer) {
    let body = match (answer, query) {
        (Answer::Undefined, _) => None,
        // Its real body is unknown, and may be a name, as PoCL's `min` is. So it expands to itself.
        (_, Query::IsDefined) => Some(text.clone()),
        (Answer::Defined { value, .. }, Query::Operator) => {
            target.operators.insert(text.clone(), value);
            return;
        }
        (Answer::Defined { value, is_unsigned: true }, _) => Some(format!("{value}U")),
        (Answer::Defined { value: value @ ..0, .. }, _) => Some(format!("({value})")),
        (Answer::Defined { value, .. }, _) => Some(value.to_string()),
    };
    target.macros.insert(text.split('(').next().unwrap_or(text).to_owned(), body);
}
