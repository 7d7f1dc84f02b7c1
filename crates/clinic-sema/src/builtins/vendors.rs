//! The functions of AMD's, Intel's and Arm's extensions, and those that every Clang has.

use super::family::Shape::{Element, Images, Of, Pointer, T};
use super::family::*;
use crate::types::Access::{Read, ReadWrite, Write};
use crate::types::Scalar::{
    Char, Double, Float, Half, Int, Long, Short, UChar, UInt, ULong, UShort,
};
use crate::types::{Image, Qualifiers, Space};

const MEDIA: &str = "cl_amd_media_ops";
const MEDIA2: &str = "cl_amd_media_ops2";
/// Not a real extension: the prefix of these functions' names serves as their capability.
const GCN: &str = "__builtin_amdgcn_";
const INTEL: &str = "cl_intel_subgroups";
const INTEL_SHORT: &str = "cl_intel_subgroups_short";
const INTEL_CHAR: &str = "cl_intel_subgroups_char";
const INTEL_LONG: &str = "cl_intel_subgroups_long";

/// Intel's shuffles of the types in one extension.
macro_rules! shuffles {
    ($extension:ident, $elements:expr, $lanes:expr) => {
        &[
            family("intel_sub_group_shuffle intel_sub_group_shuffle_xor", T, &[T, UINT])
                .over($elements, $lanes)
                .needs($extension),
            family("intel_sub_group_shuffle_down intel_sub_group_shuffle_up", T, &[T, T, UINT])
                .over($elements, $lanes)
                .needs($extension),
        ]
    };
}

/// Intel's collective functions of the narrow types in one extension.
macro_rules! collectives {
    ($extension:ident, $elements:expr) => {
        &[
            family("intel_sub_group_broadcast", T, &[T, UINT])
                .over($elements, &[1, 2, 3, 4, 8])
                .needs($extension),
            family(INTEL_FOLDS, T, &[T]).over($elements, SCALAR).needs($extension),
        ]
    };
}

const INTEL_FOLDS: &str = "intel_sub_group_reduce_add intel_sub_group_reduce_max intel_sub_group_reduce_min \
    intel_sub_group_scan_exclusive_add intel_sub_group_scan_exclusive_max intel_sub_group_scan_exclusive_min \
    intel_sub_group_scan_inclusive_add intel_sub_group_scan_inclusive_max intel_sub_group_scan_inclusive_min";

/// Intel's block reads and writes, whose names end in their element and lanes.
macro_rules! blocks {
    ($extension:ident, $suffix:literal, $element:ident) => {
        blocks!($extension, $suffix, $element, 1 "", 2 "2", 4 "4", 8 "8")
    };
    ($extension:ident, $suffix:literal, $element:ident, $($lanes:literal $digits:literal),+) => {
        &[$(
            family(concat!("intel_sub_group_block_read", $suffix, $digits), T, &[Pointer(Qualifiers::CONST, &[Space::Global], &Element)])
                .over(&[$element], &[$lanes]).needs($extension),
            family(concat!("intel_sub_group_block_read", $suffix, $digits), T, &[Images(&[Image::D2], &[Read, ReadWrite]), PLACE])
                .over(&[$element], &[$lanes]).needs($extension),
            family(concat!("intel_sub_group_block_write", $suffix, $digits), VOID, &[Pointer(Qualifiers::NONE, &[Space::Global], &Element), T])
                .over(&[$element], &[$lanes]).needs($extension),
            family(concat!("intel_sub_group_block_write", $suffix, $digits), VOID, &[Images(&[Image::D2], &[Write, ReadWrite]), PLACE, T])
                .over(&[$element], &[$lanes]).needs($extension),
        )+]
    };
}

const PLACE: Shape = exactly(Int, 2);
const ULONG: Shape = exactly(ULong, 1);

