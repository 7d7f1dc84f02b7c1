//! `--format sarif`, against the standard's schema.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{cached, clinic, folder};

#[test]
fn a_log_is_valid_and_keeps_users_text_as_text() {
    let kernel = "#define ROOT(x) sqrtf(x)\nkernel void k(global float *é) { *é = ROOT(*é); }\n#error {0} [here](1)\n";
    let files = folder(&[("my kernels/k#1.cl", kernel), ("sound.cl", "kernel void k() {}")]);
    let log = |arguments: &[&str], status| {
        let outcome =
            clinic(&[arguments, &["--format", "sarif"]].concat()).in_folder(&files).outcome();
        assert_eq!(outcome.status, Some(status));
        std::fs::write(files.path().join("log.json"), &outcome.stdout).unwrap();
        let mut validator = Command::new("/usr/bin/jsonschema");
        let verdict = validator
            .args(["-i", "log.json"])
            .arg(cached("sarif-schema.json"))
            .current_dir(&files)
            .output()
            .unwrap();
        assert!(verdict.status.success(), "{}", String::from_utf8_lossy(&verdict.stderr));
        serde_json::from_str::<Value>(&outcome.stdout).unwrap()["runs"][0].take()
    };
    assert_eq!(log(&["check", "sound.cl"], 0)["results"], json!([]));
    assert_eq!(log(&["fix", "absent.cl"], 2)["invocations"][0]["executionSuccessful"], false);

    let run = log(&["check", ".", "absent.cl", "--options", "-legacy"], 2);
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
    let results = run["results"].as_array().unwrap();
    let with = |code| results.iter().find(|result| result["ruleId"] == code).unwrap();
    assert!(
        with("error-directive")["message"]["text"].as_str().unwrap().contains("{{0}} [here] (1)")
    );
    let option = &with("foreign-option")["locations"][0];
    assert_eq!(option["logicalLocations"], json!([{ "name": "<options>" }]));
    let place = &with("c-math-name")["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "my%20kernels/k%231.cl");
    assert_eq!(place["region"], json!({ "startLine": 2, "startColumn": 39, "endColumn": 47 }));
}
