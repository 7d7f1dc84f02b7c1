//! Seeded statements that access memory under guards and in loops. All of them end.

use fastrand::Rng;

/// What the statements may name. The kernel's body follows, and then a brace.
pub(crate) const HEAD: &str = "typedef struct { short tag; int few[3], last; } Item;
kernel void k(global int *p, global const int *in, int which, int n, uint u) {
    local int shared[12];
    int own[5] = {0}, x = get_global_id(0), l = get_local_id(0), d = in[l], i = 0;
    uint w = in[x & 7];
    Item item = {0};";

/// `X` is a number, `V` a variable, `K` a constant, `C` a condition, `T` a test and `S` a statement.
/// Deep down only the first of a list is taken.
#[rustfmt::skip]
const NUMBERS: [&str; 24] = [
    "V", "V", "V", "V", "V", "V", "(X + X)", "(X - X)", "(X * V)", "(X & K)", "(X % (K + 1))",
    "(X / (K + 1))", "(X >> K)", "(X << (K & 3))", "(X ^ V)", "(X | K)", "(uchar)X", "(char)X",
    "(uint)X", "(long)X", "min((int)X, (int)X)", "max((int)X, 0)", "clamp((int)X, 0, K)", "(C ? X : X)",
];
const VARIABLES: [&str; 12] =
    ["x", "x", "l", "i", "i", "d", "w", "n", "u", "K", "K", "get_group_id(0)"];
const CONDITIONS: [&str; 7] = ["V T V", "V T X", "X T V", "(C && C)", "(C || C)", "!(C)", "V"];
const TESTS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];
const STATEMENTS: [&str; 20] = [
    "p[X] = 1;",
    "p[X]++;",
    "p[X] = shared[X];",
    "p[X] = own[X];",
    "p[X] = item.few[X];",
    "((global Item *)p)[X].few[X] = 1;",
    "vstore3(0, X, p + X);",
    "*(global int2 *)(p + X) = 0;",
    "*(global short *)((global char *)p + X) = 0;",
    "{ global int *q = p + X; if (C) q += X; q[X] = 1; }",
    "if (C) S",
    "if (C) S",
    "if (C) { S } else { S }",
    "{ if (C) return; S }",
    "{ i = X; S }",
    "{ if (C) d = X; S }",
    "for (int i = (uchar)X, t = 0; t < 40 && i < X; i += K + 1, t++) S",
    "for (int i = K, t = 0; i >= 0 && t < 40; i--, t++) { if (C) continue; S }",
    "{ for (int t = 0; t < 30; t++) { if (C) break; i += K; } S }",
    "switch (X) { case 1: i = X; case 2: { S } break; default: i = K; } p[i] = 1;",
];

pub(crate) fn statement(random: &mut Rng) -> String {
    expand("{ S }", 0, random)
}

/// Replaces each capital that stands alone.
fn expand(form: &str, depth: u32, random: &mut Rng) -> String {
    let mut text = String::new();
    for (at, letter) in form.char_indices() {
        let is_alone = !form[at + 1..].starts_with(char::is_alphabetic);
        let choices: &[&str] = match letter {
            'X' => &NUMBERS,
            'V' => &VARIABLES,
            'C' => &CONDITIONS,
            'T' => &TESTS,
            'S' => &STATEMENTS,
            'K' => &["0", "1", "2", "3", "4", "7", "11", "16"],
            _ => &[],
        };
        let is_deep = depth > 3 && "XCS".contains(letter);
        match choices {
            [first, ..] if is_alone => {
                let form = if is_deep { first } else { choices[random.usize(..choices.len())] };
                let inner = expand(form, depth + 1, random);
                text += &if letter == 'S' { format!("{{ {inner} }}") } else { inner };
            }
            _ => text.push(letter),
        }
    }
    text
}
