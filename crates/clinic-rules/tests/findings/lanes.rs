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
fn amds_functions_are_supplied_unless_lock_step_is_needed() {
    let wrong = programs(include_str!("lanes/lock_step.cl")).filter_map(|(title, text)| {
        let repaired = repair_with(&[], &text, "", target("pocl"));
        let found = match repaired.filter(|repaired| repaired.errors.is_empty()) {
            Some(repaired)
                if repaired.announcements.iter().any(|it| it.message.contains("`barrier`")) =>
            {
                "fences"
            }
            Some(_) => "sound",
            None if reports(&text, "").iter().any(|it| it.code == "lock-step") => "lock-step",
            None => "broken",
        };
        (!title.starts_with(found)).then(|| format!("{title}: {found}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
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
    let files = [include_str!("lanes/lock_step.cl"), include_str!("lanes/sizes.cl")];
    for (title, text) in files.into_iter().flat_map(programs) {
        let is_refused = title.starts_with('-') || title.starts_with("lock-step");
        let fixed = fix_with(&[], &text, "");
        assert_eq!(fixed.is_empty(), is_refused, "{title}");
        for report in fixed.iter().flat_map(|text| reports(text, "")) {
            assert_eq!(report.code, "strided-access", "{title}: {report:?}");
        }
    }
}

#[test]
fn calls_under_other_options_make_the_repair_unsafe() {
    let text = "kernel void k(global uint *out) {\n*out = sub_group_reduce_add(1u);\n";
    let safety = |rest: &str| reports(&format!("{text}{rest}}}"), "")[0].fix;
    assert_eq!(safety(""), Some(Safety::Safe));
    assert_eq!(safety("#ifdef MORE\nif (*out) sub_group_any(1);\n#endif\n"), Some(Safety::Unsafe));
}

#[test]
fn a_vast_call_tree_is_given_up() {
    let mut text = "void f0(local uint *s) {}\n".to_owned();
    text.extend((0..40).map(|level| {
        format!("void f{}(local uint *s) {{ f{level}(s); f{level}(s); }}\n", level + 1)
    }));
    text += "kernel void k(local uint *s) { f40(s); amd_bfm(1u, 1u); }";
    assert!(reports(&text, "").iter().any(|report| report.message.contains("too long")));
}
