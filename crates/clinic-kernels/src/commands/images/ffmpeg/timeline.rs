//! The times of a stream's packets. Reading them takes no decoding, so a fault shows before the work.

use std::collections::HashSet;
use std::ffi::OsStr;

use super::process::{command, run};

/// Frames are stored out of order, but never by this many.
const REORDERING: usize = 64;

/// Whether two frames have one time, as in some recordings of screens. Fails if the times start again.
pub(super) fn has_ties(url: &OsStr, stream: usize) -> Result<bool, String> {
    let mut ffprobe = command("ffprobe", "error");
    let options = format!(
        "-of default=noprint_wrappers=1 -show_entries packet=pts,dts -select_streams {stream}"
    );
    let answer =
        run(ffprobe.args(options.split(' ')).args(["-protocol_whitelist", "file", "-i"]).arg(url))?;
    let answer = String::from_utf8_lossy(&answer);
    let [shown, decoded] = ["pts=", "dts="].map(|key| {
        Vec::from_iter(
            answer.lines().filter_map(|line| line.strip_prefix(key)?.parse::<i64>().ok()),
        )
    });
    // Matroska has no times of decoding, and ffmpeg's guesses of them may waver.
    let is_restart =
        |pair: &[i64]| decoded.first().is_some_and(|&first| pair[1] <= first && first < pair[0]);
    if decoded.windows(2).any(is_restart)
        || shown.windows(REORDERING).any(|run| run[REORDERING - 1] < run[0])
    {
        return Err("its times start again, as where recordings were joined; make them run on with `ffmpeg -i IN -map 0 -c copy OUT`".to_owned());
    }
    Ok(HashSet::<_>::from_iter(&shown).len() < shown.len())
}
