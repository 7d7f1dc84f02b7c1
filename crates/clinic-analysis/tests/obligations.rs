//! Proofs that a launch is safe: the least memory that each needs, and what can never be proved.

use std::rc::Rc;

use clinic_analysis::ProgramView;
use clinic_analysis::footprint::{Budget, Grid, Input, Obligations};
use clinic_sema::types::Scalar;
use clinic_sema::{Target, analyse};
use clinic_syntax::{Options, Overlay, Source, Workspace};

/// Of a kernel of `statements`, after any declarations that stand before a `---`.
fn obligations(statements: &str) -> Obligations {
    let (helpers, body) = statements.split_once("---").unwrap_or(("", statements));
    let source = format!(
        "typedef struct {{ int first[4], second; }} Pair;\n{helpers}\n\
         kernel void k(global int *p, global int *in, local int *shared, int n, write_only image2d_t image) {{\n\
         int x = get_global_id(0), y = get_global_id(1), own = get_local_id(0); {body} }}"
    );
    let (mut workspace, main) = (Workspace::new(Overlay::default()), Source::new("k.cl", source));
    let options = Options::parse("-cl-std=CL2.0");
    let unit = analyse(&mut workspace, Rc::new(main), &options, &Target::default());
    Obligations::new(&ProgramView::new(&unit, &workspace.symbols)).expect(statements)
}

/// For 1,024 by 512 work-items in groups of 64. `in` and `shared` have 64 elements, `n` is 1,000, and
/// the image has 1,000 by 512 pixels.
fn hold(obligations: &Obligations, elements: u64, alignment: u32) -> bool {
    let memory = |elements, alignment| Input::Memory { size: 4 * elements, offset: 0, alignment };
    let n = Input::Bytes(1000i32.to_ne_bytes().into(), Some((Scalar::Int, 1)));
    let image = Input::Image([1000, 512, 1]);
    let arguments = [memory(elements, alignment), memory(64, 128), memory(64, 4), n, image];
    let grid = Grid::new(2, &[], &[1024, 512], Some(&[64, 1]));
    obligations.hold("k", grid, &arguments, &mut Budget(200_000))
}

#[test]
fn a_proof_needs_just_the_memory_that_is_used() {
    for (statements, elements) in [
        ("p[x] = 1;", 1024),
        ("if (x < n) p[y * n + x] = 1;", 512_000),
        ("if (x >= n || y >= 10) return; p[y * n + x] = 1;", 10_000),
        ("if (!(x > 0 && n > x)) return; p[x - 1] = p[x + 1];", 1001),
        ("if (get_global_id(1) < 7) p[get_global_id(1)] = 1;", 7),
        ("if (x != 0) p[x - 1] = 1;", 1023),
        ("p[x < n ? x : 0] = 1;", 1000),
        ("p[clamp(x - 1, 0, n - 1)] = 1;", 1000),
        ("p[(uint)in[0] % n] = p[in[1] & 15];", 1000),
        ("int i = in[0]; if (i >= 0 && i <= n) p[i]++;", 1001),
        ("for (int i = x; i < n * n; i += get_global_size(0)) p[i] = 1;", 1_000_000),
        ("for (int i = n; i >= 0; i--) p[i] = 1;", 1001),
        ("for (uint i = 0; i < n; i += 8) for (int j = 0; j < 8; j++) p[i + j] = 1;", 1000),
        ("for (int s = 32; s > 0; s /= 2) if (own < s) shared[own] += shared[own + s]; *p = 1;", 1),
        ("local int t[2][32]; t[0][own] = 1; int a[3]; a[own % 3] = *p;", 1),
        ("vstore3(vload3(0, in), 1, p); atomic_inc(p + 2);", 6),
        ("((global int4 *)p)[1].x = 1;", 8),
        ("global int *q = ((global Pair *)p)[1].first; q[own & 3] = 1;", 9),
        ("void put(global int *q, int i) { q[i] = 1; } --- put(p + 2, own);", 66),
        ("if (x < n) write_imagei(image, (int2)(x, y), *p);", 1),
    ] {
        let obligations = obligations(statements);
        let verdicts = [elements - 1, elements].map(|it| hold(&obligations, it, 16));
        assert_eq!(verdicts, [false, true], "{statements}");
    }
}

#[test]
fn what_may_go_wrong_is_not_proved() {
    for statements in [
        "p[x - 1] = 1;",
        "p[in[0]] = 1;",
        "bool is_in = x >= 0; int2 v = is_in; p[v.x] = 1;",
        "float tenth = 0.1f; if (tenth != 0.1) p[-1] = 1;",
        "int i = in[0]; if (i < n) p[i] = 1;",
        "int i = in[0]; if ((uchar)i < 9) p[i] = 1;",
        "int i = in[0] & 0xFFFFFFF; if (i < (i = in[1] & 0xFFFFFFF, 9)) p[i] = 1;",
        "int i = 0, *q = &i; *q = -1; p[i] = 1;",
        "p[(n << 21) * 4 - (n << 23)] = 1;",
        "p[64u / (uint)own] = 1;",
        "p[(uint)in[0] % own] = 1;",
        "shared[clamp(in[0], 64, 63)] = 1;",
        "for (int i = 0; i < 2; i++) { int j; if (i) p[j] = 1; j = 0; }",
        "for (int i = 0; in[0]; i++) p[i] = 1;",
        "for (int i = 0; i <= 64; i++) shared[i] = 1;",
        "int a[4]; a[own] = 1;",
        "constant int table[2] = {1, 2}; --- *p = table[own & 2];",
        "*p = \"ab\"[3];",
        "((global Pair *)p)->first[4] = 1;",
        "Pair two; int *q = two.first; q[4] = 1;",
        "global Pair *s = (global Pair *)p; if (s[0].first != s[1].first) p[-1] = 1;",
        "int4 v = 0; v[own] = 1;",
        "*p = ((global int4 *)p)[0][own];",
        "*(global int2 *)(p + 1) = 0;",
        "*(global int *)((global char *)p + own) = 0;",
        "*(local int2 *)shared = 0;",
        "*(global int *)(ulong)p = 1;",
        "float a[1]; sincos(1.0f, a + 1);",
        "async_work_group_copy(shared, p, 65, 0);",
        "write_imagei(image, (int2)(x, y), 1);",
        "*p = get_local_size(p[-1]);",
        "again: if (in[0]) goto again;",
        "__asm__(\"\");",
    ] {
        assert!(!hold(&obligations(statements), 1 << 20, 16), "{statements}");
    }
}

#[test]
fn an_argument_must_be_aligned_even_if_it_is_not_used() {
    assert_eq!([2, 4].map(|alignment| hold(&obligations(""), 1, alignment)), [false, true]);
}
