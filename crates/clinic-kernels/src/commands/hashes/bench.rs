//! The benchmarks of both hashes, each beside the floor that the device's memory sets.

use std::io::Write;
use std::time::Instant;

use anyhow::ensure;
use clinic_kernels::cryptonight::{Hasher, SCRATCHPAD_BYTES, STEPS};
use clinic_kernels::equihash::{Solver, nonces, verify};
use clinic_kernels::measure::{DeviceCopy, median_time};
use clinic_kernels::runtime::{Argument, Context, Error, Kind, Queue};

use crate::commands::bench::WrongResult;

/// The examples of CryptoNote standard 008.
const KNOWN_DIGESTS: [(&str, &str); 2] = [
    ("", "eb14e8a833fac6fe9a43b57b336789c46ffe93f2868452240720607b14387e11"),
    ("This is a test", "a084f01d1437a09c6985401b60d43554ae105802c5f5d8a9b3253649c0be6605"),
];

pub(crate) fn cryptonight(
    queue: &Queue,
    _: &DeviceCopy,
    out: &mut dyn Write,
) -> anyhow::Result<()> {
    let mut hasher = Hasher::new(queue.context())?;
    // The inputs differ, as in a search, but one in 61 has a known digest.
    let known = |number: usize| (number % 61 < 2).then(|| KNOWN_DIGESTS[number % 61]);
    let input = |number| known(number).map_or(format!("{number:076}"), |(text, _)| text.to_owned());
    // A driver may compile a kernel at its first launch.
    hasher.hash([""])?;
    let (batch, start) = (hasher.batch(), Instant::now());
    let hashes = 2 * batch.iter().sum::<usize>();
    let digests = hasher.hash((0..hashes).map(input))?;
    let time = start.elapsed();
    for (number, digest) in digests.iter().map(hex::encode).enumerate() {
        let is_right = known(number).is_none_or(|(_, expected)| digest == expected);
        ensure!(is_right, WrongResult(format!("input {number} has the digest {digest}")));
    }
    let rate = hashes as f64 / time.as_secs_f64();
    writeln!(out, "cryptonight: {hashes} hashes in {time:.3?}, {rate:.0} a second")?;

    drop(hasher);
    let accesses = random_accesses_a_second(queue.context(), &batch)?;
    let floor = accesses / f64::from(2 * STEPS);
    writeln!(
        out,
        "  floor: {:.2} billion random 16-byte read-modify-writes a second over {} MiB, or {floor:.0} hashes; this takes {:.2} times as long",
        accesses / 1e9,
        (batch.iter().sum::<usize>() * SCRATCHPAD_BYTES) >> 20,
        floor / rate,
    )?;
    Ok(())
}

/// In buffers of these numbers of scratchpads, all at once, with the best number of work-items.
fn random_accesses_a_second(context: &Context, batch: &[usize]) -> Result<f64, Error> {
    const ACCESSES_PER_PAD: u32 = 1 << 14;
    let program = context.build("random_access.cl", include_str!("random_access.cl"), "")?;
    let kernel = program.kernel("random_access")?;
    let group = kernel.group_size().min(16);
    let mut parts = Vec::new();
    for &count in batch {
        let (queue, pads) = (context.queue()?, context.buffer(count * SCRATCHPAD_BYTES / 4)?);
        queue.fill(&pads, 1u32)?;
        parts.push((queue, pads, count as u32));
    }
    let mut best = 0.0;
    for items_per_pad in [1u32, 2, 4] {
        let steps = ACCESSES_PER_PAD / items_per_pad;
        let time = median_time(|| {
            let start = Instant::now();
            for (queue, pads, count) in &parts {
                let [count_given, items, steps] =
                    [count, &items_per_pad, &steps].map(Argument::value);
                let global = ((count * items_per_pad) as usize).next_multiple_of(group);
                let arguments = [Argument::buffer(pads), count_given, items, steps];
                queue.launch(&kernel, &[global], &[group], &arguments)?;
                queue.flush()?;
            }
            parts.iter().try_for_each(|(queue, ..)| queue.finish()).map(|()| start.elapsed())
        })?;
        let accesses = batch.iter().sum::<usize>() as f64 * f64::from(ACCESSES_PER_PAD);
        best = f64::max(best, accesses / time.as_secs_f64());
    }
    Ok(best)
}

/// Each of the 2²¹ slots of each table is written once and read once.
const EQUIHASH_BYTES: usize = 2 * (1 << 21) * (5 * 32 + 3 * 16 + 8);

pub(crate) fn equihash(
    queue: &Queue,
    copy: &DeviceCopy,
    out: &mut dyn Write,
) -> anyhow::Result<()> {
    let mut solver = Solver::new(queue.context())?;
    let count = if queue.context().device().kind == Kind::Gpu { 1000 } else { 4 };
    let mut solve =
        |count| Result::<Vec<_>, _>::from_iter(solver.solve_each(nonces([0; _]).take(count)));
    // This allocates the tables.
    solve(count / 2)?;
    let start = Instant::now();
    let results = solve(count)?;
    let time = start.elapsed();

    let (mut solutions, mut dropped) = (0, 0);
    for (nonce, solved) in results.iter().enumerate() {
        for solution in &solved.solutions {
            verify(&solved.header, solution)
                .map_err(|invalid| WrongResult(format!("nonce {nonce}: {invalid}")))?;
        }
        solutions += solved.solutions.len();
        dropped += solved.dropped;
    }
    ensure!(
        2 * solutions > 3 * count,
        WrongResult(format!("only {solutions} solutions for {count} nonces"))
    );
    let (rate, each) = (solutions as f64 / time.as_secs_f64(), time / count as u32);
    writeln!(
        out,
        "equihash: {solutions} solutions for {count} nonces, {each:.1?} a nonce, {rate:.1} solutions a second; {dropped} entries dropped"
    )?;
    let floor = copy.time.mul_f64(EQUIHASH_BYTES as f64 / (2 * copy.bytes) as f64);
    writeln!(
        out,
        "  floor: {} MiB a nonce at the copy's rate, or {floor:.1?}; this takes {:.2} times as long",
        EQUIHASH_BYTES >> 20,
        each.div_duration_f64(floor),
    )?;
    Ok(())
}
