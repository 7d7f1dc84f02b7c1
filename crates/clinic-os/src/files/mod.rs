//! Files: which file a path names, who may use it, and writing one without losing what was there.

mod access;
mod draft;
mod identity;
mod output;
mod stream;

pub use self::access::{is_denied, is_private, is_writable};
pub use self::draft::Draft;
pub use self::identity::{Identity, is_same_file, resolve};
pub use self::output::{Content, Output};
pub use self::stream::{is_stream, standard_input, widen_pipe};

fn folder_of(path: &std::path::Path) -> &std::path::Path {
    path.parent().unwrap_or(path)
}
