//! Copies a plane between a host's memory, where it has any strides, and the packed form that the
//! filters take. Floats of every width travel as single precision.

use bytemuck::{cast_slice, cast_slice_mut};
use clinic_kernels::images::Depth;
use half::f16;
use half::slice::HalfFloatSliceExt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sample {
    U8,
    U16,
    F16,
    F32,
    F64,
}

impl Sample {
    pub(crate) fn of(is_float: bool, bytes: usize) -> Option<Self> {
        match (is_float, bytes) {
            (false, 1) => Some(Self::U8),
            (false, 2) => Some(Self::U16),
            (true, 2) => Some(Self::F16),
            (true, 4) => Some(Self::F32),
            (true, 8) => Some(Self::F64),
            _ => None,
        }
    }

    /// An integer's `white` must need all its bytes.
    pub(crate) fn depth(self, white: f64) -> Depth {
        match self {
            Self::U8 | Self::U16 => Depth::Integer(white as u16),
            Self::F16 | Self::F32 | Self::F64 => Depth::Float,
        }
    }

    fn packed_bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 => 2,
            Self::F16 | Self::F32 | Self::F64 => 4,
        }
    }
}

/// Where a plane's samples lie, from its first one. They need not be aligned.
pub(crate) struct Layout {
    pub(crate) sample: Sample,
    /// The float that is 1 when it is packed.
    pub(crate) white: f32,
    /// Along x and y.
    pub(crate) size: [usize; 2],
    /// The same, in bytes.
    pub(crate) strides: [isize; 2],
}

impl Layout {
    /// # Safety
    /// A plane of this layout can be read at `start`.
    pub(crate) unsafe fn pack(&self, start: *const u8, packed: &mut [u8]) {
        let row_bytes = self.row_bytes(packed.len());
        if self.is_packed(row_bytes) {
            // SAFETY: the plane is these bytes, without a gap.
            return unsafe { gather(start, 1, packed) };
        }
        let ([step, pitch], mut scratch) = (self.strides, Scratch::default());
        for (y, row) in (0..).zip(packed.chunks_exact_mut(row_bytes)) {
            let from = start.wrapping_offset(y * pitch);
            // SAFETY: each call reads one of the plane's rows, in the plane's type.
            unsafe {
                match self.sample {
                    Sample::U8 => gather(from, step, row),
                    Sample::U16 => gather::<u16>(from, step, cast_slice_mut(row)),
                    Sample::F32 => gather::<f32>(from, step, cast_slice_mut(row)),
                    Sample::F16 => {
                        scratch.halves.resize(self.size[0], f16::ZERO);
                        gather(from, step, &mut scratch.halves);
                        scratch.halves.convert_to_f32_slice(cast_slice_mut(row));
                    }
                    Sample::F64 => {
                        scratch.doubles.resize(self.size[0], 0.0);
                        gather(from, step, &mut scratch.doubles);
                        let pairs = cast_slice_mut::<_, f32>(row).iter_mut().zip(&scratch.doubles);
                        pairs.for_each(|(single, &double)| *single = double as f32);
                    }
                }
            }
            if self.is_scaled() {
                cast_slice_mut::<_, f32>(row).iter_mut().for_each(|value| *value /= self.white);
            }
        }
    }

    /// # Safety
    /// A plane of this layout can be written at `start`.
    pub(crate) unsafe fn unpack(&self, packed: &[u8], start: *mut u8) {
        let row_bytes = self.row_bytes(packed.len());
        if self.is_packed(row_bytes) {
            // SAFETY: the plane is these bytes, without a gap.
            return unsafe { scatter(packed, start, 1) };
        }
        let ([step, pitch], mut scratch) = (self.strides, Scratch::default());
        for (y, mut row) in (0..).zip(packed.chunks_exact(row_bytes)) {
            if self.is_scaled() {
                scratch.singles.clear();
                scratch.singles.extend(cast_slice::<_, f32>(row).iter().map(|it| it * self.white));
                row = cast_slice(&scratch.singles);
            }
            let to = start.wrapping_offset(y * pitch);
            // SAFETY: each call writes one of the plane's rows, in the plane's type.
            unsafe {
                match self.sample {
                    Sample::U8 => scatter(row, to, step),
                    Sample::U16 => scatter::<u16>(cast_slice(row), to, step),
                    Sample::F32 => scatter::<f32>(cast_slice(row), to, step),
                    Sample::F16 => {
                        scratch.halves.resize(self.size[0], f16::ZERO);
                        scratch.halves.convert_from_f32_slice(cast_slice(row));
                        scatter(&scratch.halves, to, step);
                    }
                    Sample::F64 => {
                        scratch.doubles.clear();
                        scratch
                            .doubles
                            .extend(cast_slice(row).iter().map(|&it: &f32| f64::from(it)));
                        scatter(&scratch.doubles, to, step);
                    }
                }
            }
        }
    }

    /// Of a packed plane of so many bytes, which must be this one's.
    fn row_bytes(&self, plane_bytes: usize) -> usize {
        let row_bytes = self.size[0] * self.sample.packed_bytes();
        assert_eq!(plane_bytes, row_bytes * self.size[1], "a plane is not of the filter's size");
        row_bytes
    }

    /// One long copy is faster than one for each row, as it need not read what it overwrites.
    fn is_packed(&self, row_bytes: usize) -> bool {
        matches!(self.sample, Sample::U8 | Sample::U16 | Sample::F32)
            && !self.is_scaled()
            && self.strides == [self.sample.packed_bytes(), row_bytes].map(|it| it as isize)
    }

    fn is_scaled(&self) -> bool {
        self.white != 1.0 && !matches!(self.sample, Sample::U8 | Sample::U16)
    }
}

/// One row, between two of its forms.
#[derive(Default)]
struct Scratch {
    halves: Vec<f16>,
    singles: Vec<f32>,
    doubles: Vec<f64>,
}

/// # Safety
/// As many samples as `row` has can be read at `from`, `step` bytes apart.
unsafe fn gather<T: Copy>(from: *const u8, step: isize, row: &mut [T]) {
    // SAFETY: the caller's promise.
    unsafe {
        if step == size_of::<T>() as isize {
            return from.copy_to_nonoverlapping(row.as_mut_ptr().cast(), size_of_val(row));
        }
        for (x, sample) in (0..).zip(row) {
            *sample = from.offset(x * step).cast::<T>().read_unaligned();
        }
    }
}

/// # Safety
/// As many samples as `row` has can be written at `to`, `step` bytes apart.
unsafe fn scatter<T: Copy>(row: &[T], to: *mut u8, step: isize) {
    // SAFETY: the caller's promise.
    unsafe {
        if step == size_of::<T>() as isize {
            return to.copy_from_nonoverlapping(row.as_ptr().cast(), size_of_val(row));
        }
        for (x, &sample) in (0..).zip(row) {
            to.offset(x * step).cast::<T>().write_unaligned(sample);
        }
    }
}
