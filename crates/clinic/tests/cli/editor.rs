//! `clinic lsp`, in a real editor and over a bare connection.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::harness::{assert_has, binary, clinic, folder};

#[test]
fn neovim_checks_repairs_and_navigates() {
    let files = folder(&[
        ("my project/clinic.toml", "options = '-D GAIN=2'\n"),
        ("my project/body.h", "typedef struct { float mass; } body;\n"),
        (
            "my project/k.cl",
            "#include \"body.h\"\nkernel void k(global body *all)\n{\n    /* 🙂 */ all->mass = sqrtf(GAIN * all->mass);\n}\n",
        ),
        ("editor.lua", include_str!("editor.lua")),
    ]);
    edit_in_neovim(&files, "my project/k.cl");
    let saved = std::fs::read_to_string(files.path().join("my project/k.cl")).unwrap();
    assert_has(&saved, "/* 🙂 */ all->mass = sqrt((float)(GAIN * all->mass));");
}

/// Runs the folder's editor.lua on `file`.
fn edit_in_neovim(files: &tempfile::TempDir, file: &str) {
    let output = Command::new("nvim")
        .args(["--headless", "--clean", "-n", file, "-c", "luafile editor.lua", "-c", "cquit"])
        .envs(["XDG_CACHE_HOME", "XDG_STATE_HOME"].map(|name| (name, files.path())))
        .env("CLINIC", binary())
        .current_dir(files)
        .output()
        .expect("nvim is missing; run scripts/test");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

struct Server(Child, BufReader<ChildStdout>);

impl Server {
    fn start() -> Self {
        let mut command = clinic(&["lsp", "--stdio"]).without_drivers().0;
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut server = Self(child, output);
        server.ask("initialize", json!({ "capabilities": {} }));
        server.tell("initialized", json!({}));
        server
    }

    fn tell(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params))
            .write(self.0.stdin.as_mut().unwrap())
            .unwrap();
    }

    fn until<T>(&mut self, pick: impl Fn(Message) -> Option<T>) -> T {
        std::iter::from_fn(|| Message::read(&mut self.1).unwrap()).find_map(pick).unwrap()
    }

    /// The whole response.
    fn ask(&mut self, method: &str, params: Value) -> Value {
        Message::from(Request::new(1.into(), method.into(), params))
            .write(self.0.stdin.as_mut().unwrap())
            .unwrap();
        self.until(|message| matches!(message, Message::Response(_)).then(|| json!(message)))
    }

    /// Opens the file, or replaces its text.
    fn open(&mut self, path: &Path, text: &str) {
        self.tell(
            "textDocument/didOpen",
            json!({ "textDocument": { "uri": uri(path), "text": text } }),
        );
    }

    fn diagnostics(&mut self, path: &Path) -> Value {
        self.until(|message| match message {
            Message::Notification(news) if news.params["uri"] == uri(path) => {
                Some(news.params["diagnostics"].clone())
            }
            _ => None,
        })
    }
}

fn uri(path: &Path) -> String {
    format!("file://{}", path.display())
}

#[test]
fn headers_count_as_they_are_typed_and_as_they_are_saved() {
    let files = folder(&[("a.h", "real half_of(real x) { return x / 2; }\n")]);
    let (main, header) = (files.path().join("k.cl"), files.path().join("a.h"));
    let mut server = Server::start();
    server.open(&main, "typedef float real;\n#include \"a.h\"\nkernel void k(global float *a) { *a = half_of(fabsf(*a)); }\n");
    assert_eq!(server.diagnostics(&main)[0]["code"], "c-math-name");

    // Alone, the header would lack `real`.
    server.open(&header, "// not saved\nreal half_of(real x) { return sqrtf(x); }\n");
    assert_eq!(
        server.diagnostics(&header)[0]["range"]["start"],
        json!({ "line": 1, "character": 30 })
    );
    let at_include = &server.diagnostics(&main)[0];
    assert_eq!(at_include["range"]["start"]["line"], 1);
    assert_eq!(at_include["relatedInformation"][0]["location"]["uri"], uri(&header));

    let place = json!({ "line": 1, "character": 31 });
    let about = json!({ "textDocument": { "uri": uri(&header) }, "range": { "start": place, "end": place }, "context": {} });
    let actions = server.ask("textDocument/codeAction", about)["result"].take();
    let [one, all] = [0, 1].map(|index| actions[index]["edit"]["changes"].as_object().unwrap());
    assert_eq!((one.len(), all.len()), (1, 2));
    let edits = one[&uri(&header)].to_string();
    assert_has(
        &edits,
        r"#ifdef __OPENCL_C_VERSION__\nreal half_of(real x) { return sqrt((float)x); }",
    );

    std::fs::write(
        &header,
        "real fabsf(real x) { return fabs(x); }\nreal half_of(real x) { return x; }\n",
    )
    .unwrap();
    server.tell("textDocument/didClose", json!({ "textDocument": { "uri": uri(&header) } }));
    assert_eq!(server.diagnostics(&main), json!([]));
}

