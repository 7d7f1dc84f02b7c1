//! The sets of options under which one file is checked.

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::ensure;
use clinic_syntax::options::{overridden, quote};

/// For one file.
const MOST: usize = 1024;

/// `--vary NAME=A,B,C`
#[derive(Clone, Debug)]
pub struct Variation {
    name: String,
    /// An empty one leaves the macro undefined.
    values: Vec<String>,
}

impl FromStr for Variation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_name = |name: &str| {
            name.starts_with(|first: char| !first.is_ascii_digit())
                && name.chars().all(|it| it.is_alphanumeric() || it == '_')
        };
        let (name, list) =
            text.split_once('=').filter(|(name, _)| is_name(name)).ok_or("write NAME=A,B,C")?;
        Ok(Self { name: name.to_owned(), values: split_list(list) })
    }
}

/// Splits a list of values at the commas that are outside parentheses.
pub fn split_list(list: &str) -> Vec<String> {
    let mut depth = 0;
    let is_separator = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    };
    list.split(is_separator).map(|item| item.trim().to_owned()).collect()
}

#[derive(Clone)]
pub(crate) struct Configuration {
    /// Empty for a file's only one.
    pub(crate) name: String,
    /// All of them.
    pub(crate) options: String,
}

/// A configuration's name, and how its options differ from the common ones.
type Choice = (String, Change);

enum Change {
    Add(String),
    Undefine(String),
}

impl Change {
    fn applied_to(&self, options: &str) -> String {
        match self {
            Self::Add(more) => overridden(options, more),
            // The macro's `-D` is removed and the `-U` is not kept, since not every driver has `-U`.
            Self::Undefine(name) => {
                let option = format!("-U {name}");
                overridden(options, &option).trim_end_matches(&option).to_owned()
            }
        }
    }
}

/// Each of `named` with each combination of `variations`, on top of `options`. There is at least one.
pub(crate) fn combine(
    options: &str,
    named: &BTreeMap<String, String>,
    variations: &[Variation],
) -> anyhow::Result<Vec<Configuration>> {
    let count = variations
        .iter()
        .fold(named.len().max(1), |count, it| count.saturating_mul(it.values.len()));
    ensure!(count <= MOST, "there are {count} configurations, and the limit is {MOST}");
    let mut all = vec![Configuration { name: String::new(), options: options.to_owned() }];
    let mut multiply = |choices: Vec<Choice>| {
        let with = |base: &Configuration, (name, change): &Choice| Configuration {
            name: format!("{} {name}", base.name).trim().to_owned(),
            options: change.applied_to(&base.options),
        };
        all = all.iter().flat_map(|base| choices.iter().map(|choice| with(base, choice))).collect();
    };
    if !named.is_empty() {
        let choice = |(name, options)| (name, Change::Add(options));
        multiply(named.clone().into_iter().map(choice).collect());
    }
    for Variation { name, values } in variations {
        let choice = |value: &String| match value.is_empty() {
            true => (format!("no {name}"), Change::Undefine(name.clone())),
            false => {
                let definition = format!("{name}={value}");
                let option = format!("-D {}", quote(&definition));
                (definition, Change::Add(option))
            }
        };
        multiply(values.iter().map(choice).collect());
    }
    Ok(all)
}

#[test]
fn a_configuration_that_begins_with_undefining_keeps_its_options() {
    let named = [("a".to_owned(), "-U FOO -D BAR=1".to_owned())].into();
    let all = combine("-D FOO -D N=2", &named, &["N=".parse().unwrap()]).unwrap();
    assert_eq!(Vec::from_iter(all[0].options.split_whitespace()), ["-U", "FOO", "-D", "BAR=1"]);
}
