//! How long `clinic lsp` takes to answer, from the editor's side, in hashcat's kernels.

use std::io::BufReader;
use std::process::{ChildStdin, ChildStdout, Stdio};
use std::time::Instant;

use anyhow::{Context, ensure};
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use super::median;
use crate::corpus::{Case, Corpus};
use crate::tools;

const EDITS: usize = 10;
const QUESTIONS: [&str; 4] = ["hover", "definition", "references", "completion"];

struct Editor(ChildStdin, BufReader<ChildStdout>);

impl Editor {
    /// Returns the server's next message, and the milliseconds until it came.
    fn exchange(&mut self, message: impl Into<Message>) -> anyhow::Result<(Value, f64)> {
        let start = Instant::now();
        message.into().write(&mut self.0)?;
        let answer = Message::read(&mut self.1)?.context("the server has gone")?;
        Ok((json!(answer), start.elapsed().as_secs_f64() * 1e3))
    }
}

pub(super) fn run(every: usize) -> anyhow::Result<()> {
    let cases: Vec<_> = Corpus::Hashcat.cases()?.into_iter().step_by(every.max(1)).collect();
    let times: Vec<_> = cases.iter().map(session).collect::<anyhow::Result<_>>()?;
    println!("{} kernels, in ms", times.len());
    for (index, name) in ["open", "edit"].iter().chain(&QUESTIONS).enumerate() {
        let all = || times.iter().map(|times| times[index]);
        let slow = all().filter(|&time| time > 100.0).count();
        println!(
            "{name:10} median {:5.1}, slowest {:5.1}; {slow} over 100",
            median(all()),
            all().fold(0.0, f64::max)
        );
    }
    Ok(())
}

/// Opens a copy of the kernel, with all warnings on, and makes and unmakes a mistake in its last function.
fn session(case: &Case) -> anyhow::Result<Vec<f64>> {
    let folder = tempfile::tempdir()?;
    let options: Vec<_> = case.options.iter().filter(|option| *option != "-w").cloned().collect();
    let options = Case { path: case.path.clone(), options }.option_string();
    std::fs::write(folder.path().join("clinic.toml"), format!("options = {options:?}"))?;
    let uri = format!("file://{}/k.cl", folder.path().display());
    let text = std::fs::read_to_string(&case.path)? + "\nvoid edited(u32 count) {\ncount++;\n}\n";
    let line = text.lines().count() - 2;

    let mut child =
        tools::clinic()?.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (input, output) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
    let mut editor = Editor(input, BufReader::new(output));
    let news = |method: &str, params| Notification::new(format!("textDocument/{method}"), params);
    editor.exchange(Request::new(0.into(), "initialize".into(), json!({})))?;
    Message::from(Notification::new("initialized".into(), json!({}))).write(&mut editor.0)?;
    let (_, opening) = editor
        .exchange(news("didOpen", json!({ "textDocument": { "uri": uri, "text": text } })))?;

    let at = |character: usize| json!({ "line": line, "character": character });
    let mut edits = Vec::new();
    for version in 0..EDITS {
        let is_wrong = version % 2 == 0;
        let change = json!({ "range": { "start": at(0), "end": at(1) }, "text": if is_wrong { "m" } else { "c" } });
        let params = json!({ "textDocument": { "uri": uri, "version": version }, "contentChanges": [change] });
        let (answer, time) = editor.exchange(news("didChange", params))?;
        ensure!(
            answer.to_string().contains("`mount` is not declared") == is_wrong,
            "{}: {answer}",
            case.path.display()
        );
        edits.push(time);
    }
    let mut times = vec![opening, median(edits)];
    for question in QUESTIONS {
        let params = json!({ "textDocument": { "uri": uri }, "position": at(2) });
        let (answer, time) =
            editor.exchange(Request::new(1.into(), format!("textDocument/{question}"), params))?;
        ensure!(!answer["result"].is_null(), "{}: no {question}", case.path.display());
        times.push(time);
    }
    drop(editor);
    child.wait()?;
    Ok(times)
}
