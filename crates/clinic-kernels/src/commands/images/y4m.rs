//! Filters Y4M, from a file or a pipe.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom, Write};
use std::iter;

use clinic_kernels::images::{Error, Frame, Picture, Scan, Settings, Video};
use clinic_os::files::is_stream;

use super::frames::{Excerpt, excerpt_length, first, guided};
use super::job::{Input, Job, in_guide, unreadable};
use super::passes::Passes;
use super::progress::Progress;
use super::{Strength, output, strength};

pub(super) const FRAME: &[u8] = b"FRAME\n";
/// How far `auto` reads ahead in a pipe: ten seconds, if they fit.
const FRAMES_AHEAD: usize = 250;
const BYTES_AHEAD: usize = 256 << 20;
/// How many of a pipe's first frames are kept, to judge the default strength once it has ended.
const FRAMES_KEPT: usize = 3;

type Stream<'a> = Video<Box<dyn BufRead + Send + 'a>>;

impl Job<'_> {
    pub(super) fn filter_y4m(&self, mut input: Input, guide: Option<Input>) -> Result<(), Error> {
        let length = input.get_ref().metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
        let head = Video::open(&mut input)?;
        let (format, scan, mut start) =
            (head.format(), self.setup.files.scan(head.scan()), head.header().to_vec());
        let (frame, is_pipe) = (FRAME.len() + format.bytes(), is_stream(self.input));
        let (settings, mut kept, mut room) = (self.setup.settings, start.clone(), 0);
        let mut passes = Vec::from_iter(settings);
        match (settings, self.setup.strength) {
            (None, _) | (_, Some(Strength::Given(_))) => {}
            (Some(settings), _) if !is_pipe => {
                let file = File::open(self.input).map_err(unreadable)?;
                passes = self.settle_on_y4m(settings, scan, file)?;
            }
            (Some(settings), Some(Strength::Auto)) => {
                let ahead =
                    frame * (BYTES_AHEAD / frame).clamp(excerpt_length(&settings), FRAMES_AHEAD);
                input.by_ref().take(ahead as u64).read_to_end(&mut start).map_err(unreadable)?;
                passes = self.settle_on_y4m(settings, scan, Cursor::new(&start))?;
            }
            (Some(_), None) => room = FRAMES_KEPT * frame,
        }

        let input = Tap { reader: input, kept: &mut kept, room };
        let video: Stream =
            Video::open(Box::new(Cursor::new(start).chain(BufReader::new(input))) as _)?;
        let guide = guide.map(|it| Stream::open(Box::new(it))).transpose().map_err(in_guide)?;
        let passes = Passes::new(self.setup, scan.format(format), &passes)?;
        let mut output = output::create(self.output).map_err(Error::Write)?;
        let mut progress =
            Progress::new(length.map(|it| it / frame as u64), self.setup.files.quiet);
        if let Some(filter) = passes.single().filter(|_| scan == Scan::Progressive) {
            filter.stream(video, guide, &mut output.file, |done| progress.show(done))?;
        } else {
            output.write_all(video.header()).map_err(Error::Write)?;
            passes.sequence(scan, guided(frames(video), guide.map(frames)), |picture, line| {
                progress.step();
                write_frame(&mut output, &line, &picture)
            })?;
        }
        drop(progress);
        if let Some(settings) = settings.filter(|_| room > 0) {
            self.settle_on_y4m(settings, scan, Cursor::new(kept))?;
        }
        output.keep().map_err(Error::Write)
    }

    fn settle_on_y4m(
        &self,
        settings: Settings,
        scan: Scan,
        mut file: impl Read + Seek,
    ) -> Result<Vec<Settings>, Error> {
        let (length, count) = (excerpt_length(&settings), count_frames(&mut file)?);
        let mut guide =
            self.guide.filter(|path| !is_stream(path)).and_then(|path| File::open(path).ok());
        let mut excerpt = |start: usize| Excerpt {
            frames: frames_at(&mut file, start, length).unwrap_or_default(),
            guides: guide.as_mut().and_then(|guide| frames_at(guide, start, length)),
        };
        let starts = strength::indices(count.saturating_sub(length) + 1);
        let mut excerpts = Vec::from_iter(starts.into_iter().map(&mut excerpt));
        if excerpts.iter().all(|excerpt| excerpt.frames.is_empty()) {
            excerpts.push(excerpt(0));
        }
        self.settle_on(settings, scan, excerpts)
    }
}

pub(super) fn write_frame(
    output: &mut impl Write,
    line: &[u8],
    picture: &Picture,
) -> Result<(), Error> {
    output.write_all(line).and_then(|()| output.write_all(picture.bytes())).map_err(Error::Write)
}

fn frames<R: BufRead>(mut video: Video<R>) -> impl Iterator<Item = Result<Frame<Vec<u8>>, Error>> {
    iter::from_fn(move || video.next_frame().transpose())
}

fn count_frames(file: &mut (impl Read + Seek)) -> Result<usize, Error> {
    let frame = FRAME.len() + Video::open(BufReader::new(&mut *file))?.format().bytes();
    Ok(file.seek(SeekFrom::End(0)).map_err(unreadable)? as usize / frame)
}

/// None are found past a frame whose line has more than `FRAME`.
fn frames_at(file: &mut (impl Read + Seek), start: usize, count: usize) -> Option<Vec<Picture>> {
    file.rewind().ok()?;
    let head = Video::open(BufReader::new(&mut *file)).ok()?;
    let (header, frame) = (head.header().to_vec(), FRAME.len() + head.format().bytes());
    file.seek(SeekFrom::Start((header.len() + start * frame) as u64)).ok()?;
    Some(first(frames(Video::open(Cursor::new(header).chain(BufReader::new(file))).ok()?), count))
}

/// Keeps a copy of the first bytes that are read.
struct Tap<'a> {
    reader: Input,
    kept: &'a mut Vec<u8>,
    room: usize,
}

impl Read for Tap<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(bytes)?;
        self.kept.extend(&bytes[..count.min(self.room)]);
        self.room = self.room.saturating_sub(count);
        Ok(count)
    }
}
