//! Build options with which a checked kernel is faster, and right only for some launches.

use crate::{Extent, Kernel, Origin};

/// What is known of one launch.
pub struct LaunchFacts<'a> {
    /// Empty if the driver chooses.
    pub group: &'a [usize],
    /// The extent of each of [`Kernel::objects`].
    pub extents: &'a [Extent],
    /// For each of [`Kernel::marked_buffers`], whether it may have marks.
    pub has_marks: &'a [bool],
    /// No access can be out of bounds or misaligned.
    pub is_proved: bool,
}

impl Kernel {
    /// The options that apply to most launches of most kernels, and also make the build faster.
    pub fn common_options(&self, launch: &LaunchFacts) -> String {
        let is_apart = self.checks.races && self.has_separate_buffers(launch.extents);
        if is_apart { " -D__CLINIC_APART" } else { "" }.to_owned()
    }

    /// [`Self::common_options`], and all others that apply to this launch.
    pub fn options_for(&self, launch: &LaunchFacts) -> String {
        let mut options = self.common_options(launch);
        if launch.is_proved {
            options += " -D__CLINIC_PROVED";
        } else if self.uses_group_size && !launch.group.is_empty() {
            let last = |axis: usize| launch.group.get(axis).map_or(0, |it| it.saturating_sub(1));
            options.extend([0, 1, 2].map(|axis| format!(" -D__CLINIC_LAST_{axis}={}", last(axis))));
        }
        let mut buffers = self.marked_buffers().zip(launch.has_marks);
        if self.checks.unwritten && buffers.all(|((_, it), has_marks)| it.is_written || !has_marks)
        {
            options += " -D__CLINIC_INPUTS_ARE_WRITTEN";
        }
        options
    }

    /// Whether no aliasing between buffers changes the granule that the kernel's own writes to each
    /// call for.
    fn has_separate_buffers(&self, extents: &[Extent]) -> bool {
        let all = self.objects.iter().zip(extents);
        let buffers = all.filter(|(shared, _)| matches!(shared.source, Origin::Buffer(_)));
        buffers.clone().all(|(shared, extent)| match extent.allocation {
            0 => extent.size == 0,
            own => {
                let mut aliases = buffers.clone().filter(|(_, other)| other.allocation == own);
                aliases.all(|(alias, _)| alias.granule == shared.granule)
            }
        })
    }
}
