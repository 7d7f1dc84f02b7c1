//! Edits a unit by the nodes of its tree, and prints its preprocessed tokens with the edits.
//!
//! Operands stay where they are and text is only put around them. So the compiler evaluates in the
//! order that it would have, and fuses the same multiplications with the same additions.
//!
//! A pass names nodes and gives text. Only [`Editor`] knows where a node's punctuation lies.

#![forbid(unsafe_code)]

mod calls;
mod editor;
mod macros;
mod print;
mod statements;
mod types;

pub use self::calls::SpilledCall;
pub use self::editor::{Editor, Located};
pub use self::macros::{kernel_names_freed, undefinitions};
pub use self::print::indented;
pub use self::types::is_value;

/// The macros that added code relies on. They go before it.
pub const PRELUDE: &str = include_str!("prelude.cl");
