//! Footprints: what is shown, what is excluded and what stays open.

use std::rc::Rc;
use std::sync::Arc;

use clinic_analysis::ProgramView;
use clinic_analysis::footprint::{Budget, Certainty, Evidence, Grid, Input, Launch, Reach, Slice};
use clinic_sema::types::Scalar;
use clinic_sema::{Target, analyse};
use clinic_syntax::{Options, Overlay, Source, Workspace};

/// Of a kernel of `statements`, after any functions that stand before a `---`.
fn slice(statements: &str) -> Arc<Slice> {
    let (helpers, body) = statements.split_once("---").unwrap_or(("", statements));
    let source = format!(
        "#define GID get_global_id(0)\n{helpers}\n\
         typedef struct {{ char tag; struct {{ short low; }} inner; int2 size; }} Shape;\n\
         kernel void k(int n, uint u, global int *out, const global int *in, float f, Shape s) {{\n\
         int id = get_local_id(0); {body} }}"
    );
    let (mut workspace, main) = (Workspace::new(Overlay::default()), Source::new("k.cl", source));
    let options = Options::parse("-cl-std=CL2.0");
    let unit = analyse(&mut workspace, Rc::new(main), &options, &Target::default());
    Arc::new(Slice::new(&ProgramView::new(&unit, &workspace.symbols)).expect(statements))
}

/// Whether 1,024 work-items in groups of 64 write `out[index]`. `n` is 1,000, `u` is 3, `f` is 0.1,
/// and `s` is `{-1, {-2}, {30, 40}}`.
fn writes(statements: &str, index: i128, certainty: Certainty) -> &'static str {
    let grid =
        Grid { dimensions: 1, offset: [0; 3], global: [1024, 1, 1], local: Some([64, 1, 1]) };
    let [n, u, f] = [(1000, Scalar::Int), (3, Scalar::UInt), (0.1f32.to_bits(), Scalar::Float)]
        .map(|(bits, ty)| Input::Bytes(bits.to_ne_bytes().into(), Some((ty, 1))));
    let size = [0, 30, 40].map(i32::to_ne_bytes).concat();
    let s = Input::Bytes([&[255, 0][..], &(-2i16).to_ne_bytes(), &size].concat(), None);
    let arguments = vec![n, u, Input::Buffer, Input::Buffer, f, s];
    let launch = Launch::new(&slice(statements), "k", grid, arguments).unwrap();
    let evidence = launch.search(certainty, &mut Budget(400_000), |touch, _| match touch.reach {
        _ if !touch.mode.writes || touch.parameter.is_some_and(|it| it != 2) => Evidence::Absent,
        Reach::Bytes { offsets, width } => {
            let hits = offsets.low <= 4 * index && 4 * index < offsets.high + i128::from(width);
            let is_exact = offsets.low == offsets.high;
            if hits { Evidence::Shown(()).provided(is_exact) } else { Evidence::Absent }
        }
        _ => Evidence::Open,
    });
    match evidence {
        Evidence::Shown(_) => "shown",
        Evidence::Absent => "absent",
        Evidence::Open => "open",
    }
}

