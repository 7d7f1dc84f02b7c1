//! What the built-in functions do to memory, as their names tell.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect<'a> {
    Load(Transfer),
    Store(Transfer),
    /// With the operation, such as `add`.
    Atomic(&'a str),
    /// A second result is written through the last argument.
    Output,
    Copy,
    ReadImage,
    WriteImage,
    Barrier,
    Fence,
    /// The end of asynchronous copies.
    Wait,
    /// Another function that the whole group must call together.
    Collective,
    SubGroupBarrier,
    /// The same pointer in another address space.
    ToSpace,
}

/// The shape of a `vload` or `vstore`, in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub lanes: u64,
    pub stride: u64,
    pub alignment: u64,
}

impl<'a> Effect<'a> {
    pub fn of(name: &'a str) -> Option<Self> {
        let after = |start| name.strip_prefix(start);
        Some(match name {
            "barrier" | "work_group_barrier" => Self::Barrier,
            "sub_group_barrier" => Self::SubGroupBarrier,
            "wait_group_events" => Self::Wait,
            "async_work_group_copy" | "async_work_group_strided_copy" => Self::Copy,
            "fract" | "frexp" | "lgamma_r" | "modf" | "remquo" | "sincos" => Self::Output,
            "to_global" | "to_local" | "to_private" => Self::ToSpace,
            "mem_fence" | "read_mem_fence" | "write_mem_fence" | "atomic_work_item_fence" => {
                Self::Fence
            }
            _ if let Some(rest) = after("vload") => Self::Load(Transfer::of(rest)),
            _ if let Some(rest) = after("vstore") => Self::Store(Transfer::of(rest)),
            _ if let Some(rest) = after("atomic_").or(after("atom_")) => {
                Self::Atomic(rest.trim_start_matches("fetch_").trim_end_matches("_explicit"))
            }
            _ if name.starts_with("read_image") => Self::ReadImage,
            _ if name.starts_with("write_image") => Self::WriteImage,
            _ if name.starts_with("work_group_") => Self::Collective,
            _ => return None,
        })
    }

    /// Whether every work-item of the group must get here.
    pub fn is_for_group(self) -> bool {
        matches!(self, Self::Barrier | Self::Wait | Self::Copy | Self::Collective)
    }
}

impl Transfer {
    pub const ONE: Self = Self { lanes: 1, stride: 1, alignment: 1 };

    /// From what follows `vload` or `vstore`, such as `a_half3_rte`.
    fn of(suffix: &str) -> Self {
        let digits = suffix.trim_matches(|character: char| !character.is_ascii_digit());
        let lanes: u64 = digits.parse().unwrap_or(1);
        if suffix.starts_with("a_") {
            let whole = lanes.next_power_of_two();
            Self { lanes, stride: whole, alignment: whole }
        } else {
            Self { lanes, stride: lanes, alignment: 1 }
        }
    }
}