#[rustfmt::skip]
pub(super) const FAMILIES: &[&[Family]] = &[
    &[
        family("amd_pack", UINT, &[exactly(Float, 4)]).needs(MEDIA),
        family("amd_unpack0 amd_unpack1 amd_unpack2 amd_unpack3", Of(Float), &[T]).over(&[UInt], ANY_LANES).needs(MEDIA),
        family("amd_bitalign amd_bytealign amd_lerp amd_sad amd_sadhi", T, &[T, T, T]).over(&[UInt], ANY_LANES).needs(MEDIA),
        family("amd_sad4", UINT, &[UINT4, UINT4, UINT]).needs(MEDIA),
        family("amd_msad amd_sadd amd_sadw", T, &[T, T, T]).over(&[UInt], ANY_LANES).needs(MEDIA2),
        family("amd_mqsad amd_qsad", T, &[T, Of(UInt), T]).over(&[ULong], ANY_LANES).needs(MEDIA2),
        family("amd_bfm", T, &[T, T]).over(&[UInt], ANY_LANES).needs(MEDIA2),
        family("amd_bfe", T, &[T, Of(UInt), Of(UInt)]).over(INT_AND_UINT, ANY_LANES).needs(MEDIA2),
        family("amd_max3 amd_median3 amd_min3", T, &[T, T, T]).over(&[Int, UInt, Float], ANY_LANES).needs(MEDIA2),
        family("popcnt", T, &[T]).over(INTEGERS, ANY_LANES).needs("cl_amd_popcnt"),
    ],
    &[
        family("__builtin_amdgcn_alignbit __builtin_amdgcn_alignbyte __builtin_amdgcn_lerp __builtin_amdgcn_msad_u8 \
            __builtin_amdgcn_perm __builtin_amdgcn_sad_hi_u8 __builtin_amdgcn_sad_u16 __builtin_amdgcn_sad_u8 \
            __builtin_amdgcn_sbfe __builtin_amdgcn_ubfe", UINT, &[UINT, UINT, UINT]).needs(GCN),
        family("__builtin_amdgcn_mqsad_pk_u16_u8 __builtin_amdgcn_qsad_pk_u16_u8", ULONG, &[ULONG, UINT, ULONG]).needs(GCN),
        family("__builtin_amdgcn_cvt_pk_u8_f32", UINT, &[FLOAT, UINT, UINT]).needs(GCN),
        family("__builtin_amdgcn_fmed3f", FLOAT, &[FLOAT, FLOAT, FLOAT]).needs(GCN),
        family("__builtin_amdgcn_cosf __builtin_amdgcn_exp2f __builtin_amdgcn_fractf __builtin_amdgcn_logf \
            __builtin_amdgcn_rcpf __builtin_amdgcn_rsqf __builtin_amdgcn_sinf __builtin_amdgcn_sqrtf", FLOAT, &[FLOAT]).needs(GCN),
        family("__builtin_amdgcn_ldexpf", FLOAT, &[FLOAT, INT]).needs(GCN),
        family("__builtin_amdgcn_sdot4", INT, &[INT, INT, INT, BOOL]).needs(GCN),
        family("__builtin_amdgcn_udot4", UINT, &[UINT, UINT, UINT, BOOL]).needs(GCN),
    ],
    &[
        family("__builtin_amdgcn_ds_bpermute __builtin_amdgcn_ds_permute __builtin_amdgcn_ds_swizzle \
            __builtin_amdgcn_readlane", INT, &[INT, INT]).needs(GCN),
        family("__builtin_amdgcn_readfirstlane", INT, &[INT]).needs(GCN),
        family("__builtin_amdgcn_mbcnt_hi __builtin_amdgcn_mbcnt_lo __builtin_amdgcn_mov_dpp8", UINT, &[UINT, UINT]).needs(GCN),
        family("__builtin_amdgcn_mov_dpp", INT, &[INT, INT, INT, INT, BOOL]).needs(GCN),
        family("__builtin_amdgcn_update_dpp", INT, &[INT, INT, INT, INT, INT, BOOL]).needs(GCN),
        family("__builtin_amdgcn_ballot_w32", UINT, &[BOOL]).needs(GCN),
        family("__builtin_amdgcn_ballot_w64", ULONG, &[BOOL]).needs(GCN),
        family("__builtin_amdgcn_read_exec", ULONG, &[]).needs(GCN),
        family("__builtin_amdgcn_read_exec_hi __builtin_amdgcn_read_exec_lo __builtin_amdgcn_wavefrontsize", UINT, &[]).needs(GCN),
        family("__builtin_amdgcn_sicmp", ULONG, &[T, T, INT]).over(&[Int], SCALAR).needs(GCN),
        family("__builtin_amdgcn_uicmp", ULONG, &[T, T, INT]).over(&[UInt], SCALAR).needs(GCN),
        family("__builtin_amdgcn_sicmpl", ULONG, &[T, T, INT]).over(&[Long], SCALAR).needs(GCN),
        family("__builtin_amdgcn_uicmpl", ULONG, &[T, T, INT]).over(&[ULong], SCALAR).needs(GCN),
        family("__builtin_amdgcn_fcmpf", ULONG, &[T, T, INT]).over(&[Float], SCALAR).needs(GCN),
        family("__builtin_amdgcn_wave_barrier", VOID, &[]).needs(GCN),
    ],
    shuffles!(INTEL, &[Int, UInt, Float], ANY_LANES),
    shuffles!(INTEL, &[Long, ULong, Half, Double], SCALAR),
    shuffles!(INTEL_SHORT, &[Short, UShort], ANY_LANES),
    shuffles!(INTEL_CHAR, &[Char, UChar], ANY_LANES),
    collectives!(INTEL_SHORT, &[Short, UShort]),
    collectives!(INTEL_CHAR, &[Char, UChar]),
    blocks!(INTEL, "", UInt),
    blocks!(INTEL_SHORT, "_ui", UInt),
    blocks!(INTEL_SHORT, "_us", UShort),
    blocks!(INTEL_CHAR, "_uc", UChar, 1 "", 2 "2", 4 "4", 8 "8", 16 "16"),
    blocks!(INTEL_LONG, "_ul", ULong),
    &[
        family("arm_dot", INT, &[T, T]).over(&[Char], &[4]).needs("cl_arm_integer_dot_product_int8"),
        family("arm_dot", UINT, &[T, T]).over(&[UChar], &[4]).needs("cl_arm_integer_dot_product_int8"),
        family("arm_dot_acc", INT, &[T, T, INT]).over(&[Char], &[4]).needs("cl_arm_integer_dot_product_accumulate_int8"),
        family("arm_dot_acc", UINT, &[T, T, UINT]).over(&[UChar], &[4]).needs("cl_arm_integer_dot_product_accumulate_int8"),
        family("arm_dot_acc", INT, &[T, T, INT]).over(&[Short], &[2]).needs("cl_arm_integer_dot_product_accumulate_int16"),
        family("arm_dot_acc", UINT, &[T, T, UINT]).over(&[UShort], &[2]).needs("cl_arm_integer_dot_product_accumulate_int16"),
        family("arm_dot_acc_sat", INT, &[T, T, INT]).over(&[Char], &[4]).needs("cl_arm_integer_dot_product_accumulate_saturate_int8"),
        family("arm_dot_acc_sat", UINT, &[T, T, UINT]).over(&[UChar], &[4]).needs("cl_arm_integer_dot_product_accumulate_saturate_int8"),
    ],
    &[
        family("__builtin_expect", T, &[T, T]).over(&[Long], SCALAR),
        family("__builtin_trap __builtin_unreachable", VOID, &[]),
        family("__builtin_assume", VOID, &[BOOL]),
        family("__builtin_clz __builtin_ctz __builtin_popcount", INT, &[UINT]),
        family("__builtin_clzl __builtin_ctzl __builtin_popcountl", INT, &[ULONG]),
        family("__builtin_bitreverse32 __builtin_bswap32", UINT, &[UINT]),
        family("__builtin_bitreverse64 __builtin_bswap64", ULONG, &[ULONG]),
        family("__builtin_huge_valf __builtin_inff", FLOAT, &[]),
    ],
];
