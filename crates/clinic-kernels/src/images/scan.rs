//! Interlaced video, whose even and odd rows were taken at different times.

use std::collections::VecDeque;

use super::{Clip, Error, Filter, Format, Picture};

/// Which parts of a frame are filtered apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    /// The whole frame is one part.
    Progressive,
    /// The even rows are one, and the odd rows another.
    Interlaced,
}

/// A frame of video, with whatever its result must be given, such as its time.
pub struct Frame<T> {
    pub picture: Picture,
    pub guide: Option<Picture>,
    pub label: T,
}

impl Scan {
    fn parts(self) -> usize {
        if self == Self::Interlaced { 2 } else { 1 }
    }

    /// That of each part of a frame.
    pub fn format(self, frame: Format) -> Format {
        Format { height: frame.height.div_ceil(self.parts()), ..frame }
    }

    /// A field that is a row short repeats its last, as the filters do beyond a border.
    pub fn split(self, frame: Picture) -> Vec<Picture> {
        if self == Self::Progressive {
            return vec![frame];
        }
        let format = self.format(frame.format);
        let field = |parity: usize| {
            let mut bytes = Vec::with_capacity(format.bytes());
            for plane in 0..format.planes() {
                let mut rows = frame.rows(plane).skip(parity).step_by(2);
                let mut row = frame.rows(plane).next().unwrap_or_default();
                for _ in 0..format.plane_size(plane)[1] {
                    row = rows.next().unwrap_or(row);
                    bytes.extend(row);
                }
            }
            Picture { format, bytes }
        };
        vec![field(0), field(1)]
    }

    fn weave(mut parts: Vec<Picture>, height: usize) -> Picture {
        let [even, odd] = &parts[..] else { return parts.swap_remove(0) };
        let format = Format { height, ..even.format };
        let mut bytes = Vec::with_capacity(format.bytes());
        for plane in 0..format.planes() {
            let rows = even.rows(plane).zip(odd.rows(plane)).flat_map(<[_; 2]>::from);
            rows.take(format.plane_size(plane)[1]).for_each(|row| bytes.extend(row));
        }
        Picture { format, bytes }
    }
}

/// One part of the latest frames.
#[derive(Clone, Default)]
struct Window {
    frames: Vec<Picture>,
    guides: Vec<Picture>,
}

impl Filter {
    /// Filters frames in order, each part among the same parts of its neighbours, and gives `emit`
    /// each result with its label. The filter must have been built for [`Scan::format`]. If the
    /// frames break off, those before are emitted before the error is returned.
    pub fn sequence<T>(
        &self,
        scan: Scan,
        frames: impl IntoIterator<Item = Result<Frame<T>, Error>>,
        mut emit: impl FnMut(Picture, T) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (reach, mut outcome) = (self.transfer.reach, Ok(()));
        let mut frames =
            frames.into_iter().map_while(|it| it.map_err(|error| outcome = Err(error)).ok()).fuse();
        let (mut windows, mut waiting) = (vec![Window::default(); scan.parts()], VecDeque::new());
        loop {
            if let Some(Frame { picture, guide, label }) = frames.next() {
                waiting.push_back((picture.format.height, label));
                let mut guides = guide.into_iter().flat_map(|guide| scan.split(guide));
                for (window, part) in windows.iter_mut().zip(scan.split(picture)) {
                    window.frames.push(part);
                    window.guides.extend(guides.next());
                }
                if waiting.len() <= reach {
                    continue;
                }
            }
            let index = windows[0].frames.len() - waiting.len();
            let Some((height, label)) = waiting.pop_front() else { break };
            let mut parts = Vec::new();
            for Window { frames, guides } in &mut windows {
                parts.push(self.apply(Clip {
                    frames,
                    guides: (!guides.is_empty()).then_some(guides),
                    index,
                })?);
                if index == reach {
                    frames.remove(0);
                    guides.drain(..guides.len().min(1));
                }
            }
            emit(Scan::weave(parts, height), label)?;
        }
        drop(frames);
        outcome
    }
}
