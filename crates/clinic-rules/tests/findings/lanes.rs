//! What a program assumes of its vendor's hardware: lock-step, and the size of a sub-group.

use clinic_report::Safety;
use clinic_sema::target::{self, Target};

use crate::{fix_with, repair_with, reports};

fn target(name: &str) -> Target {
    target::known().iter().find(|target| target.name.as_deref() == Some(name)).unwrap().clone()
}

/// Each paragraph's opening comment, and the paragraph after the macros that all share.
fn programs(file: &str) -> impl Iterator<Item = (&str, String)> {
    let (macros, rest) = file.split_once("\n\n").unwrap();
    rest.split("\n\n").map(move |it| (&it.lines().next().unwrap()[3..], format!("{macros}\n{it}")))
}

#[test]
fn a_program_for_amd_is_ordered_wherever_it_may_count_on_lock_step() {
    let wrong = programs(include_str!("lanes/lock_step.cl")).filter_map(|(title, text)| {
        let device = if title.starts_with("fences") { "mesa" } else { "pocl" };
        let repaired = repair_with(&[], &text, "", target(device));
        let found = match repaired.filter(|it| it.errors.is_empty()).map(|it| it.announcements) {
            Some(notes) if notes.iter().any(|it| it.message.contains("`barrier`")) => "fences",
            Some(notes) if notes.iter().any(|it| it.code == "lock-step") => "lock-step",
            Some(_) => "sound",
            None if reports(&text, "").iter().any(|it| it.code == "lock-step") => "refused",
            None => "broken",
        };
        (!title.replace("doubted", "lock-step").starts_with(found))
            .then(|| format!("{title}: {found}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn any_other_program_is_ordered_where_an_exchange_is_shown_that_the_device_does_not_order() {
    let wrong = programs(include_str!("lanes/exchanges.cl")).filter_map(|(title, text)| {
        let repaired = |name| repair_with(&[], &text, "", target(name));
        let is_ordered = |name| repaired(name).is_some_and(|it| it.errors.is_empty());
        let warns = reports(&text, "").iter().any(|it| it.code == "lock-step");
        let found = match (warns, ["pocl", "nvidia", "amd"].map(is_ordered)) {
            (true, [true, true, false]) => "wavefront".to_owned(),
            (true, [true, false, false]) => "warp".to_owned(),
            (true, [false, false, false]) if repaired("pocl").is_some_and(|it| it.is_refusal) => {
                "refused".to_owned()
            }
            (false, [false, false, false]) => "none".to_owned(),
            other => format!("{other:?}"),
        };
        (!title.starts_with(&found)).then(|| format!("{title}: {found}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_warning_names_both_accesses_and_both_work_items() {
    let text = "kernel void k(global uint *out) {\nlocal uint s[64];\nuint t = get_local_id(0);\n\
                s[t] = t;\nout[t] = s[t ^ 32];\n}";
    let [report] = &reports(text, "")[..] else { panic!() };
    let places = report.place.iter().chain(&report.related).map(|it| (it.line, &*it.label));
    let expected = [(5, "then work-item 32 reads it"), (4, "first work-item 0 writes it")];
    assert_eq!((report.is_error(), Vec::from_iter(places)), (false, expected.to_vec()));
    let notes = repair_with(&[], text, "", target("pocl")).unwrap().announcements;
    let reason =
        "in `k`, since only lock-step orders work-item 0 at line 4 and work-item 32 at line 5";
    assert!(notes[0].message.ends_with(reason), "{notes:?}");
}

#[test]
fn fix_writes_barriers_where_the_text_allows() {
    let text = "\
kernel void k(global uint *out) {
    local uint s[64];
    uint t = get_local_id(0);
    s[t] = t;
    s[t] += s[t ^ 1];
    for (uint d = 32; d > 0; d /= 2) {
        if (t < d)
            s[t] += s[t + d];
    }
    for (uint d = 1; d < 64; d *= 2)
        if (t >= d) s[t] += s[t - d];
    out[t] = s[t];
}
";
    insta::assert_snapshot!(fix_with(&[], text, "").concat());
}

#[test]
fn shuffles_that_would_meet_across_a_branch_are_refused() {
    let is_refused = |condition: &str| {
        let shuffle = r#"asm("shfl.sync.bfly.b32 %0, %1, 1, 31, -1;" : "=r"(other) : "r"(t));"#;
        let text = format!(
            "kernel void k(global uint *out, uint n) {{ uint t = get_local_id(0), other; \
             if ({condition}) {shuffle} else {shuffle} out[t] = other; }}"
        );
        reports(&text, "").iter().any(|it| it.message.contains("in the other branch"))
    };
    assert_eq!(["t & 1", "n & 1"].map(is_refused), [true, false]);
}

#[test]
fn warps_wait_alone_where_they_suffice() {
    let source = |steps: &str| {
        let text = format!(
            "kernel void k(global uint *out) {{ local uint s[64]; uint t = get_local_id(0); \
             s[t] = amd_bfe(t, 0u, 8u); {steps} }}"
        );
        let repaired = repair_with(&[], &text, "", target("nvidia")).unwrap();
        let source = String::from_utf8(repaired.source()).unwrap();
        let kernel = source.rsplit_once("kernel void").unwrap().1.to_owned();
        ["wait_for_group", "wait_for_warp", "waits_for"].map(|it| kernel.matches(it).count())
    };
    assert_eq!(source("out[t] = s[t ^ 16];"), [0, 1, 0]);
    assert_eq!(source("out[t] = s[t ^ 32];"), [1, 0, 0]);
    let tail = "if (t < 32) { s[t] += s[t + 32]; s[t] += s[t + 16]; out[t] = s[0]; }";
    assert_eq!(source(tail)[..2], [1, 3]);
}

#[test]
fn an_exchange_under_other_options_makes_the_repair_unsafe() {
    let safety = |rest: &str| {
        let start =
            "kernel void k(global uint *out) { uint t = amd_bfe((uint)get_local_id(0), 0u, 8u);";
        let found = reports(&format!("{start}\n{rest}\n}}"), "-D FLIP=0");
        found.iter().find(|it| it.code == "amd-media-ops").unwrap().fix.unwrap()
    };
    assert_eq!(safety("out[t] = t + FLIP;"), Safety::Safe);
    assert_eq!(safety("local uint s[64]; s[t] = t; out[t] = s[t];"), Safety::Safe);
    for rest in [
        "local uint s[64]; s[t] = t; out[t] = s[t ^ FLIP];",
        "out[t] = t; out[64 + t] = out[t ^ FLIP];",
        "local uint s[64]; s[t] = t;\n#ifdef SWAP\nt ^= 1;\n#endif\nout[t] = s[t];",
        "#ifdef SWAP\nlocal uint s[64]; s[t] = t; t = s[t ^ 1];\n#endif\nout[t] = t;",
    ] {
        assert_eq!(safety(rest), Safety::Unsafe, "{rest}");
    }
}

#[test]
fn sub_groups_have_the_size_that_the_program_needs() {
    let wrong = programs(include_str!("lanes/sizes.cl")).filter_map(|(title, text)| {
        let found = ["pocl", "nvidia"].map(target).map(|target| {
            let repaired = repair_with(&[], &text, "", target.clone());
            let sub_groups =
                repaired.filter(|it| it.errors.is_empty()).and_then(|it| it.sub_groups());
            sub_groups.map_or("- ".to_owned(), |it| format!("{} ", it.size_in(80, &target)))
        });
        (!title.starts_with(&found.concat())).then(|| format!("{title}: {}", found.concat()))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_fixed_program_has_nothing_left_to_report() {
    let files = [
        include_str!("lanes/lock_step.cl"),
        include_str!("lanes/exchanges.cl"),
        include_str!("lanes/sizes.cl"),
    ];
    let wrong = files.into_iter().flat_map(programs).filter_map(|(title, text)| {
        let is_left = title.ends_with("(run only)")
            || ["-", "refused", "none"].iter().any(|it| title.starts_with(it));
        let fixed = fix_with(&[], &text, "");
        let left =
            fixed.iter().flat_map(|text| reports(text, "")).find(|it| it.code != "strided-access");
        (fixed.is_empty() != is_left || left.is_some()).then(|| format!("{title}: {left:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn calls_under_other_options_make_the_repair_unsafe() {
    let text = "kernel void k(global uint *out) {\n*out = sub_group_reduce_add(1u);\n";
    let safety = |rest: &str| reports(&format!("{text}{rest}}}"), "")[0].fix;
    assert_eq!(safety(""), Some(Safety::Safe));
    assert_eq!(safety("#ifdef MORE\nif (*out) sub_group_any(1);\n#endif\n"), Some(Safety::Unsafe));
}

#[test]
fn a_vast_call_tree_is_ordered_without_being_followed() {
    let mut text = "void f0(local uint *s) { s[get_local_id(0)] = 0; }\n".to_owned();
    text.extend((0..40).map(|level| {
        format!("void f{}(local uint *s) {{ f{level}(s); f{level}(s); }}\n", level + 1)
    }));
    text += "kernel void k(local uint *s) { f40(s); amd_bfm(s[1], 1u); }";
    let notes = repair_with(&[], &text, "", target("pocl")).unwrap().announcements;
    assert!(notes.iter().any(|note| note.code == "lock-step"), "{notes:?}");
}
