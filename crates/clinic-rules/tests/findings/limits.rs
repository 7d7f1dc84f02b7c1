//! Past a limit comes one clear refusal, on any stack; well inside it, none.

use crate::examine_with;

/// The messages for `text`, examined on a stack as small as an application's thread may have.
fn messages(headers: Vec<(String, String)>, text: String) -> Vec<String> {
    let examine = move || {
        let headers: Vec<_> =
            headers.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
        examine_with(&headers, &text, "")
            .reports()
            .map(|report| format!("{}: {}", report.code, report.message))
            .collect()
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(examine).unwrap().join().unwrap()
}

#[track_caller]
fn assert_refused(headers: Vec<(String, String)>, text: String, reason: &str) {
    let messages = messages(headers, text);
    assert!(
        matches!(&messages[..], [only] if only.starts_with("limit: ") && only.contains(reason)),
        "{messages:?}"
    );
}

#[test]
fn nesting() {
    for (head, open, middle, close, tail) in [
        ("int f(int a) { return ", "(", "a", ")", "; }"),
        ("int f(int a) { return ", "-", " a", "", "; }"),
        ("int f(int a) { return ", "(int)", "a", "", "; }"),
        ("int f(int a) { return ", "f(", "a", ")", "; }"),
        ("int f(int a) { return ", "sizeof ", "a", "", "; }"),
        ("int f(int a) { return ", "a = ", "a", "", "; }"),
        ("int f(int a) { return ", "a ? a : ", "a", "", "; }"),
        ("int f(int *a) { return ", "a[", "0", "]", "; }"),
        ("void f(int a) { ", "{", "", "}", " }"),
        ("void f(int a) { ", "if (a) ", ";", "", " }"),
        ("void f(int a) { ", "({", "", "});", " }"),
        ("constant int a = ", "{", "1", "}", ";"),
        ("constant int ", "(", "a", ")", " = 1;"),
        ("struct s { ", "struct { ", "int a;", " } b;", " };"),
        ("#if ", "(", "1", ")", "\n#endif"),
        ("#define F(x) x\nconstant int a = ", "F(", "1", ")", ";"),
    ] {
        let nest = |depth| {
            format!(
                "{head}{}{middle}{}{tail}",
                format!("{open} ").repeat(depth),
                close.repeat(depth)
            )
        };
        assert_eq!(messages(Vec::new(), nest(300)), [""; 0], "{open}");
        assert_refused(Vec::new(), nest(3000), "deep");
    }
}

#[test]
fn types() {
    assert_refused(Vec::new(), format!("void f(int {}a);", "*".repeat(500)), "deep");
    assert_refused(Vec::new(), format!("extern constant int a{};", "[1]".repeat(500)), "deep");
}

#[test]
fn long_chains_are_not_nesting() {
    for (head, link, tail) in [
        ("constant int a = 1", " + 1", ";"),
        ("void f(int a) { if (a) ;", " else if (a) ;", " }"),
        ("void f(int a) { a", ", a", "; }"),
        ("struct s { struct s *p; }; void f(struct s *a) { a", "->p", " = a; }"),
        ("void f(int4 a) { a", ".xyzw", " = a; }"),
    ] {
        assert_eq!(
            messages(Vec::new(), format!("{head}{}{tail}", link.repeat(20_000))),
            [""; 0],
            "{link}"
        );
    }
}

#[test]
fn includes() {
    assert_refused(
        vec![("a.h".into(), "#include \"a.h\"".into())],
        "#include \"a.h\"".into(),
        "does `a.h` include itself",
    );
    let doubling = (0..30)
        .map(|level| (format!("{level}.h"), format!("#include \"{}.h\"\n", level + 1).repeat(2)));
    assert_refused(
        doubling.chain([("30.h".into(), String::new())]).collect(),
        "#include \"0.h\"".into(),
        "more than 100000 times",
    );
}

#[test]
fn macros_that_double() {
    let tower = |base: &str, step: &str| {
        let levels = (1..60).map(|level| {
            format!("#define M{level}{}\n", step.replace('@', &format!("M{}", level - 1)))
        });
        format!("#define M0{base}\n{}M59(a)", levels.collect::<String>())
    };
    let wide = format!(" {}", "a ".repeat(10_000));
    assert_refused(Vec::new(), tower(&wide, " @ @"), "tokens");
    assert_refused(Vec::new(), tower("(x) x", "(x) @(x x)"), "");
    assert_refused(Vec::new(), tower("(x) x", "(x) @(x ## x)"), "expands to more");
}

#[test]
fn errors() {
    let messages = messages(Vec::new(), format!("void f(int a) {{ {} }}", "*a;\n".repeat(1000)));
    assert_eq!(messages.len(), 201);
    assert!(messages.iter().any(|message| message.starts_with("limit: ")));
}
