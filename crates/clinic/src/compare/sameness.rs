//! The flags that tell `clinic compare` and `clinic tune` which results are the same.

use std::num::NonZeroUsize;

use clap::Args;
use clinic_launch::Tolerance;
use clinic_tune::{Criteria, Records};

#[derive(Args)]
#[command(next_help_heading = "What counts as the same result")]
pub(crate) struct Sameness {
    /// Floats may differ by X, plus X times their value
    #[arg(long, value_name = "X", value_parser = amount)]
    tolerance: Option<f64>,
    /// Floats may differ by X
    #[arg(long, value_name = "X", value_parser = amount)]
    absolute: Option<f64>,
    /// Floats may differ by X times their value
    #[arg(long, value_name = "X", value_parser = amount)]
    relative: Option<f64>,
    /// Floats may be N representable values apart
    #[arg(long, value_name = "N")]
    ulps: Option<u64>,
    /// Every bit must be equal, even in zeros' signs and in NaNs
    #[arg(long, conflicts_with_all = ["tolerance", "absolute", "relative", "ulps"])]
    bitwise: bool,
    /// Leave these buffers out
    #[arg(long, value_name = "BUFFER,...", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Leave out a three-lane vector's fourth lane and a structure's gaps, even if a kernel can write there
    #[arg(long)]
    ignore_padding: bool,
    /// Accept the elements of these buffers, or of all, in any order
    #[arg(long, value_name = "BUFFER,...", value_delimiter = ',', num_args = 0.., require_equals = true)]
    ignore_order: Option<Vec<String>>,
    /// With --ignore-order, keep each N elements together as one record
    #[arg(long, value_name = "N", requires = "ignore_order")]
    record: Option<NonZeroUsize>,
    /// With --ignore-order, let a record move only within its block of N elements
    #[arg(long, value_name = "N", requires = "ignore_order")]
    within: Option<NonZeroUsize>,
}

impl Sameness {
    pub(crate) fn criteria(&self) -> Criteria {
        let [absolute, relative] = [self.absolute, self.relative].map(|own| own.or(self.tolerance));
        let tolerance =
            (absolute.or(relative).is_some() || self.ulps.is_some()).then(|| Tolerance {
                absolute: absolute.unwrap_or(0.0),
                relative: relative.unwrap_or(0.0),
                ulps: self.ulps.unwrap_or(0),
                ..Tolerance::EXACT
            });
        let records = Records { record: self.record, within: self.within };
        Criteria {
            ignore: self.ignore.clone(),
            ignore_order: self
                .ignore_order
                .iter()
                .flatten()
                .map(|name| (name.clone(), records))
                .collect(),
            ignore_every_order: self
                .ignore_order
                .as_ref()
                .is_some_and(Vec::is_empty)
                .then_some(records),
            ignore_padding: self.ignore_padding,
            tolerance,
            is_bitwise: self.bitwise,
        }
    }
}

fn amount(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|amount| *amount >= 0.0)
        .ok_or("expected a number of 0 or more, such as 1e-4")
}
