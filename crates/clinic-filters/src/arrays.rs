//! The filters on strided arrays, as C functions. They are private to the Python module, whose
//! `_library.py` declares the same structures.

use std::ffi::{CStr, c_char};

use clinic_kernels::images::{
    Channels, Color, Filter, Format, RandomAccess, Role, Settings, Source,
};

use crate::devices;
use crate::failure::{Failure, Result, guard};
use crate::layout::{Layout, Sample};
use crate::parameters::Parameters;
use crate::strength::Survey;

#[repr(C)]
struct ArrayFormat {
    width: usize,
    height: usize,
    /// Three channels, and not one.
    has_color: bool,
    is_float: bool,
    sample_bytes: usize,
    white: f64,
}

#[repr(C)]
struct Denoising {
    d: i64,
    a: i64,
    s: i64,
    strength: f64,
    channels: *const c_char,
    wmode: i64,
    wref: f64,
    is_guided: bool,
}

#[repr(C)]
struct Array {
    start: *mut u8,
    /// In bytes, along frames, channels, y and x.
    strides: [isize; 4],
}

#[repr(C)]
struct Job {
    identity: u64,
    frames: usize,
    values: Array,
    guide: Array,
    result: Array,
}

/// Is filled if a call fails, or has a warning.
#[repr(C)]
struct Report {
    blames_argument: bool,
    /// Arrives as zeros.
    message: [u8; 4096],
}

struct ArrayFilter {
    filter: RandomAccess,
    planes: Planes,
}

/// What the planes of all arrays in a job have in common.
#[derive(Clone, Copy)]
struct Planes {
    sample: Sample,
    white: f32,
    size: [usize; 2],
}

/// A denoiser, or without `denoising` a filter for edges. `device` may be null.
///
/// # Safety
/// The pointers to text are C strings.
#[unsafe(no_mangle)]
unsafe extern "C" fn clinic_open(
    format: &ArrayFormat,
    denoising: Option<&Denoising>,
    device: *const c_char,
    report: &mut Report,
) -> Option<Box<ArrayFilter>> {
    report.on(|| {
        // SAFETY: the caller's promise.
        let (settings, device) = unsafe { (denoising.map(|it| it.settings()), text(device)) };
        let settings = settings.transpose()?;
        let (planes, format) = format.parse(settings)?;
        let context = devices::open(device.as_deref())?;
        let filter = RandomAccess::new(match settings {
            Some(settings) => Filter::denoise(&context, format, &settings)?,
            None => Filter::edges(&context, format)?,
        });
        Ok(Box::new(ArrayFilter { filter, planes }))
    })
}

/// Measures the noise in a job's values. Returns the best strength if `is_auto`, and otherwise the
/// given strength, or NaN on failure. The report gets any warning.
///
/// # Safety
/// As for [`clinic_open`] and [`clinic_apply`], except that the job's result is not used.
#[unsafe(no_mangle)]
unsafe extern "C" fn clinic_settle(
    format: &ArrayFormat,
    denoising: &Denoising,
    is_auto: bool,
    job: &Job,
    report: &mut Report,
) -> f64 {
    let outcome = report.on(|| {
        // SAFETY: the caller's promise.
        let settings = unsafe { denoising.settings() }?;
        let unit = if format.is_float { format.white } else { 1.0 };
        let (planes, format) = format.parse(Some(settings))?;
        let survey = Survey::new(&Inputs { planes, job }, format, settings)?;
        if is_auto { survey.choose() } else { Ok((settings.strength, survey.judge(unit))) }
    });
    let (strength, warning) = outcome.unwrap_or((f64::NAN, None));
    warning.inspect(|warning| report.write(warning));
    strength
}

