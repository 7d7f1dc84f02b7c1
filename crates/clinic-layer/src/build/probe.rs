//! Asks a device's compiler which macros it predefines, so that the front end takes the same
//! branches. The answers are spelt in the names of empty kernels, so nothing needs to run.

use std::collections::HashMap;
use std::ffi::CString;
use std::fmt::Write;
use std::sync::{LazyLock, Mutex};

use clinic_sema::Target;
use clinic_syntax::options::STANDARD;
use clinic_syntax::{Options, Query};
use opencl_sys::{CL_SUCCESS, cl_device_id, cl_program};

use crate::driver::{Driver, Step};
use crate::lock;
use crate::programs::Handle;

/// How the names of a compiler's own macros begin.
const PREFIXES: [&str; 5] = ["_", "cl_", "CL_", "FP_FAST_", "POCL_"];
const VALUE_BITS: u32 = 31;

type Question = (String, Query);

/// A question for one device, under the options that matter.
type Key = (Handle, String, Question);

/// A macro's value, or `None` if it is not defined.
type Answer = Option<String>;

/// Adds to `target` what the compiler says about `queries`. True if that changed anything.
pub(crate) fn learn_macros(
    driver: &Driver,
    program: cl_program,
    device: cl_device_id,
    options: &Options,
    queries: &[Question],
    target: &mut Target,
) -> bool {
    static KNOWN: LazyLock<Mutex<HashMap<Key, Answer>>> = LazyLock::new(Mutex::default);
    let known = || lock(&KNOWN);
    let options = relevant(options);
    let key = |question: &Question| (Handle(device), options.clone(), question.clone());
    // `__has_include` and its kin are operators, and emulated macros are the layer's to decide.
    let is_open = |(name, _): &&Question| {
        PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            && !name.starts_with("__has_")
            && !super::examine::emulated_macros().any(|emulated| emulated == name)
    };
    let mut questions: Vec<_> = queries.iter().filter(is_open).collect();
    questions.sort_by_key(|(_, query)| *query);
    let new: Vec<_> = questions
        .iter()
        .copied()
        .filter(|question| !known().contains_key(&key(question)))
        .collect();
    if !new.is_empty() {
        let answers = ask(driver, program, device, &options, &new).unwrap_or_default();
        known().extend(new.into_iter().map(key).zip(answers));
    }
    let before = target.macros.clone();
    target.macros.extend(
        questions.into_iter().filter_map(|question| {
            Some((question.0.clone(), known().get(&key(question))?.clone()))
        }),
    );
    target.macros != before
}

/// The options that change what a compiler predefines.
fn relevant(options: &Options) -> String {
    let version = if options.names_version {
        format!("{STANDARD}{}", options.version)
    } else {
        String::new()
    };
    if options.fast_relaxed_math { version + " -cl-fast-relaxed-math" } else { version }
}

fn ask(
    driver: &Driver,
    sibling: cl_program,
    device: cl_device_id,
    options: &str,
    questions: &[&Question],
) -> Option<Vec<Answer>> {
    let mut source = String::from("kernel void none(void) {}\n");
    for (index, (name, query)) in questions.iter().enumerate() {
        _ = writeln!(source, "#ifdef {name}\nkernel void is_{index}(void) {{}}");
        for bit in (0..VALUE_BITS).filter(|_| *query == Query::Value) {
            _ = writeln!(
                source,
                "#if ({name} + 0) >> {bit} & 1\nkernel void bit_{index}_{bit}(void) {{}}\n#endif"
            );
        }
        source.push_str("#endif\n");
    }
    let probe = driver.create_beside(sibling, source.as_bytes())?;
    let is_built = driver.run(Step::Build, probe, &[device], CString::new(options).ok().as_deref())
        == CL_SUCCESS;
    let names = if is_built { driver.kernels_of(probe) } else { Vec::new() };
    driver.release(probe);
    let has = |kernel: String| names.contains(&kernel);
    let answer = |(index, (_, query)): (usize, &&Question)| {
        let bits =
            (0..VALUE_BITS).filter(|bit| has(format!("bit_{index}_{bit}"))).map(|bit| 1u32 << bit);
        has(format!("is_{index}"))
            .then(|| if *query == Query::Value { bits.sum() } else { 1 }.to_string())
    };
    // One kernel is always there, so no names at all are no answer.
    (!names.is_empty()).then(|| questions.iter().enumerate().map(answer).collect())
}
