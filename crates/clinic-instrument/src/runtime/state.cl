// The state of a work-item. `mod.rs` defines the macros in capitals before it.

// Intel's CPU runtime runs work-items as the lanes of a vector. With the checks in its loop, a lane
// that has taken a lock may wait there for the lanes that have not. And the search for races takes
// long to compile that way.
#ifdef cl_intel_vec_len_hint
#define __clinic_scalar __attribute__((intel_vec_len_hint(1)))
#else
#define __clinic_scalar
#endif

// NVIDIA's compilers 575 and 580 can give two live arrays the same stack slot, once the checks have
// taken their addresses. They share slots by Clang's lifetime markers, and Clang emits none in a
// function that has an indirect jump, even one that is never evaluated.
#ifdef __NV_CL_C_VERSION
#define __clinic_enter_function (void)sizeof(({ goto *&&__clinic_here; __clinic_here: 0; }))
#else
#define __clinic_enter_function
#endif

// For a loop that must not be unrolled. Rusticl cannot link a unit that has such a pragma.
#ifdef __CLINIC_IS_LLVMPIPE
#define __clinic_rolled
#else
#define __clinic_rolled _Pragma("unroll 1")
#endif

// The object that a pointer came from.
typedef struct {
    ulong base, size;
    uint object;
#ifdef __CLINIC_RACES
    // Unless `granule` is 0, the shadow of an address is the cell `cells + (address >> shift)`.
    uint granule;
    ulong cells;
#endif
#ifdef __CLINIC_UNWRITTEN_USES
    // If it has marks, the first of them is that of the address `marked`.
    __private uchar *own_marks;
    __global uchar *shared_marks;
    ulong marked;
#endif
} __clinic_bounds;

// One for each work-item. Every function takes a pointer to it as its last parameter.
typedef struct {
    __global __clinic_log *log;
    // The bounds of a call's pointer arguments, and then in the first place those of its result.
    __clinic_bounds passed[__CLINIC_PASSED];
    struct __clinic_exposed *exposed;
    // A staging buffer for misaligned accesses. One for all sites keeps the frame small.
    __private uchar *room;
    __CLINIC_STATE_OF_CHECKS
    // The end of this member's lifetime keeps the kernel's last branch apart from a dry run's
    // `return`. If the two share a block after a barrier, PoCL 3.1 sends all work-items the way of
    // the first.
    uint __clinic_opaque until_exit;
} __clinic_state;

// Declares `__clinic`. Rusticl aligns a private array only for its elements, whatever its attributes say.
#define __clinic_enter_kernel                                                                     \
    if (__clinic_begin(__clinic_the_log, __clinic_mirror, __clinic_slabs.w))                      \
        return;                                                                                   \
    ulong __clinic_room[__CLINIC_ROOM_WORDS] __attribute__((aligned(__CLINIC_ROOM_ALIGNMENT)));   \
    __clinic_state __clinic_own, *__clinic = &__clinic_own;                                       \
    __clinic->log = __clinic_the_log;                                                             \
    __clinic->room = (__private uchar *)__clinic_room;                                            \
    __clinic->until_exit = 0

__clinic_hot __clinic_bounds __clinic_object(ulong base, ulong size, uint object)
{
    __clinic_bounds bounds = {base, size, object};
    return bounds;
}

#define __clinic_null __clinic_object(0, 0, __CLINIC_NULL)
#define __clinic_unknown __clinic_object(0, ~0UL, __CLINIC_UNKNOWN)

// The work-item's number in its group, the group's in the launch, and the size of the group.
#define __clinic_member()                                                                         \
    (uint)((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) +          \
           get_local_id(0))
#define __clinic_group()                                                                          \
    (((ulong)get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) +         \
     get_group_id(0))
#define __clinic_group_size() (uint)(get_local_size(0) * get_local_size(1) * get_local_size(2))

__clinic_hot bool __clinic_is_leader(void)
{
    return (get_local_id(0) | get_local_id(1) | get_local_id(2)) == 0;
}

// Bounds that let every access pass. The log notes that they were used.
__clinic_hot __clinic_bounds __clinic_unbounded(__clinic_state *state, uint site)
{
    __clinic_flag(state->log, unbounded, site + 1);
    return __clinic_unknown;
}

__clinic_hot void __clinic_report(__clinic_state *state, uint site, uint kind, uint object,
                                  ulong offset, ulong extent, ulong size)
{
    __clinic_write(state->log, site, kind, object, offset, extent, size, __clinic_id_in_caller(0),
                   __clinic_id_in_caller(1), __clinic_id_in_caller(2));
}
