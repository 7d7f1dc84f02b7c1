//! The launches of `patterns.cl`, each with a test of its result on the host.

use super::workloads::{Workload, words};

pub(super) const SOURCE: &str = include_str!("patterns.cl");
pub(super) const NAMES: [&str; 10] = [
    "copy",
    "wide_copy",
    "shifted",
    "every_third",
    "gather",
    "chase",
    "transpose",
    "tiled_transpose",
    "padded_transpose",
    "shuffled_pairs",
];

fn is(output: &[u32], expected: impl Fn(usize) -> u32) -> bool {
    output.iter().enumerate().all(|(index, &word)| word == expected(index))
}

pub(super) fn workload(name: &str, side: usize) -> Workload {
    let count = side * side;
    let line = |words_each: usize, is_right| Workload {
        input: words(count),
        output: count,
        size: count,
        global: vec![count / words_each],
        local: &[256],
        is_right,
    };
    match name {
        "copy" => line(1, |input, output, _| input == output),
        "wide_copy" => line(4, |input, output, _| input == output),
        "shifted" => line(1, |input, output, count| is(output, |at| input[(at + 3) % count])),
        "every_third" => line(1, |input, output, count| is(output, |at| input[3 * at % count])),
        "gather" => {
            line(1, |input, output, count| is(output, |at| input[input[at] as usize % count]))
        }
        "chase" => line(1, |input, output, count| {
            let step = |at: usize, word: u32, left: u32| {
                input[if word % 2 == 1 { word as usize } else { at + left as usize } % count]
            };
            is(output, |at| {
                (1..=input[at] >> 29).rev().fold(input[at], |word, left| step(at, word, left))
            })
        }),
        "shuffled_pairs" => line(2, |input, output, _| {
            is(output, |at| input[at / 512 * 512 + at / 2 % 64 * 8 + at / 128 % 4 * 2 + at % 2])
        }),
        _ => Workload {
            size: side,
            global: vec![side, side],
            local: &[16, 16],
            ..line(1, |input, output, side| is(output, |at| input[at % side * side + at / side]))
        },
    }
}
