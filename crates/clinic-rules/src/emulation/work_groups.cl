// The work-group functions of OpenCL C 2.0, through local memory. Each kernel that needs it declares
// the array that the macros below name, and hands it to its helpers.

CLINIC_FUNCTION uint clinic_item_at(uint x, uint y, uint z)
{
    return (z * (uint)get_local_size(1) + y) * (uint)get_local_size(0) + x;
}

CLINIC_FUNCTION uint clinic_item(void) { return clinic_item_at(get_local_id(0), get_local_id(1), get_local_id(2)); }

CLINIC_FUNCTION uint clinic_items(void) { return (uint)get_local_size(0) * (uint)get_local_size(1) * (uint)get_local_size(2); }

CLINIC_FUNCTION size_t clinic_global_item(void)
{
    size_t row = (get_global_id(2) - get_global_offset(2)) * get_global_size(1) + get_global_id(1) - get_global_offset(1);
    return row * get_global_size(0) + get_global_id(0) - get_global_offset(0);
}

// The bits that work-item `from` holds. A large group takes turns, so that a small array serves.
// Loops with barriers test at their ends: PoCL takes exponential time over barriers that may be skipped.
CLINIC_FUNCTION ulong clinic_exchange(ulong bits, uint from, __local ulong *peers)
{
    ulong result = 0;
    uint first = 0;
    do {
        if (clinic_item() - first < 256)
            peers[clinic_item() - first] = bits;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (from - first < 256)
            result = peers[from - first];
        barrier(CLK_LOCAL_MEM_FENCE);
    } while ((first += 256) < clinic_items());
    return result;
}

// Gives `with` each scalar type with its unsigned twin and its least and greatest value.
#ifdef cl_khr_fp64
#if __OPENCL_C_VERSION__ < 120
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define CLINIC_FOR_DOUBLE(with, a, b) with(double, ulong, -INFINITY, INFINITY, a, b)
#else
#define CLINIC_FOR_DOUBLE(with, a, b)
#endif
#if defined(cl_khr_fp16) && !defined(__NV_CL_C_VERSION)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define CLINIC_FOR_HALF(with, a, b) with(half, ushort, -INFINITY, INFINITY, a, b)
#else
#define CLINIC_FOR_HALF(with, a, b)
#endif
#define CLINIC_FOR_FLOATS(with, a, b) \
    with(float, uint, -INFINITY, INFINITY, a, b) CLINIC_FOR_DOUBLE(with, a, b) CLINIC_FOR_HALF(with, a, b)
#define CLINIC_FOR_INTEGERS(with, a, b)                                                    \
    with(char, uchar, CHAR_MIN, CHAR_MAX, a, b) with(uchar, uchar, 0, UCHAR_MAX, a, b)     \
    with(short, ushort, SHRT_MIN, SHRT_MAX, a, b) with(ushort, ushort, 0, USHRT_MAX, a, b) \
    with(int, uint, INT_MIN, INT_MAX, a, b) with(uint, uint, 0, UINT_MAX, a, b)            \
    with(long, ulong, LONG_MIN, LONG_MAX, a, b) with(ulong, ulong, 0, ULONG_MAX, a, b)
#define CLINIC_FOR_SCALARS(with, a, b) CLINIC_FOR_INTEGERS(with, a, b) CLINIC_FOR_FLOATS(with, a, b)

// `min` and `max` are undefined for the infinity that a fold starts from, and a NaN makes them forget
// the values before it.
#define CLINIC_EXTREME(T, U, low, high, name, with) CLINIC_FUNCTION T name(T a, T b) { return with(a, b); }
CLINIC_FOR_INTEGERS(CLINIC_EXTREME, clinic_lesser, min) CLINIC_FOR_FLOATS(CLINIC_EXTREME, clinic_lesser, fmin)
CLINIC_FOR_INTEGERS(CLINIC_EXTREME, clinic_greater, max) CLINIC_FOR_FLOATS(CLINIC_EXTREME, clinic_greater, fmax)

