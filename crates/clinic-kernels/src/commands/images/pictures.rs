//! Filters a file of one picture, or of several.

use std::collections::BTreeSet;
use std::io::Read;

use clinic_kernels::images::{Clip, Color, Container, Error, Format, Settings, Stack, Still};

use super::job::{Input, Job, in_guide, unreadable};
use super::progress::Progress;
use super::{output, strength};

impl Job<'_> {
    pub(super) fn filter_pictures(
        &self,
        input: Input,
        guide: Option<Input>,
        container: Container,
    ) -> Result<(), Error> {
        let mut stack = decode(input)?;
        let mut guide = guide.map(decode).transpose().map_err(in_guide)?;
        for page in stack.pages.iter_mut().chain(guide.iter_mut().flat_map(|it| &mut it.pages)) {
            page.fit(container);
            self.setup.files.quality.inspect(|&quality| page.set_jpeg_quality(quality));
        }
        if let Some(guide) = &mut guide {
            let (count, wanted) = (guide.pages.len(), stack.pages.len());
            if count != wanted {
                return Err(Error::Guide(format!(
                    "it has {count} pages, but the input has {wanted}"
                )));
            }
            stack
                .pages
                .iter_mut()
                .zip(&mut guide.pages)
                .for_each(|(page, guide)| page.align_with(guide));
        }
        // Edges are gray, and a refusal should not wait for the kernel's build.
        let filtered = |format| {
            self.setup.settings.map_or(Format { color: Color::Gray, ..format }, |_| format)
        };
        stack.check(container, filtered)?;
        let pages = || stack.pages.iter();
        let lost = distinct(
            pages().flat_map(|it| it.dropped_metadata(container, filtered(it.picture.format()))),
        );
        let unfiltered = distinct(pages().flat_map(|page| page.unfiltered(container)).cloned());
        self.allow_losses(&lost)?;
        let output = output::create(self.output).map_err(Error::Write)?;

        self.filter_pages(&mut stack, guide)?;
        output.finish(stack.encode(container)?).map_err(Error::Write)?;
        self.report(&lost, &unfiltered);
        Ok(())
    }

    fn filter_pages(&self, stack: &mut Stack, mut guide: Option<Stack>) -> Result<(), Error> {
        if self.setup.settings.is_some() {
            let guides = guide.iter_mut().flat_map(|guide| &mut guide.pages);
            stack.pages.iter_mut().chain(guides).for_each(Still::fill_partial_gaps);
        }
        let frames = Vec::from_iter(stack.pages.iter().map(|page| page.picture.clone()));
        let guides =
            guide.map(|guide| Vec::from_iter(guide.pages.into_iter().map(|it| it.picture)));
        let whole = Clip { frames: &frames, guides: guides.as_deref(), index: 0 };
        let runs = match stack.is_sequence() {
            true => vec![whole],
            false => (0..frames.len()).map(|index| alone(whole, index)).collect(),
        };
        let mut progress = Progress::new(Some(frames.len() as u64), self.setup.files.quiet);
        let mut pages = stack.pages.iter_mut().enumerate().peekable();
        for run in runs {
            let unit = pages.peek().map_or(1.0, |(_, page)| page.unit());
            let settings =
                self.setup.settings.map(|it| self.settings_for(run, it, unit)).transpose()?;
            let filter = self.setup.filter(run.frames[0].format(), settings)?;
            for (index, (done, page)) in (0..run.frames.len()).zip(&mut pages) {
                let show = |share| progress.show(done as f64 + share);
                page.picture = filter.apply_with_progress(Clip { index, ..run }, show)?;
            }
        }
        Ok(())
    }

    fn settings_for(
        &self,
        run: Clip,
        mut settings: Settings,
        unit: f64,
    ) -> Result<Settings, Error> {
        let others = u8::try_from(run.frames.len() - 1).unwrap_or(u8::MAX);
        settings.frame_radius = settings.frame_radius.min(others);
        let samples =
            strength::indices(run.frames.len()).into_iter().map(|index| Clip { index, ..run });
        self.settle(settings, &Vec::from_iter(samples), unit)
    }
}

fn alone(clip: Clip, index: usize) -> Clip {
    let guides = clip.guides.map(|guides| &guides[index..=index]);
    Clip { frames: &clip.frames[index..=index], guides, index: 0 }
}

fn distinct(names: impl Iterator<Item = String>) -> Vec<String> {
    BTreeSet::from_iter(names).into_iter().collect()
}

pub(super) fn decode(mut input: Input) -> Result<Stack, Error> {
    let mut file = Vec::new();
    input.read_to_end(&mut file).map_err(unreadable)?;
    Stack::decode(&file)
}
