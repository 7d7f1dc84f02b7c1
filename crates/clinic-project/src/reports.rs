//! A list of reports without repeats.

use std::collections::HashMap;

use clinic_report::{Place, Report};

/// Reports in order. Those with the same place and message are merged, whichever includers and targets they
/// come from.
#[derive(Default)]
pub struct Reports {
    list: Vec<Report>,
    indices: HashMap<(Option<Place>, String), usize>,
}

impl Reports {
    pub fn extend(&mut self, reports: impl IntoIterator<Item = Report>) {
        for report in reports {
            let index = *self
                .indices
                .entry((report.place.clone(), report.message.clone()))
                .or_insert(self.list.len());
            let Some(known) = self.list.get_mut(index) else {
                self.list.push(report);
                continue;
            };
            known.severity = known.severity.max(report.severity);
            for (all, more) in [
                (&mut known.targets, report.targets),
                (&mut known.configurations, report.configurations),
            ] {
                let new = Vec::from_iter(more.into_iter().filter(|name| !all.contains(name)));
                all.extend(new);
            }
        }
    }

    pub fn into_list(self) -> Vec<Report> {
        self.list
    }
}
