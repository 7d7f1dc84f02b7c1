use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};

use clinic_kernels::images::{Clip, Depth, Filter, Picture, RandomAccess, Role, Settings, Source};

use crate::{YUV_420, context, format, scene};

const SIZE: [usize; 2] = [40, 22];
const FRAMES: usize = 30;

/// A clip that counts the planes that are read from it.
struct Counted {
    seed: u64,
    frames: Vec<Picture>,
    reads: AtomicUsize,
}

impl Counted {
    fn new(seed: u64) -> Self {
        let frame = |index| scene(format(SIZE, YUV_420, Depth::EIGHT), 100 * seed + index as u64);
        Self { seed, frames: (0..FRAMES).map(frame).collect(), reads: AtomicUsize::new(0) }
    }

    /// The luma of each result, from a filter that is given each frame's neighbours anew.
    fn expected(&self) -> Vec<Vec<u8>> {
        let filter = filter();
        let apply = |index| filter.apply(Clip { frames: &self.frames, guides: None, index });
        (0..FRAMES)
            .map(|index| apply(index).unwrap().bytes()[..SIZE[0] * SIZE[1]].to_vec())
            .collect()
    }
}

impl Source for Counted {
    fn identity(&self) -> u64 {
        self.seed
    }

    fn frames(&self) -> usize {
        FRAMES
    }

    fn read(&self, role: Role, index: usize, plane: usize, samples: &mut [u8]) {
        assert_eq!((role, plane), (Role::Values, 0));
        self.reads.fetch_add(1, Ordering::Relaxed);
        samples.copy_from_slice(&self.frames[index].bytes()[..samples.len()]);
    }
}

fn filter() -> Filter {
    let settings = Settings { frame_radius: 2, strength: 9.0, ..Settings::default() };
    Filter::denoise(&context(), format(SIZE, YUV_420, Depth::EIGHT), &settings).unwrap()
}

fn luma(filter: &RandomAccess, clip: &Counted, index: usize) -> Vec<u8> {
    let mut luma = Vec::new();
    filter.apply(clip, index, |_, samples| luma.extend(samples)).unwrap();
    luma
}

#[test]
fn a_run_in_either_direction_uploads_each_frame_once() {
    for order in [Vec::from_iter(0..FRAMES), Vec::from_iter((0..FRAMES).rev())] {
        let (filter, clip) = (RandomAccess::new(filter()), Counted::new(1));
        let expected = clip.expected();
        for index in order {
            assert_eq!(luma(&filter, &clip, index), expected[index], "frame {index}");
        }
        assert_eq!(clip.reads.into_inner(), FRAMES);
    }
}

#[test]
fn threads_that_seek_in_two_clips_get_the_frames_of_a_run() {
    let (filter, clips) = (RandomAccess::new(filter()), [1, 2].map(Counted::new));
    let expected = clips.each_ref().map(Counted::expected);
    let seek = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..20 {
            let (clip, index) = (random.usize(..2), random.usize(..FRAMES));
            assert_eq!(luma(&filter, &clips[clip], index), expected[clip][index], "frame {index}");
        }
    };
    std::thread::scope(|scope| (0..12).for_each(|seed| _ = scope.spawn(move || seek(seed))));
}

#[test]
fn a_failed_call_leaves_the_filter_whole() {
    let (filter, clip) = (RandomAccess::new(filter()), Counted::new(1));
    let beyond = filter.apply(&clip, FRAMES, |_, _| {}).unwrap_err();
    assert_eq!(beyond.to_string(), "30 frames have no index 30");

    let unreadable = Counted { frames: Vec::new(), ..Counted::new(1) };
    // More often than there are lanes.
    for _ in 0..10 {
        assert!(catch_unwind(AssertUnwindSafe(|| luma(&filter, &unreadable, 5))).is_err());
    }
    assert_eq!(luma(&filter, &clip, 5), clip.expected()[5]);
}
