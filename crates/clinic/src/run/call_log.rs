//! `--calls`: prints a line for each OpenCL call of the program.

use clinic_protocol::LoggedCall;
use clinic_report::printable;
use serde_json::json;

use crate::arguments::Format;
use crate::output;

pub(super) struct CallLog {
    format: Format,
    /// The process whose calls are logged without its id.
    first_process: Option<u32>,
}

impl CallLog {
    pub(super) fn new(format: Format) -> Self {
        Self { format, first_process: None }
    }

    pub(super) fn print(&mut self, call: LoggedCall) {
        let LoggedCall { process, function, arguments, status, outcome } = call;
        let shown = Vec::from_iter(arguments.iter().map(|(name, value)| format!("{name}={value}")));
        let text = format!("{function}({}) -> {outcome}", shown.join(", "));
        output::remark(&match self.format {
            Format::Json => {
                let arguments = serde_json::Map::from_iter(
                    arguments.into_iter().map(|(name, it)| (name, it.into())),
                );
                let fields = json!({ "process": process, "function": function, "arguments": arguments, "status": status });
                output::note("call", &text, fields)
            }
            Format::Text if *self.first_process.get_or_insert(process) == process => {
                printable(&text)
            }
            Format::Text => printable(&format!("[{process}] {text}")),
        });
    }
}
