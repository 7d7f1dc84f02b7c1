//! Finds out whether a video was stored without loss.

use super::Source;
use super::process::{command, run};

/// A lossy encoder may give a few plain frames the finest quantiser, so several are read.
const FRAMES_READ: &str = "30";

pub(super) fn is_lossless(source: &Source) -> bool {
    let video = source.video();
    match &*video.codec_name {
        // Only these profiles can be lossless.
        "h264" | "mjpeg" => {
            matches!(video.get("profile"), Some("High 4:4:4 Predictive" | "Lossless"))
        }
        "hevc" => is_always(source, "transquant_bypass_enabled_flag", "1"),
        "vp9" | "av1" => is_always(source, "base_q_idx", "0"),
        codec => can_be_lossless(codec),
    }
}

/// Whether this syntax element has this value in all the headers of the first frames.
fn is_always(source: &Source, element: &str, value: &str) -> bool {
    let mut ffmpeg = source.ffmpeg(&[]);
    ffmpeg.args(["-map", &format!("0:{}", source.video().index), "-frames:v", FRAMES_READ]);
    ffmpeg.args("-c copy -bsf:v trace_headers -f null -".split(' '));
    let log = ffmpeg.output().map(|it| it.stderr).unwrap_or_default();
    let log = String::from_utf8_lossy(&log);
    let lines = log.lines().filter(|line| line.split(' ').any(|word| word == element));
    let values = Vec::from_iter(lines.filter_map(|line| line.rsplit(' ').next()));
    !values.is_empty() && values.iter().all(|&it| it == value)
}

/// ffmpeg lists codecs in lines such as ` DEVILS jpeg2000`, where `S` stands for lossless.
fn can_be_lossless(codec: &str) -> bool {
    let list = run(command("ffprobe", "error").arg("-codecs")).unwrap_or_default();
    String::from_utf8_lossy(&list).lines().any(|line| {
        let mut words = line.split_whitespace();
        words.next().is_some_and(|flags| flags.ends_with('S')) && words.next() == Some(codec)
    })
}