#[test]
fn no_edit_of_a_burst_is_lost() {
    let files = folder::<&str>(&[]);
    let (path, mut server) = (files.path().join("k.cl"), Server::start());
    server.open(&path, "int f(void) { return\n; }\n");
    let name = "abcdefghijklmnopqrstuvwxyz";
    for (index, letter) in name.char_indices() {
        let place = json!({ "line": 1, "character": index });
        let change = json!({ "range": { "start": place, "end": place }, "text": letter });
        let edit = json!({ "textDocument": { "uri": uri(&path) }, "contentChanges": [change] });
        server.tell("textDocument/didChange", edit);
    }
    // Were the last edit not checked, this would only get the answer to `shutdown`.
    let request = Message::from(Request::new(1.into(), "shutdown".into(), ()));
    request.write(server.0.stdin.as_mut().unwrap()).unwrap();
    let last = server.until(|message| {
        let text = json!(message).to_string();
        (matches!(message, Message::Response(_)) || text.contains(name)).then_some(text)
    });
    assert_has(&last, &format!("`{name}` is not declared"));
}

#[test]
fn a_bad_configuration_or_message_does_not_end_the_session() {
    let files = folder(&[("clinic.toml", "targets = ['nvidea']")]);
    let main = files.path().join("k.cl");
    let mut server = Server::start();
    server.open(&main, "kernel void k() { x = 1; }");
    let diagnostics = server.diagnostics(&main);
    assert_has(diagnostics[0]["message"].as_str().unwrap(), "did you mean `nvidia`?");
    assert_eq!(diagnostics[1]["code"], "undeclared");
    assert_eq!(server.ask("textDocument/hover", json!(7))["error"]["code"], -32602);
    assert_eq!(server.ask("textDocument/formatting", json!({}))["error"]["code"], -32601);
    let beyond = json!({ "textDocument": { "uri": uri(&main) }, "position": { "line": 99, "character": 99 } });
    assert_eq!(server.ask("textDocument/hover", beyond)["error"], Value::Null);
    server.ask("shutdown", Value::Null);
    server.tell("exit", Value::Null);
    assert_eq!(server.0.wait().unwrap().code(), Some(0));
}

#[test]
fn a_quick_fix_leaves_the_rest_of_its_line() {
    let files = folder::<&str>(&[]);
    let main = files.path().join("k.cl");
    let mut server = Server::start();
    server.open(&main, "kernel void k(global float *a) { *a = sqrtf(*a) + fabsf(*a); }");
    let about = json!({ "textDocument": { "uri": uri(&main) }, "context": {} });
    let actions = server.ask("textDocument/codeAction", about)["result"].take();
    for (index, text) in ["sqrt(*a) + fabsf(", "sqrtf(*a) + fabs("].into_iter().enumerate() {
        assert_has(&actions[index]["edit"].to_string(), text);
    }
}

#[test]
fn a_header_counts_before_it_is_first_saved() {
    let files = folder::<&str>(&[]);
    let main = files.path().join("k.cl");
    let mut server = Server::start();
    server.open(&main, "#include \"new.h\"\n");
    assert_eq!(server.diagnostics(&main)[0]["code"], "missing-include");
    server.open(&files.path().join("new.h"), "");
    // Without an answer to wait for, a failure would be a hang.
    server.tell("exit", Value::Null);
    assert_eq!(server.diagnostics(&main), json!([]));
}

#[test]
fn a_closed_output_ends_it_quietly_and_a_foreign_input_with_the_cause() {
    let mut greeting = Vec::new();
    Message::from(Request::new(1.into(), "initialize".into(), json!({})))
        .write(&mut greeting)
        .unwrap();
    let files = folder(&[("greeting", greeting), ("prose", b"hello\n".into())]);
    let serve = |input| {
        let mut server = clinic(&["lsp"]);
        server.0.stdin(File::open(files.path().join(input)).unwrap()).stdout(io::pipe().unwrap().1);
        server.outcome()
    };
    let (closed, foreign) = (serve("greeting"), serve("prose"));
    assert_eq!((closed.status, closed.stderr.as_str()), (Some(0), ""));
    assert_eq!(foreign.status, Some(2));
    assert_has(&foreign.stderr, "malformed header");
}

