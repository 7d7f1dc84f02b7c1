//! The graph of filters in which the results take the place of the input's samples.

use std::process::Command;

use super::Source;
use super::matroska::DELAY;

pub(super) struct Graph<'a> {
    pub(super) source: &'a Source,
    /// The pixel format of the frames that leave the graph.
    pub(super) pixel_format: String,
    /// Results come from standard input. Without them the input's frames pass, for a trial.
    pub(super) has_results: bool,
}

impl Graph<'_> {
    /// From version 6.1, ffmpeg sets a graph up twice, so no filter can read a pipe. Before version
    /// 7, it keeps a stream's side data only through a graph that has one input.
    fn has_two_inputs(&self) -> bool {
        self.source.is_at_least([60, 16])
    }

    /// ffmpeg with its inputs.
    pub(super) fn ffmpeg(&self) -> Command {
        // A new graph would open the pipe again.
        let mut ffmpeg = self.source.ffmpeg(&["-reinit_filter:v", "0"]);
        if self.has_results && self.has_two_inputs() {
            ffmpeg.args("-protocol_whitelist pipe -f matroska -i pipe:0".split(' '));
        }
        ffmpeg
    }

    /// The arguments that make it the output's stream of this index.
    pub(super) fn arguments(&self, index: usize) -> Vec<String> {
        let stream = format!("0:{}", self.source.video().index);
        if !self.has_two_inputs() {
            let filters = self.filters("in", r"movie=pipe\\:0:f=matroska,");
            return vec!["-map".to_owned(), stream, format!("-filter:{index}"), filters];
        }
        let filters = self.filters(&stream, "[1:0]") + "[video]";
        ["-filter_complex", &filters, "-map", "[video]"].map(String::from).to_vec()
    }

    fn filters(&self, originals: &str, results: &str) -> String {
        let source = self.source;
        let (times, planar) = (source.timing(), source.conversion(&source.planar.name));
        let last = source.conversion(&self.pixel_format) + source.field_marking();
        if !self.has_results {
            return format!("[{originals}]{times},{last}");
        }
        // `blend` takes all but the samples from its first input.
        format!(
            "{results}{times},setpts=PTS-{DELAY},{planar}[results];\
             [{originals}]{times},{planar}[originals];\
             [originals][results]blend=all_opacity=0:shortest=1,showinfo=checksum=0,{last}"
        )
    }
}
