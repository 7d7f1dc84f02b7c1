//! Filters video once, or its luma and then its chroma, each with a strength of its own.

use std::rc::Rc;
use std::sync::mpsc::sync_channel;
use std::thread;

use clinic_kernels::images::{Error, Filter, Format, Frame, Picture, Scan, Settings};

use super::setup::Setup;

pub(super) struct Passes {
    first: Rc<Filter>,
    second: Option<Filter>,
}

impl Passes {
    /// `settings` are those of each pass of the denoiser. Without any, it finds edges.
    pub(super) fn new(setup: &Setup, format: Format, settings: &[Settings]) -> Result<Self, Error> {
        let second = settings.get(1).map(|&it| setup.build(format, Some(it))).transpose()?;
        Ok(Self { first: setup.filter(format, settings.first().copied())?, second })
    }

    /// The filter, if there is only one pass.
    pub(super) fn single(&self) -> Option<&Filter> {
        self.second.is_none().then_some(&self.first)
    }

    /// As [`Filter::sequence`].
    pub(super) fn sequence<T: Send>(
        self,
        scan: Scan,
        frames: impl IntoIterator<Item = Result<Frame<T>, Error>>,
        emit: impl FnMut(Picture, T) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let Self { first, second } = self;
        let Some(second) = second else { return first.sequence(scan, frames, emit) };
        // The second pass needs each guide again, so a copy travels in the label.
        let frames = frames.into_iter().map(|frame| {
            let Frame { picture, guide, label } = frame?;
            Ok(Frame { picture, label: (guide.clone(), label), guide })
        });
        thread::scope(|scope| {
            let (hand_over, halfway) = sync_channel(1);
            let later = scope.spawn(move || second.sequence(scan, halfway, emit));
            let earlier = first.sequence(scan, frames, move |picture, (guide, label)| {
                let sent = hand_over.send(Ok(Frame { picture, guide, label }));
                sent.map_err(|error| Error::Output(error.to_string()))
            });
            later.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(earlier)
        })
    }
}
