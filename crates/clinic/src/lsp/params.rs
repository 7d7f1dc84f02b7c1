//! Reads a message's parameters. Simple clients leave out fields that the protocol requires, and
//! Clinic can do without some of them.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(super) fn read<T: DeserializeOwned>(mut params: Value) -> serde_json::Result<T> {
    let defaults = json!({
        "textDocument": { "languageId": "opencl", "version": 0 },
        "range": lsp_types::Range::default(),
        "context": { "diagnostics": [], "includeDeclaration": true, "isRetrigger": false, "triggerKind": 1 },
    });
    fill(&mut params, defaults);
    serde_json::from_value(params)
}

fn fill(given: &mut Value, default: Value) {
    match (given, default) {
        (Value::Object(given), Value::Object(defaults)) => {
            for (name, default) in defaults {
                fill(given.entry(name).or_insert(Value::Null), default);
            }
        }
        (given @ Value::Null, default) => *given = default,
        _ => {}
    }
}
