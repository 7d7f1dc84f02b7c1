//! The programs of a transport stream, which ffmpeg does not copy by itself.

use super::Muxer;
use super::losses::of_tags;
use super::probe::{Probe, Program, Stream};

/// A recording lists all the programs of its multiplex, also those that were not recorded.
fn recorded(probe: &Probe) -> impl Iterator<Item = &Program> {
    let is_recorded = |stream: &Stream| probe.track(stream).is_some();
    probe.programs.iter().filter(move |program| program.streams.iter().any(is_recorded))
}

/// The arguments that give the output the input's programs. `streams` are in the output's order.
pub(super) fn arguments(input: &Probe, streams: &[&Stream], muxer: Muxer) -> Vec<String> {
    if muxer.demuxer() != "mpegts" {
        return Vec::new();
    }
    let mut arguments = Vec::new();
    let members = |program: &Program| {
        let is_member = |stream: &Stream| program.streams.iter().any(|it| it.index == stream.index);
        let places = streams.iter().enumerate().filter(|(_, stream)| is_member(stream));
        String::from_iter(places.map(|(place, _)| format!(":st={place}")))
    };
    let programs = Vec::from_iter(recorded(input).filter(|it| !members(it).is_empty()));
    for (place, program) in programs.iter().enumerate() {
        let number = program.program_num;
        arguments.extend(["-program".into(), format!("program_num={number}{}", members(program))]);
        for (key, value) in &program.tags {
            arguments.extend([format!("-metadata:p:{place}"), format!("{key}={value}")]);
        }
    }
    // ffmpeg numbers the tables of several programs in a row, and Blu-ray prescribes its PIDs.
    if let [program] = programs[..]
        && muxer != Muxer::M2TS
        && (0x20..=0x1ffa).contains(&program.pmt_pid)
    {
        arguments.extend(["-mpegts_pmt_start_pid".into(), program.pmt_pid.to_string()]);
        for (place, stream) in streams.iter().enumerate() {
            let pid = stream.get("id").and_then(|id| u16::from_str_radix(id.get(2..)?, 16).ok());
            let pid = pid.filter(|&pid| pid >= 0x20);
            arguments
                .extend(pid.iter().flat_map(|pid| ["-streamid".into(), format!("{place}:{pid}")]));
        }
    }
    arguments
}

/// The names of what the input's programs have and the output's lack.
pub(super) fn losses(input: &Probe, output: &Probe) -> Vec<String> {
    let lost = recorded(input).flat_map(|old| {
        let number = old.program_num;
        let new = output.programs.iter().find(|new| new.program_num == number);
        let mut tags = old.tags.clone();
        // ffmpeg writes these where it is given no names.
        tags.retain(|_, value| !["Service01", "FFmpeg"].contains(&&**value));
        let lost = of_tags(&tags, &new.map(|new| new.tags.clone()).unwrap_or_default());
        lost.into_iter().map(move |tag| format!("{tag} of program {number}"))
    });
    lost.collect()
}