#[test]
fn a_write_is_shown_at_one_index_and_excluded_at_another() {
    for (statements, written, spared) in [
        ("out[GID] = 1;", 1023, 1024),
        ("if (GID < n) out[GID] = 1;", 999, 1000),
        ("if (GID >= n) return; out[GID] = in[GID] ? 1 : 2;", 999, 1000),
        ("out[2 * GID + 1] = 1;", 701, 700),
        ("if (id == 0) out[get_group_id(0)] = 1;", 15, 16),
        ("for (int i = GID; i < 4 * n; i += get_global_size(0)) out[i] = 1;", 3999, 4000),
        (
            "for (int i = 0; i < 100; i++) { if (i == 7) continue; out[i] = 1; if (GID) break; }",
            8,
            7,
        ),
        ("uint x = in[0]; for (int j = 0; j < 2000000; j++) x = x * x + j; out[GID] = x;", 5, 1024),
        ("int i = 0; do out[i++] = 1; while (i < u);", 2, 3),
        ("global int *p = out + n; *--p = 1;", 999, 1000),
        ("for (global int *p = out; p < out + 9; p += 2) *p = 1;", 8, 7),
        ("vstore3((int3)(1), GID, out + 1);", 3072, 0),
        ("((global int4 *)out)[GID].z = 1;", 6, 5),
        ("typedef struct { int a, b[2]; } S; ((global S *)out)[GID].b[1] = 1;", 5, 4),
        ("atomic_inc(out + u);", 3, 2),
        (
            "void put(global int *p, int i) { if (i & 1) return; p[i] = 1; } --- put(out, GID);",
            6,
            7,
        ),
        ("switch (u) { case 2: out[2] = 1; case 3: out[3] = 1; default: out[4] = 1; }", 4, 2),
        ("switch (u) { case 3: out[3] = 1; break; case 4: out[4] = 1; }", 3, 4),
        ("int2 p = (int2)(GID, 2) * 2; p.y += 1; out[p.x + p.y] = 1;", 5, 6),
        ("out[(uchar)(GID + 200)] = 1;", 0, 256),
        ("out[mad24(id, 4, 1)] = 1;", 253, 252),
        ("out[clamp((int)GID - 5, 0, 10)] = 1;", 10, 11),
        ("u > 5 && (out[0] = 1); u < 5 && (out[1] = 1);", 1, 0),
        ("if (!in) out[0] = 1; else out[1] = 1;", 1, 0),
        ("if (f != 0) out[0] = 1; else out[1] = 1;", 0, 1),
        ("if (!f || f > 0.1f || u < f) out[0] = 1; else out[1] = 1;", 1, 0),
        ("float g = u; if (g == 3.0f && f) out[0] = 1; else out[1] = 1;", 0, 1),
        ("if (GID >= s.size.x) return; out[GID] = 1;", 29, 30),
        ("Shape t = s; out[t.size.y + t.inner.low + t.tag] = 1;", 37, 38),
    ] {
        assert_eq!(
            [written, spared].map(|it| writes(statements, it, Certainty::Sure)),
            ["shown", "absent"],
            "{statements}"
        );
    }
}

#[test]
fn what_rests_on_the_data_stays_open() {
    for statements in [
        "if (in[GID]) out[0] = 1;",
        "if (in[0]) return; out[0] = 1;",
        "out[in[GID]] = 1;",
        "int i = 0; if (in[0]) i = 1; out[i] = 1;",
        "int i = 0; int *p = &i; *p = in[0]; out[i] = 1;",
        "for (int i = 0; i < in[0]; i++) out[i] = 1;",
        "for (int i = 9; i >= 0; i--) { if (in[i]) break; out[i] = 1; }",
        "switch (in[0]) { case 1: break; default: out[0] = 1; }",
        "if (n * 0.5f > 1) out[0] = 1;",
        "global int *both[] = {out, out + 1}; *both[u & 1] = 1;",
        "if (n) goto end; out[0] = 1; end:;",
        "while (atomic_add((global int *)in, 0) == 0); out[0] = 1;",
        "s.size.x = in[0]; out[s.size.x] = 1;",
        "f += in[0]; if (f > 0) out[0] = 1;",
        "int2 p = 0; p.lo = in[0]; out[p.x] = 1;",
    ] {
        assert_eq!(writes(statements, 0, Certainty::Sure), "open", "{statements}");
    }
}

#[test]
fn a_conditional_write_is_shown_only_where_its_address_is_known() {
    for (statements, index, expected) in [
        ("if (in[GID] && GID < n) out[GID] = 1;", 999, "shown"),
        ("if (in[GID] && GID < n) out[GID] = 1;", 1000, "absent"),
        ("if (GID % 2 == 2) out[0] = 1;", 0, "absent"),
        ("for (int i = 0; i < in[0]; i++) out[i] = 1;", 3, "shown"),
        ("if (in[0]) out[in[GID]] = 1;", 0, "open"),
        ("out[((global const uchar *)in)[GID]] = 1;", 256, "absent"),
        ("if (n) goto end; out[0] = 1; end:;", 0, "open"),
    ] {
        assert_eq!(writes(statements, index, Certainty::Conditional), expected, "{statements}");
    }
}
