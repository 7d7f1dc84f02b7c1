//! docs/findings.md is made from the codes' doc comments. `UPDATE_MANUAL=1` writes it afresh.

use std::path::Path;

#[test]
fn the_list_of_findings_is_current() {
    let others = [clinic_protocol::codes::ALL, clinic_report::driver_log::ALL].concat();
    let mut codes: Vec<_> = clinic_rules::codes().chain(others).collect();
    codes.sort_by_key(|code| code.name);
    let row = |code: &&clinic_syntax::Code| {
        format!("| `{}` |{} |\n", code.name, code.explanation.replace('\n', ""))
    };
    let page = format!(
        "# Findings\n\nEvery report carries one of these codes.\n\n| Code | Meaning |\n|---|---|\n{}",
        codes.iter().map(row).collect::<String>()
    );
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/findings.md");
    if std::env::var_os("UPDATE_MANUAL").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), page);
}