#[test]
fn a_repair_that_may_harm_another_build_is_offered_with_a_caution_and_never_with_all() {
    let files = folder(&[("clinic.toml", "options = '-D V=float4'")]);
    let (main, mut server) = (files.path().join("k.cl"), Server::start());
    server
        .open(&main, "kernel void k(global V *v, global float *a) { *v *= 0.1; *a = fabsf(*a); }");
    let about = json!({ "textDocument": { "uri": uri(&main) }, "context": {} });
    let actions = server.ask("textDocument/codeAction", about)["result"].take();
    assert_has(actions[0]["title"].as_str().unwrap(), "Repair (may change results)");
    assert_has(&actions[0]["diagnostics"].to_string(), "`V` comes from the build options");
    assert_eq!(
        (&actions[0]["isPreferred"], &actions[1]["isPreferred"]),
        (&json!(false), &json!(true))
    );
    assert_has(&actions[2]["edit"].to_string(), "*v *= 0.1; *a = fabs(*a);");
}

#[test]
fn neovim_shows_and_repairs_a_kernel_in_a_python_string() {
    let host =
        "source = ('kernel void k(global float *all)\\n'\n          '{\\t*all = sqrtf(*all); }')\n";
    let files = folder(&[("app.py", host), ("editor.lua", include_str!("embedded.lua"))]);
    edit_in_neovim(&files, "app.py");
    let saved = std::fs::read_to_string(files.path().join("app.py")).unwrap();
    assert_eq!(saved, host.replace("sqrtf", "sqrt").replace("all", "roots"));
}

#[test]
fn a_byte_order_mark_counts_as_the_editor_counts_it() {
    let (files, mut server) = (folder::<&str>(&[]), Server::start());
    let path = files.path().join("k.cl");
    server.open(&path, "\u{feff}int a(void) { return x; }\n");
    assert_eq!(
        server.diagnostics(&path)[0]["range"]["start"],
        json!({ "line": 0, "character": 22 })
    );
    let range =
        json!({ "start": { "line": 0, "character": 22 }, "end": { "line": 0, "character": 23 } });
    let change = json!({ "textDocument": { "uri": uri(&path), "version": 1 }, "contentChanges": [{ "range": range, "text": "1 + y" }] });
    server.tell("textDocument/didChange", change);
    assert_eq!(
        server.diagnostics(&path)[0]["range"]["start"],
        json!({ "line": 0, "character": 26 })
    );
}

#[test]
fn a_rename_reaches_closed_programs_and_skipped_lines_or_says_why_not() {
    let main = "#include \"a.h\"\nkernel void k(global int *n) {\n#ifdef MORE\n*n = twice(1);\n#endif\n*n = twice(*n);\n}\n";
    let files = folder(&[
        ("clinic.toml", ""),
        ("a.h", "int twice(int x) { return 2 * x; }\n"),
        ("k.cl", main),
        ("closed.cl", main),
    ]);
    let (path, mut server) = (files.path().canonicalize().unwrap().join("k.cl"), Server::start());
    server.open(&path, main);
    let mut rename = |line, character, new| {
        let position = json!({ "line": line, "character": character });
        server.ask(
            "textDocument/rename",
            json!({ "textDocument": { "uri": uri(&path) }, "position": position, "newName": new }),
        )
    };
    let changes = rename(5, 6, "doubled")["result"]["changes"].clone();
    let count = |name| changes[uri(&path.with_file_name(name))].as_array().map(Vec::len);
    assert_eq!(["a.h", "k.cl", "closed.cl"].map(count), [Some(1), Some(2), Some(2)]);
    assert_eq!(rename(5, 6, "n")["error"]["message"], "the name `n` is taken");
    assert_eq!(rename(5, 6, "local")["error"]["message"], "`local` cannot be a name in OpenCL C");
}

#[test]
fn a_rename_reaches_sibling_fragments_and_refuses_what_the_host_may_add() {
    let kernel = "kernel void k(global int *p) { *p = twice(1); }\n";
    let host =
        "s = 'kernel void k(global int *p) { int n = 1;'\nif x:\n    s += '*p = n;'\ns += '}'\n";
    let files = folder(&[
        ("clinic.toml", "[[files]]\nmatch = 'f*.cl'\nparent = ['common.cl']\n"),
        ("common.cl", "int twice(int x) { return 2 * x; }\n"),
        ("f1.cl", kernel),
        ("f2.cl", kernel),
        ("host.py", host),
    ]);
    let (top, mut server) = (files.path().canonicalize().unwrap(), Server::start());
    let mut rename = |name, text: &str, old| {
        server.open(&top.join(name), text);
        let position = json!({ "line": 0, "character": text.find(old) });
        let document = json!({ "uri": uri(&top.join(name)) });
        server.ask(
            "textDocument/rename",
            json!({ "textDocument": document, "position": position, "newName": "other" }),
        )
    };
    let changes = rename("f1.cl", kernel, "twice")["result"]["changes"].clone();
    assert_eq!(changes.as_object().map(|it| it.len()), Some(3), "{changes}");
    assert_has(&rename("host.py", host, "n =")["error"].to_string(), "`n` at host.py:3 is in text");
    std::fs::write(top.join("loose.cl"), kernel).unwrap();
    assert_has(&rename("f1.cl", kernel, "twice")["error"].to_string(), "`twice` at loose.cl:1 may");
}
