//! Real files with one token changed.

use std::ops::Range;
use std::rc::Rc;

use clinic_sema::{Target, analyse};
use clinic_syntax::{InclusionId, Options, Source, Workspace, token_ranges};
use fastrand::Rng;

use super::{Survey, clang_error, clinic_errors, difference, workspace};
use crate::corpus::{Case, Corpus};

const FOREIGN_TOKENS: &str = "( ) [ ] { } , ; : ? . -> * & + - ! ~ = += == < << && ++ ... # 0 1 1.0f 1.0 1UL 'a' \"s\" \
    void bool char int uint long float half double float4 int2 uchar16 size_t image2d_t sampler_t event_t unsigned \
    const volatile restrict static extern inline typedef struct union enum kernel global local constant private \
    read_only if else for while do switch case default break continue return goto sizeof NULL undeclared";

/// Prints each disagreement, and returns the share of mutants that get Clang's verdict.
pub(super) fn compare(survey: &Survey) -> anyhow::Result<f64> {
    let mut random = Rng::with_seed(survey.seed);
    let mut pool = Vec::new();
    for corpus in &survey.corpora {
        // Clang takes ten times as long over one of hashcat's files.
        let weight = if matches!(corpus, Corpus::Hashcat) { 1 } else { 4 };
        pool.extend(std::iter::repeat_n(corpus.cases()?, weight));
    }
    let draws: Vec<(&Case, u64)> = (0..survey.mutants)
        .map(|_| {
            let cases = &pool[random.usize(..pool.len())];
            (&cases[random.usize(..cases.len())], random.u64(..))
        })
        .collect();
    let (mut compared, mut rejected, mut told_once, mut disagreements) = (0, 0, 0, 0);
    for outcome in
        clinic_project::in_parallel(&draws, None, workspace, |workspace, &(case, seed)| {
            try_mutant(workspace, case, seed)
        })
    {
        let Some(Outcome { is_rejected, errors, disagreement }) = outcome? else { continue };
        compared += 1;
        rejected += usize::from(is_rejected);
        told_once += usize::from(is_rejected && errors == 1);
        disagreements += disagreement.inspect(|text| println!("{text}")).map_or(0, |_| 1);
    }
    let agreement = 1.0 - f64::from(disagreements) / f64::from(compared);
    println!(
        "mutants: {compared}, of which Clang rejects {rejected}; {disagreements} verdicts differ, so {:.2}% agree",
        100.0 * agreement
    );
    println!("  Clinic reports exactly one error for {told_once} of the rejected ones");
    Ok(agreement)
}

struct Outcome {
    /// By Clang.
    is_rejected: bool,
    /// How many Clinic reports.
    errors: usize,
    disagreement: Option<String>,
}

fn try_mutant(
    workspace: &mut Workspace,
    case: &Case,
    seed: u64,
) -> anyhow::Result<Option<Outcome>> {
    let target = Target::default();
    let Some(Mutant { text, change }) = Mutant::new(workspace, case, &target, seed)? else {
        return Ok(None);
    };
    let file = tempfile::Builder::new().suffix(".cl").tempfile()?;
    std::fs::write(&file, &text)?;
    let clang = clang_error(file.path(), case)?;
    let errors = clinic_errors(
        workspace,
        Rc::new(Source::new(file.path(), text)),
        &case.option_string(),
        &target,
    );
    let disagreement =
        difference(&clang, &errors).map(|difference| format!("  {change}\n    {difference}"));
    Ok(Some(Outcome { is_rejected: clang.is_some(), errors: errors.len(), disagreement }))
}

pub(crate) struct Mutant {
    pub(crate) text: String,
    /// In words, with the changed line.
    pub(crate) change: String,
}

impl Mutant {
    /// `None` if the file is no good as it is.
    pub(crate) fn new(
        workspace: &mut Workspace,
        case: &Case,
        target: &Target,
        seed: u64,
    ) -> anyhow::Result<Option<Self>> {
        let (source, options) = (workspace.open(&case.path)?, case.option_string());
        let unit = analyse(workspace, source.clone(), &Options::parse(&options), target);
        let (text, map) = (source.text(), &unit.source.map);
        let all: Vec<_> = token_ranges(text).collect();
        if all.is_empty() || unit.problems.iter().any(|problem| problem.diagnostic.is_error()) {
            return Ok(None);
        }
        // Most changes go where the parser will meet them; the rest may hit a directive or skipped text.
        let mut random = Rng::with_seed(seed);
        let parsed = std::iter::repeat_with(|| {
            map.position(unit.source.tokens[random.usize(..unit.source.tokens.len())].loc.into())
        });
        let parsed = parsed
            .take(2000)
            .find(|position| position.inclusion == InclusionId::MAIN)
            .map(|position| position.range);
        let place = parsed
            .filter(|_| random.u8(..5) > 0)
            .unwrap_or_else(|| all[random.usize(..all.len())].clone());
        let replacement = replacement(text, &place, &all, &mut random);
        let mutant = source.with_text(format!(
            "{} {replacement} {}",
            &text[..place.start],
            &text[place.end..]
        ));
        let line = mutant.line_at(place.start);
        let shown: String = mutant.text()[mutant.line_range(line).unwrap_or_default()]
            .trim()
            .chars()
            .take(160)
            .collect();
        let change = format!(
            "{}:{line}: `{}` became `{replacement}`\n    {shown}",
            case.path.display(),
            &text[place]
        );
        Ok(Some(Self { text: mutant.text().to_owned(), change }))
    }
}

fn replacement(text: &str, place: &Range<usize>, all: &[Range<usize>], random: &mut Rng) -> String {
    let own = &text[place.clone()];
    let foreign = random.choice(FOREIGN_TOKENS.split(' ').collect::<Vec<_>>()).unwrap_or_default();
    // A neighbour of the same kind keeps the syntax, so that types decide.
    let is_name =
        |token: &str| token.starts_with(|first: char| first.is_alphanumeric() || first == '_');
    let index = all.partition_point(|token| token.start < place.start);
    let near = all[index.saturating_sub(80)..all.len().min(index + 80)]
        .iter()
        .map(|token| &text[token.clone()]);
    let alike: Vec<_> =
        near.filter(|&token| token != own && is_name(token) == is_name(own)).collect();
    match random.u8(..8) {
        0 => String::new(),
        1 => format!("{own} {own}"),
        2 => format!("{foreign} {own}"),
        3 | 4 => foreign.to_owned(),
        _ => random.choice(alike).unwrap_or(foreign).to_owned(),
    }
}
