//! The guarantee, on generated kernels, with the host's C compiler and threads as the oracle.
//!
//! Each kernel hashes the path that a work-item takes. Masked, it must give the hashes that it gives
//! when barriers do nothing, and `threads.h` ends it if two work-items arrive at different barriers.

use std::fmt::Write;
use std::process::Command;

use clinic_lanes::{ActiveMask, RUNTIME};
use clinic_rewrite::PRELUDE;
use fastrand::Rng;

use crate::masked;

const KERNELS: u64 = 120;

struct Generator {
    random: Rng,
    labels: u32,
    /// The function that may be called. `None` in that function.
    helper: Option<String>,
}

#[derive(Clone, Copy, Default)]
struct Scope {
    depth: u32,
    can_break: bool,
    can_continue: bool,
    label: Option<u32>,
}

impl Generator {
    /// A helper and a kernel, whose names end in `@` and the seed.
    fn program(seed: u64) -> String {
        let mut generator = Self { random: Rng::with_seed(seed), labels: 0, helper: None };
        let helper = generator.block(Scope { depth: 1, ..Scope::default() });
        generator.helper = Some(format!("f@{seed}"));
        let kernel = generator.block(Scope::default());
        format!(
            "uint f@{seed}(__global uint *path, uint n) {{ {helper} return n; }}
             kernel void k@{seed}(__global uint *path, uint n) {{ {kernel} }}\n"
        )
    }

    fn block(&mut self, scope: Scope) -> String {
        let inner = Scope { depth: scope.depth + 1, ..scope };
        let statements: String = (0..self.random.u8(1..4)).map(|_| self.statement(inner)).collect();
        format!("{{ {statements} }}")
    }

    /// The helper has a path of its own, since C does not order the operands around a call.
    fn value(&mut self) -> String {
        let constant = self.random.u8(1..);
        match &self.helper {
            Some(helper) if self.random.u8(..4) == 0 => {
                format!("{helper}(path + 1, n + {constant})")
            }
            _ => format!("(*path + n * {constant}) / 3"),
        }
    }

    fn statement(&mut self, scope: Scope) -> String {
        let looping = Scope { can_break: true, can_continue: true, ..scope };
        let (value, i) = (self.value(), format!("i{}", scope.depth));
        match self.random.u8(..if scope.depth > 3 { 8 } else { 16 }) {
            0 | 1 => "barrier(CLK_LOCAL_MEM_FENCE);".to_owned(),
            2 if scope.can_break => format!("if ({value} & 1) break;"),
            3 if scope.can_continue => format!("if ({value} & 1) continue;"),
            4 if self.helper.is_some() => format!("if ({value} % 4 == 0) return;"),
            4 => format!("if (n % 4 == 0) return {value};"),
            5 if let Some(label) = scope.label => format!("if ({value} & 1) goto l{label};"),
            6 => format!("{{ uint t = {value}; barrier(CLK_LOCAL_MEM_FENCE); n += t; }}"),
            8 => format!("if ({value} & 1) {}", self.block(scope)),
            9 => format!("if ({value} & 1) {} else {}", self.block(scope), self.block(scope)),
            10 => format!("for (uint {i} = {value} % 3; {i} > 0; {i}--) {}", self.block(looping)),
            11 => {
                format!("{{ uint {i} = 0; while ({i}++ < {value} % 3) {} }}", self.block(looping))
            }
            12 => format!("{{ uint {i} = 0; do {} while (++{i} < n % 3); }}", self.block(looping)),
            13 => format!(
                "for (uint {i} = 0;; {i}++) {{ if ({i} >= n % 3) break; {} }}",
                self.block(looping)
            ),
            14 => {
                let [first, second, third] =
                    [(); 3].map(|()| self.block(Scope { can_break: true, ..scope }));
                let last = if self.random.bool() { "default" } else { "case 2" };
                format!(
                    "switch (n % 4) {{ case 0: {first} {last}: {second} break; case 1: {third} }}"
                )
            }
            15 => {
                self.labels += 1;
                let label = self.labels;
                format!("{} l{label}: n++;", self.block(Scope { label: Some(label), ..scope }))
            }
            _ => format!("*path = *path * 31 + {value};"),
        }
    }
}

#[test]
fn work_items_keep_their_paths_and_share_their_barriers() {
    let source: String = (0..KERNELS).map(Generator::program).collect();
    let (converged, obstacles) = masked(&source.replace('@', "_masked"));
    assert_eq!(obstacles, [""; 0]);

    let mut text = [include_str!("threads.h"), PRELUDE, RUNTIME].concat();
    _ = writeln!(text, "static _Thread_local {} mask;", ActiveMask::TYPE);
    _ = writeln!(text, "{}{converged}", source.replace('@', "_plain"));
    text += "static void work_item(void) { static uint counters[2];
        is_masked = true; __clinic_begin_mask(&mask, counters);";
    for seed in 0..KERNELS {
        _ = writeln!(
            text,
            r#"{{ uint plain[2] = {{own}}, masked[2] = {{own}};
                is_masked = false; k_plain{seed}(plain, own);
                is_masked = true; k_masked{seed}(masked, own); barrier(0);
                printf("{seed} %d\n", plain[0] == masked[0] && plain[1] == masked[1]); }}"#
        );
    }
    text += "}";

    let folder = tempfile::tempdir().unwrap();
    let (file, program) = (folder.path().join("group.c"), folder.path().join("group"));
    std::fs::write(&file, text).unwrap();
    run(Command::new("cc").args(["-w", "-pthread", "-o"]).args([&program, &file]));
    let verdicts = run(&mut Command::new(program));
    let wrong: Vec<_> = verdicts.lines().filter_map(|line| line.strip_suffix(" 0")).collect();
    assert_eq!(wrong, [""; 0], "these seeds give other paths");
    assert_eq!(verdicts.lines().count() as u64, 4 * KERNELS);
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
