// What the image kernels share. A picture is a run of planes, and a plane a run of rows, without gaps.

#ifndef SAMPLE
#define SAMPLE uchar
#endif
#ifndef PEAK // White, or 0 for floats, whose white is 1 and which are neither rounded nor saturated
#define PEAK 255
#endif
#ifndef IS_RGB
#define IS_RGB 0
#endif

// Arrays stay in registers only if every index is a constant.
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define INLINE static inline __attribute__((always_inline))

INLINE size_t area(int2 size) {
    return (size_t)size.x * size.y;
}

// Borders are replicated.
INLINE uint place(int x, int y, int2 size) {
    return clamp(y, 0, size.y - 1) * size.x + clamp(x, 0, size.x - 1);
}

INLINE SAMPLE to_sample(float value) {
#if PEAK
    // The sum has no bits for a fraction, so it is rounded, and its low bits are the integer.
    return as_int((value < PEAK ? value : PEAK) + 0x1.8p23f);
#else
    return value;
#endif
}
