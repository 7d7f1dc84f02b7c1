//! Seeded fuzzing of the option parser, the preprocessor and the parser: any input must give
//! reports that can be shown, and repairs that can be made. `CLINIC_FUZZ_CASES` asks for a longer run.

use clinic_sema::target;
use clinic_syntax::options::{MacroOption, quote};
use clinic_syntax::{Options, token_ranges};
use fastrand::Rng;

use crate::{examine_with, fix_with, repair_with};

const SEEDS: [&str; 8] = [
    include_str!("language/calls.cl"),
    include_str!("language/declarations.cl"),
    include_str!("language/directives.cl"),
    include_str!("language/extensions.cl"),
    include_str!("language/initializers.cl"),
    include_str!("language/statements.cl"),
    include_str!("language/vectors.cl"),
    include_str!("language/version_2_0.cl"),
];

const SCRAPS: &str = "\n|\n#|\\\n|\\|\"|'|/*|*/|//|(|)|{|}|[|]|,|;|#|##|...|\0|\r|é|“|\u{a0}|L|0x|1e|-1|4294967295|\n#define A(x) |\n#if |\
    \n#endif\n|\n#include \"a.h\"\n|\n#line |__VA_OPT__|__VA_ARGS__|_Pragma(|defined|__LINE__|A|H|amd_bfe|\n#pragma pack(pop)\n|\n#pragma once\n";
const OPTION_SCRAPS: &str = "-D|-U|-I|-include| | | |A|H|a.h|=|=|1,5|,|(|)|\"|\\|#|é|\n|x|-cl-std=|CL2.0|-w|-Werror|/*|...|'";

fn cases() -> u64 {
    std::env::var("CLINIC_FUZZ_CASES").map_or(1500, |count| count.parse().unwrap())
}

fn scraps(choices: &str, most: usize, random: &mut Rng) -> String {
    let choices: Vec<_> = choices.split('|').collect();
    (0..random.usize(..most)).map(|_| choices[random.usize(..choices.len())]).collect()
}

/// The top of a seed file and some of its lines, with tokens dropped, copied and replaced.
fn program(random: &mut Rng) -> String {
    let lines: Vec<_> = SEEDS[random.usize(..SEEDS.len())].lines().collect();
    let start = random.usize(..lines.len());
    mutated([&lines[..4], &lines[start..lines.len().min(start + 8)]].concat().join("\n"), 8, random)
}

fn mutated(mut text: String, most: usize, random: &mut Rng) -> String {
    for _ in 0..random.usize(..most) {
        let tokens: Vec<_> = token_ranges(&text).collect();
        let (Some(place), Some(other)) = (random.choice(&tokens), random.choice(&tokens)) else {
            break;
        };
        let replacement = if random.bool() {
            scraps(SCRAPS, 4, random)
        } else {
            format!(" {} ", &text[other.clone()])
        };
        text.replace_range(place.clone(), &replacement);
    }
    text
}

fn survives(text: &str, options: &str) -> bool {
    let header =
        "#pragma once\n#pragma OPENCL EXTENSION cl_amd_media_ops : enable\n#define A(x) x H\n";
    std::panic::catch_unwind(|| {
        let examination = examine_with(&[("a.h", header)], text, options);
        let target = target::known()[text.len() % target::known().len()].clone();
        repair_with(&[("a.h", header)], text, options, target).map(|repaired| repaired.source());
        fix_with(&[("a.h", header)], text, options);
        examination.reports().all(|report| {
            report.text(false).contains(&report.code)
                && report.place.as_ref().is_some_and(|place| place.line > 0)
        })
    })
    .unwrap_or(false)
}

#[test]
fn any_slip_in_a_kernel_that_needs_repairs() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../clinic/tests/cli/rules");
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    for seed in 0..cases() / 3 {
        let kernel = std::fs::read_to_string(&paths[seed as usize % paths.len()]).unwrap();
        let text = mutated(kernel, 3, &mut Rng::with_seed(seed));
        assert!(survives(&text, ""), "seed {seed}:\n{text}");
    }
}

#[test]
fn any_program_and_any_options() {
    for seed in 0..cases() {
        let random = &mut Rng::with_seed(seed);
        let text = if seed % 4 == 0 { scraps(SCRAPS, 40, random) } else { program(random) };
        let options = if seed % 3 == 0 {
            scraps(OPTION_SCRAPS, 16, random)
        } else {
            ["-DH=1,5", "-cl-std=CL2.0"][random.usize(..2)].to_owned()
        };
        assert!(survives(&text, &options), "seed {seed}: ({text:?}, {options:?})");
    }
}

#[test]
fn a_quoted_word_is_read_back_unchanged() {
    for seed in 0..cases() {
        let word = format!("A{}", scraps(OPTION_SCRAPS, 8, &mut Rng::with_seed(seed)));
        let options = Options::parse(&format!("-D {} -w", quote(&word)));
        assert!(
            matches!(&options.macros[..], [MacroOption::Define(read)] if read.text == word)
                && options.inhibit_warnings,
            "{word:?}"
        );
    }
}
