//! The advice for the host and for each kernel, and the kernels' lines, as text and as JSON.

use clinic_profile::page::COLUMNS;
use clinic_profile::verdict::Advice;
use clinic_profile::{KernelProfile, LineCounts};
use serde_json::json;

use super::table::table;
use crate::output::{self, counted};

/// The text shows only the kernels that take the most time, and their hottest lines.
const KERNELS_SHOWN: usize = 8;
const LINES_SHOWN: usize = 10;
const TEXT_SHOWN: usize = 60;

/// Each line is preceded by a newline.
pub(super) fn text(host: &[Advice], kernels: &[KernelProfile]) -> String {
    let mut sections = Vec::from_iter(kernels.iter().take(KERNELS_SHOWN).map(of_kernel));
    if let Some(first) = host.first() {
        // The section that saves more time comes first. The host's gain is relative to the time of all
        // kernels, and a kernel's to its own.
        let all: f64 = kernels.iter().filter_map(|it| it.seconds).sum();
        let saved =
            |it: &KernelProfile| Some(it.seconds? * (1.0 - 1.0 / it.advice().first()?.gain));
        let is_first =
            kernels.iter().filter_map(saved).all(|saved| saved < all * (first.gain - 1.0));
        sections.insert(
            if is_first { 0 } else { sections.len() },
            format!("\n\nThe host{}", list(host)),
        );
    }
    if kernels.len() > KERNELS_SHOWN {
        let rest = counted(kernels.len() - KERNELS_SHOWN, "cheaper kernel");
        sections.push(format!("\n\n`--report` and `--format json` also have the {rest}."));
    }
    if let Some(kernel) = kernels.iter().find(|kernel| !kernel.hardware.is_gpu) {
        let width = kernel.counted.lanes.width;
        sections.push(format!("\n\nThe times are this device's. The counts and the speed-ups are for a GPU with warps of {width}."));
    }
    sections.concat()
}

fn list(advice: &[Advice]) -> String {
    let item = |(number, advice): (u32, &Advice)| {
        let place = advice.line.as_ref().map(|line| format!("{line}: ")).unwrap_or_default();
        format!(
            "\n  {number}. {place}{} (estimated speed-up: {})\n     help: {}",
            advice.message,
            advice.gain_in_words(),
            advice.help
        )
    };
    (1..).zip(advice).map(item).collect()
}

fn of_kernel(kernel: &KernelProfile) -> String {
    let mut text = format!("\n\n`{}`: {}", kernel.name, kernel.outline());
    text.extend(kernel.standing().map(|standing| format!("\n  {standing}.")));
    text.extend(kernel.caveats().iter().map(|caveat| format!("\n  note: {caveat}")));
    text += &match &kernel.advice()[..] {
        [] => "\n  The counts show nothing that holds it back.".to_owned(),
        advice => list(advice),
    };

    let mut lines = Vec::from_iter(kernel.counted.lines.iter().zip(kernel.heat()));
    lines.sort_by(|a, b| b.1.total_cmp(&a.1));
    lines.truncate(LINES_SHOWN);
    lines.sort_by_key(|(counted, _)| &counted.line);
    let columns = Vec::from_iter(
        COLUMNS.iter().filter(|(_, show)| lines.iter().any(|(it, _)| !show(&it.counts).is_empty())),
    );
    let heading =
        ["  line", "cost"].into_iter().chain(columns.iter().map(|it| it.0)).map(str::to_owned);
    let rows = lines.iter().map(|(LineCounts { line, counts, .. }, share)| {
        let name = line.file.rsplit(['/', '\\']).next().unwrap_or_default();
        let start = [format!("  {name}:{}", line.number), format!("{:.0}%", 100.0 * share)];
        Vec::from_iter(start.into_iter().chain(columns.iter().map(|(_, show)| show(counts))))
    });
    let table = table(&Vec::from_iter([heading.collect()].into_iter().chain(rows)));
    let sources = lines.iter().map(|(it, _)| kernel.listing.text(&it.line).trim());
    text.push('\n');
    for (row, source) in table.lines().skip(1).zip([""].into_iter().chain(sources)) {
        let source: String = source.replace('\t', " ").chars().take(TEXT_SHOWN).collect();
        text += format!("\n{row}  {source}").trim_end();
    }
    text
}

/// One object a line.
pub(super) fn json(host: &[Advice], kernels: &[KernelProfile]) -> String {
    let advice = |kernel: Option<&str>, (rank, advice): (u32, &Advice)| {
        let (file, line) = advice.line.as_ref().map(|it| (&it.file, it.number)).unzip();
        output::note(
            "advice",
            &advice.message,
            json!({
                "kernel": kernel, "rank": rank, "cause": advice.cause, "gain": advice.gain,
                "help": advice.help, "file": file, "line": line,
            }),
        )
    };
    let mut objects = Vec::from_iter((1..).zip(host).map(|it| advice(None, it)));
    for kernel in kernels {
        let (counted, achieved) = (&kernel.counted, kernel.achieved());
        objects.push(output::note("kernel-profile", &kernel.outline(), json!({
            "kernel": kernel.name, "device": kernel.hardware.device, "launches": counted.launches,
            "seconds": kernel.seconds, "groups": counted.groups.round() as u64, "group_size": counted.group_size(),
            "width": counted.lanes.width, "is_exact": counted.is_exact, "notes": kernel.caveats(),
            "resources": kernel.resources, "ceilings": kernel.hardware.ceilings,
            "bytes_per_second": achieved.map(|it| it.bytes), "flops_per_second": achieved.map(|it| it.flops),
        })));
        objects.extend((1..).zip(&kernel.advice()).map(|it| advice(Some(&kernel.name), it)));
        objects.extend(counted.lines.iter().map(|line| of_line(kernel, line)));
    }
    objects.into_iter().map(|object| object + "\n").collect()
}

fn of_line(kernel: &KernelProfile, LineCounts { line, counts, .. }: &LineCounts) -> String {
    let whole = |count: f64| count.round() as u64;
    output::note(
        "line-profile",
        kernel.listing.text(line).trim(),
        json!({
            "kernel": kernel.name, "file": line.file, "line": line.number,
            "executions": whole(counts.executions), "active_lanes": counts.active_lanes(),
            "requests": whole(counts.requests), "sectors": whole(counts.sectors), "fewest_sectors": whole(counts.least_sectors),
            "local_requests": whole(counts.local_requests), "bank_conflicts": whole(counts.bank_conflicts),
            "atomics": whole(counts.atomics), "atomic_conflicts": whole(counts.atomic_conflicts),
            "branches": whole(counts.branches), "divergent_branches": whole(counts.divergent_branches),
        }),
    )
}