/// Filters one frame into the same frame of the job's result. Any threads may call this at once.
///
/// # Safety
/// The arrays have the filter's format and the job's frames, and the result overlaps no other. It
/// has one channel for edges. The guide is there if the filter takes one.
#[unsafe(no_mangle)]
unsafe extern "C" fn clinic_apply(
    filter: &ArrayFilter,
    job: &Job,
    index: usize,
    report: &mut Report,
) -> bool {
    let ArrayFilter { ref filter, planes } = *filter;
    let write = |plane, samples: &[u8]| {
        // SAFETY: the caller's promise; `apply` has checked the index.
        unsafe { planes.layout(&job.result).unpack(samples, job.result.plane(index, plane)) }
    };
    let outcome = report.on(|| {
        devices::check_process()?;
        Ok(filter.apply(&Inputs { planes, job }, index, write)?)
    });
    outcome.is_some()
}

#[unsafe(no_mangle)]
extern "C" fn clinic_close(filter: Box<ArrayFilter>) {
    match devices::check_process() {
        Ok(()) => {
            _ = guard(|| {
                drop(filter);
                Ok(())
            });
        }
        Err(_) => std::mem::forget(filter),
    }
}

/// # Safety
/// `text` is null or a C string.
unsafe fn text(text: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

impl Denoising {
    /// # Safety
    /// `channels` is a C string.
    unsafe fn settings(&self) -> Result<Settings> {
        let parameters = Parameters {
            d: Some(self.d),
            a: Some(self.a),
            s: Some(self.s),
            h: Some(self.strength),
            // SAFETY: the caller's promise.
            channels: unsafe { text(self.channels) },
            wmode: Some(self.wmode),
            wref: Some(self.wref),
            is_guided: self.is_guided,
        };
        parameters.settings()
    }
}

impl ArrayFormat {
    /// The denoiser's settings say whether three channels are RGB or YUV.
    fn parse(&self, settings: Option<Settings>) -> Result<(Planes, Format)> {
        let &Self { width, height, has_color, is_float, sample_bytes, white } = self;
        let sample = Sample::of(is_float, sample_bytes)
            .ok_or_else(|| Failure::Argument(format!("no sample has {sample_bytes} bytes")))?;
        let color = match settings.map(|settings| settings.channels) {
            _ if !has_color => Color::Gray,
            None | Some(Channels::Auto | Channels::Rgb) => Color::Rgb,
            Some(_) => Color::Yuv([1, 1]),
        };
        let format = Format { color, ..Format::gray(width, height, sample.depth(white)) };
        Ok((Planes { sample, white: white as f32, size: [width, height] }, format))
    }
}

impl Planes {
    fn layout(self, array: &Array) -> Layout {
        let (Self { sample, white, size }, [.., down, across]) = (self, array.strides);
        Layout { sample, white, size, strides: [across, down] }
    }
}

impl Array {
    fn plane(&self, index: usize, plane: usize) -> *mut u8 {
        let [frames, channels, ..] = self.strides;
        self.start.wrapping_offset(index as isize * frames + plane as isize * channels)
    }
}

/// Only [`clinic_apply`] and [`clinic_settle`] make one, on their caller's promise.
struct Inputs<'a> {
    planes: Planes,
    job: &'a Job,
}

impl Source for Inputs<'_> {
    fn identity(&self) -> u64 {
        self.job.identity
    }

    fn frames(&self) -> usize {
        self.job.frames
    }

    fn read(&self, role: Role, index: usize, plane: usize, samples: &mut [u8]) {
        let array = match role {
            Role::Values => &self.job.values,
            Role::Guide => &self.job.guide,
        };
        // SAFETY: a filter reads only frames that the clip has, and planes that its format has.
        unsafe { self.planes.layout(array).pack(array.plane(index, plane), samples) }
    }
}

impl Report {
    fn on<T>(&mut self, work: impl FnOnce() -> Result<T>) -> Option<T> {
        let record = |failure: Failure| {
            self.blames_argument = matches!(failure, Failure::Argument(_));
            self.write(&failure.to_string());
        };
        guard(work).map_err(record).ok()
    }

    fn write(&mut self, message: &str) {
        let kept = message.floor_char_boundary(self.message.len() - 1);
        self.message[..kept].copy_from_slice(&message.as_bytes()[..kept]);
    }
}