// What each operation does, and the value that it starts from.
#define CLINIC_DO_sum(a, b) ((a) + (b))
#define CLINIC_DO_least(a, b) clinic_lesser(a, b)
#define CLINIC_DO_most(a, b) clinic_greater(a, b)
#define CLINIC_START_sum(low, high) 0
#define CLINIC_START_least(low, high) high
#define CLINIC_START_most(low, high) low
enum { CLINIC_INCLUSIVE, CLINIC_EXCLUSIVE, CLINIC_TOTAL };
// The body of a scan over `count` places. `fetch` gives the value at another place.
#define CLINIC_SCAN(T, low, high, operation, fetch, place, count, reach)         \
    uint distance = 1;                                                           \
    do {                                                                         \
        T below = fetch(value, place - distance, peers);                         \
        value = place >= distance ? CLINIC_DO_##operation(below, value) : value; \
    } while ((distance *= 2) < reach);                                           \
    if (part == CLINIC_INCLUSIVE)                                               \
        return value;                                                           \
    value = fetch(value, part == CLINIC_TOTAL ? count - 1 : place - 1, peers);  \
    return part == CLINIC_EXCLUSIVE && place == 0 ? (T)(CLINIC_START_##operation(low, high)) : value

#define CLINIC_FROM_ITEM(T, U, low, high, name, unused)                       \
    CLINIC_FUNCTION T name(T value, uint from, __local ulong *peers)          \
    {                                                                         \
        return as_##T((U)clinic_exchange(as_##U(value), from, peers));        \
    }
CLINIC_FOR_SCALARS(CLINIC_FROM_ITEM, clinic_from_item, 0)

#define CLINIC_GROUP_FOLD(T, U, low, high, name, operation)                                                   \
    CLINIC_FUNCTION T name(T value, int part, __local ulong *peers)                                           \
    {                                                                                                         \
        CLINIC_SCAN(T, low, high, operation, clinic_from_item, clinic_item(), clinic_items(), clinic_items()); \
    }

CLINIC_FOR_SCALARS(CLINIC_GROUP_FOLD, clinic_group_sum, sum)

CLINIC_FOR_SCALARS(CLINIC_GROUP_FOLD, clinic_group_least, least)

CLINIC_FOR_SCALARS(CLINIC_GROUP_FOLD, clinic_group_most, most)

CLINIC_FUNCTION uint clinic_item_named(uint x) { return x; }
CLINIC_FUNCTION uint clinic_item_named(uint x, uint y) { return clinic_item_at(x, y, 0); }
CLINIC_FUNCTION uint clinic_item_named(uint x, uint y, uint z) { return clinic_item_at(x, y, z); }

// It orders all memory, since Mesa's compiler crashes on flags that are not constant.
CLINIC_FUNCTION void clinic_group_barrier(uint flags) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }
CLINIC_FUNCTION void clinic_group_barrier(uint flags, uint scope) { clinic_group_barrier(flags); }

CLINIC_FUNCTION size_t clinic_enqueued_size(uint dimension) { return get_local_size(dimension); }

CLINIC_FUNCTION size_t clinic_local_item(void) { return clinic_item(); }

// Under `-cl-std=CL1.2`, NVIDIA refuses a macro's `...` unless it has a name.

#define get_enqueued_local_size(dimension) clinic_enqueued_size(dimension)
#define get_global_linear_id() clinic_global_item()
#define get_local_linear_id() clinic_local_item()
#define work_group_all(holds) clinic_group_least((int)(holds) != 0, CLINIC_TOTAL, clinic_scratch)
#define work_group_any(holds) clinic_group_most((int)(holds) != 0, CLINIC_TOTAL, clinic_scratch)
#define work_group_barrier clinic_group_barrier
#define work_group_broadcast(value, ids...) clinic_from_item(+(value), clinic_item_named(ids), clinic_scratch)
#define work_group_reduce_add(value) clinic_group_sum(+(value), CLINIC_TOTAL, clinic_scratch)
#define work_group_reduce_max(value) clinic_group_most(+(value), CLINIC_TOTAL, clinic_scratch)
#define work_group_reduce_min(value) clinic_group_least(+(value), CLINIC_TOTAL, clinic_scratch)
#define work_group_scan_exclusive_add(value) clinic_group_sum(+(value), CLINIC_EXCLUSIVE, clinic_scratch)
#define work_group_scan_exclusive_max(value) clinic_group_most(+(value), CLINIC_EXCLUSIVE, clinic_scratch)
#define work_group_scan_exclusive_min(value) clinic_group_least(+(value), CLINIC_EXCLUSIVE, clinic_scratch)
#define work_group_scan_inclusive_add(value) clinic_group_sum(+(value), CLINIC_INCLUSIVE, clinic_scratch)
#define work_group_scan_inclusive_max(value) clinic_group_most(+(value), CLINIC_INCLUSIVE, clinic_scratch)
#define work_group_scan_inclusive_min(value) clinic_group_least(+(value), CLINIC_INCLUSIVE, clinic_scratch)
