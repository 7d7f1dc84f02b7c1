use clinic_sema::Id;
use clinic_sema::tree::Expr;

use super::{check, text};
use crate::ProgramView;

/// All that is known to be wrong with `expr`.
fn faults(program: &ProgramView, expr: Id<Expr>) -> String {
    let flow = program.flow();
    let unset = flow.unset_reads.iter().filter(|it| it.read == expr).map(|it| match it.unless {
        Some(condition) => format!("unset by {}", text(program, condition)),
        None => "unset".to_owned(),
    });
    let outside = flow.out_of_range.iter().filter(|it| it.access == expr);
    let misaligned = flow.misalignments.iter().filter(|it| it.cast == expr);
    let all = (unset.chain(outside.map(|it| format!("{} of {}", it.index, it.length))))
        .chain(misaligned.map(|it| format!("{} mod {}", it.offset, it.modulus)));
    all.reduce(|this, that| format!("{this}; {that}")).unwrap_or("fine".to_owned())
}

#[test]
fn only_what_is_sure_is_a_fault() {
    check(
        faults,
        &[
            ("int x; *out = $(x);", "unset"),
            ("int x; if (n > 2) x = 1; *out = $(x);", "unset by n>2"),
            ("int x; if (n > 2) x = 1; if (n > 3) *out = $(x);", "fine"),
            ("int t[4]; for (int i = 0; i <= 4; i++) $(t[i]) = 0;", "4 of 4"),
            ("int t[4]; for (int i = 0; i <= 4; i++) if (i < n) $(t[i]) = 0;", "fine"),
            ("void f(int *p) { $(p[5]) = 0; } --- int t[4]; f(t);", "5 of 4"),
            ("int t[6] = {}; $(vload4(1, t));", "6 of 6"),
            ("float t[2]; $(fract(1.0f, t + 2));", "2 of 2"),
            ("*$((global int4 *)(out + 4 * n + 1)) = 0;", "4 mod 16"),
            ("*$((global int4 *)(out + n)) = 0;", "fine"),
        ],
    );
}

#[test]
fn strides_are_in_bytes_for_two_dimensions() {
    let strides = |program: &ProgramView, expr| {
        let mut accesses = program.flow().global_accesses.iter();
        format!("{:?}", accesses.find(|it| it.access == expr).unwrap().strides)
    };
    check(
        strides,
        &[
            ("$(out[get_global_id(1) * n + get_global_id(0)]) = 0;", "[Exactly(4), Row]"),
            ("$(vload4(id, in));", "[Exactly(16), Exactly(0)]"),
            ("$(out[in[id]]) = 0;", "[Unknown, Exactly(0)]"),
        ],
    );
}
