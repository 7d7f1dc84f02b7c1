//! Macro expansion, token for token against Clang's.

use std::io::Write;
use std::process::{Command, Stdio};
use std::rc::Rc;

use clinic_rules::{Submission, examine};
use clinic_sema::Target;
use clinic_syntax::{Disk, Options, Source, Workspace, preprocess, token_texts};

fn expanded(text: &str) -> Option<Vec<String>> {
    let mut workspace = Workspace::new(Disk);
    let [main, predefined] = [text, ""].map(|text| Rc::new(Source::new("<stdin>", text)));
    let habits =
        clinic_syntax::Habits { operators: &[].into(), searches_working_folder_first: false };
    let output = preprocess(&mut workspace, main, predefined, habits, &Options::default());
    let spellings = output.tokens[..output.tokens.len() - 1]
        .iter()
        .map(|token| token.spelling(&workspace.symbols).to_owned());
    output.diagnostics.iter().all(|diagnostic| !diagnostic.is_error()).then(|| spellings.collect())
}

fn expanded_by_clang(text: &str) -> Option<Vec<String>> {
    let mut clang = Command::new("clang-15");
    clang
        .args(["-x", "cl", "-cl-no-stdinc", "-E", "-P", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut clang = clang.spawn().expect("clang-15 is installed");
    clang.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = clang.wait_with_output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    output.status.success().then(|| token_texts(&text).map(str::to_owned).collect())
}

#[test]
fn hard_cases() {
    for text in [
        "#define A A B\n#define B A C\n A B",
        "#define f(x) x * g\n#define g(x) f(x)\n f(2)(9)",
        "#define id(x) x\n#define self self + 1\n id(id(self)) id(id)(1) id\n(\n2\n)",
        "#define open f(\n#define f(x) [x]\n open 1) f open 2))",
        "#define s(x) #x\n#define t(x) s(x)\n#define N 1  +\t2\n s( a  \"b\\n\" '\"' ) t(N) s() t(-N) s(a/**/b)",
        "#define c(a, b, d) a ## b ## d\n c(1,2,3) c(,2,3) c(1,,3) c(1,2,) c(,,) c(a b, c d, e f) c(<,<,=) c(1,.,e)",
        "#define c(a, b) a ## b\n#define X 1\n#define XX 2\n c(X, X) c(X,)",
        "#define v(a, ...) f(a, ## __VA_ARGS__) #__VA_ARGS__\n v(1) v(1, 2, 3) v((1, 2), 3)",
        "#define v(a, ...) f(a, ## __VA_ARGS__)\n v(1,)",
        "#define v(rest...) [rest]\n#define o(a, ...) a __VA_OPT__(, (__VA_ARGS__))\n v() v(1, 2) o(1) o(1, 2)",
        "#define f(x) x\n f(1\n#ifdef f\n2\n#else\n3\n#endif\n4)",
        "#define L __LINE__\n L\n#line 40\n L __COUNTER__ __COUNTER__",
        "#define A 1\n#pragma push_macro(\"A\")\n#undef A\n A\n#pragma pop_macro(\"A\")\n A",
        "#define HAS defined(HAS)\n#if HAS\n yes\n#endif\n a // comment \\\n continued\n b /\\\n* split *\\\n/ c",
        "\"/*\" '\"' /* \" */\n#define A 1 /* two\nlines */ + 2\n A \"a\\\nb\" a # b",
    ] {
        assert_eq!(expanded(text), Some(expanded_by_clang(text).unwrap()), "{text}");
    }
}

#[test]
fn seeded_random_macros() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut valid = 0;
    for _ in 0..150 {
        let mut words = |choices: &str, most| {
            (0..random.usize(1..most))
                .map(|_| random.choice(choices.split(' ').collect::<Vec<_>>()).unwrap())
                .collect::<Vec<_>>()
                .join(" ")
        };
        let body = "x y x y A F G F(x) G(y,x) G(A,F) (x) 1 x##y #x";
        let text = format!(
            "#define A {}\n#define F(x) {}\n#define G(x, y) {}\n{}",
            words("A F G F(1) 2", 4),
            words(body, 5),
            words(body, 5),
            words("A F G F(A) G(A,) G(F,A) (A) F(F(3)) F(F)", 6)
        );
        valid += usize::from(expanded(&text).is_some());
        assert_eq!(expanded(&text), expanded_by_clang(&text), "{text}");
    }
    assert!(valid > 30, "only {valid} programs are valid");
}

#[test]
fn a_source_means_the_same_in_every_workspace() {
    let source = Rc::new(Source::new("main.cl", "kernel void k(global int *a) { *a = b; }"));
    for options in ["-D FIRST -D SECOND", ""] {
        let program = Submission { source: source.clone(), options, target: &Target::default() };
        let examination = examine(&mut Workspace::new(Disk), &program);
        let messages: Vec<_> = examination.reports().map(|report| &report.message).collect();
        assert_eq!(messages, ["`b` is not declared"]);
    }
}
