//! The launches of `workloads.cl`, each with a test of its result on the host.

pub(super) const SOURCE: &str = include_str!("workloads.cl");
pub(super) const NAMES: [&str; 6] =
    ["stencil", "reduction", "matrix_product", "histogram", "hash_table", "table_cipher"];

const ROUNDS: usize = 10;

pub(super) struct Workload {
    pub(super) input: Vec<u32>,
    /// The words of the output, which starts as zeros.
    pub(super) output: usize,
    pub(super) size: usize,
    pub(super) global: Vec<usize>,
    pub(super) local: &'static [usize],
    /// Given the input, the output and the size.
    pub(super) is_right: fn(&[u32], &[u32], usize) -> bool,
}

/// Seeded, and never 0.
pub(super) fn words(count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(1);
    std::iter::repeat_with(|| random.u32(1..)).take(count).collect()
}

/// `side` squared is about the number of words that are read.
pub(super) fn workload(name: &str, side: usize) -> Workload {
    let count = side * side;
    let input = words(count);
    let square = |side: usize, is_right| Workload {
        // Small whole numbers, whose sums are exact in any order.
        input: input[..side * side].iter().map(|word| ((word % 8) as f32).to_bits()).collect(),
        output: side * side,
        size: side,
        global: vec![side, side],
        local: &[16, 16],
        is_right,
    };
    let line = |output, size, items, is_right| Workload {
        input: input.clone(),
        output,
        size,
        global: vec![items],
        local: &[256],
        is_right,
    };
    match name {
        "stencil" => square(side, stencil),
        "matrix_product" => square(side / 4, matrix_product),
        "reduction" => line(1, count, count / 16, reduction),
        "histogram" => line(256, count, count / 16, histogram),
        "hash_table" => line(count, count, count / 2, hash_table),
        _ => line(count / 4, ROUNDS, count / 16, table_cipher),
    }
}

/// Whether the elements of a square are as `expected`, of a large one every 61st.
fn square_is(output: &[u32], side: usize, expected: impl Fn(usize, usize) -> f32) -> bool {
    let step = if side > 512 { 61 } else { 1 };
    (0..output.len())
        .step_by(step)
        .all(|at| f32::from_bits(output[at]) == expected(at % side, at / side))
}

fn stencil(input: &[u32], output: &[u32], side: usize) -> bool {
    let near = |at: usize| [at.saturating_sub(1), at, (at + 1).min(side - 1)];
    square_is(output, side, |x, y| {
        near(y).into_iter().flat_map(|y| near(x).map(|x| f32::from_bits(input[y * side + x]))).sum()
    })
}

fn matrix_product(input: &[u32], output: &[u32], side: usize) -> bool {
    let at = |x: usize, y: usize| f32::from_bits(input[y * side + x]);
    square_is(output, side, |x, y| (0..side).map(|k| at(k, y) * at(x, k)).sum())
}

fn reduction(input: &[u32], output: &[u32], _: usize) -> bool {
    output == [input.iter().fold(0, |sum: u32, &word| sum.wrapping_add(word))]
}

fn histogram(input: &[u32], output: &[u32], _: usize) -> bool {
    let mut bins = [0; 256];
    input.iter().for_each(|word| bins[(word >> 24) as usize] += 1);
    output == bins
}

fn hash_table(input: &[u32], output: &[u32], slots: usize) -> bool {
    input[..slots / 2].iter().step_by(7).all(|&key| {
        let probes =
            ((key.wrapping_mul(0x9E37_79B1) >> 4) as usize..).map(|slot| output[slot % slots]);
        probes.take(slots).take_while(|&found| found != 0).any(|found| found == key)
    })
}

fn table_cipher(input: &[u32], output: &[u32], rounds: usize) -> bool {
    let round = |state: [u32; 4], keys: &[u32; 4]| {
        std::array::from_fn(|column| {
            let part = |row: usize| {
                input[usize::from(state[(column + row) % 4].to_le_bytes()[row])]
                    .rotate_left(8 * row as u32)
            };
            keys[column] ^ part(0) ^ part(1) ^ part(2) ^ part(3)
        })
    };
    let blocks = input.as_chunks::<4>().0;
    blocks
        .iter()
        .zip(output.as_chunks().0)
        .step_by(7)
        .all(|(&block, found)| blocks[..rounds].iter().fold(block, round) == *found)
}
