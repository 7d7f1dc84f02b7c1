// The arithmetic of non-local means, on `real`s: floats, or vectors of neighbouring pixels.

#include "../samples.cl"

#ifndef LANES // The pixels in a `real`: 1 or 8
#define LANES 1
#endif
#ifndef CHANNELS
#define CHANNELS 1
#endif
#ifndef HAS_GUIDE // Distances come from another clip than the values
#define HAS_GUIDE 0
#endif
#ifndef PATCH_RADIUS
#define PATCH_RADIUS 4
#endif
#ifndef SQUARINGS // Of max(1 - x, 0), or -1 for exp(-x)
#define SQUARINGS -1
#endif
#ifndef IS_RELATIVE // Weights are in units of the largest, as no own weight hides their underflow
#define IS_RELATIVE 0
#endif
#ifndef SPAN // One tile serves SPAN by SPAN offsets
#define SPAN 5
#endif

#if LANES == 1
typedef float real;
#define larger fmax

INLINE real power_of_2(real x) {
#ifdef __NV_CL_C_VERSION
    // NVIDIA's native_exp2 spends three more instructions on denormals, whatever the options say.
    real power;
    __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
#else
    return native_exp2(x);
#endif
}
#else
typedef float8 real;

// PoCL calls library code for fmax and exp2, which takes longer than all the rest.
INLINE real larger(real a, real b) {
    return a > b ? a : b;
}

// For x <= 0: Taylor's series for the fraction, and the whole part in the exponent's bits.
INLINE real power_of_2(real x) {
    x = larger(x, -127.0f);
    const real whole = x + 0x1.8p23f, t = (x - (whole - 0x1.8p23f)) * M_LN2_F;
    const real tail = 1.0f / 6 + t * (1.0f / 24 + t * (1.0f / 120 + t * (1.0f / 720)));
    return (1.0f + t * (1.0f + t * (0.5f + t * tail))) * as_float8((as_uint8(whole) + 127) << 23);
}
#endif

#define MARGIN (2 * PATCH_RADIUS)
#define EACH_CHANNEL UNROLLED for (int channel = 0; channel < CHANNELS; channel++)

typedef struct {
    real of[CHANNELS];
} pixel;

// The neighbours of one pixel so far.
typedef struct {
    pixel sum;
    real weight;
    real best; // The largest weight, or with IS_RELATIVE the least distance
} mean;

// The frames to search, which lie in a ring.
typedef struct {
    int ring_length;
    int first_slot;
    int count;
    int own; // Which of them is filtered
} window;

// SPAN by SPAN offsets in one frame.
typedef struct {
    int frame;
    int2 least;
} block;

INLINE size_t frame_start(window frames, int frame, int2 size) {
    return (uint)(frames.first_slot + frame) % frames.ring_length * CHANNELS * area(size);
}

INLINE int count_blocks(window frames, int radius) {
    const int across = 2 * radius / SPAN + 1;
    return across * across * frames.count;
}

// The blocks are taken in a circle, from the one that holds the pixel itself.
INLINE block nth_block(int step, window frames, int radius) {
    const uint across = 2 * radius / SPAN + 1;
    const uint first = frames.own * across * across + radius / SPAN * (across + 1);
    const uint index = (first + step) % count_blocks(frames, radius);
    const int2 in_frame = (int2)(index % across, index / across % across);
    const block nth = {index / (across * across), in_frame * SPAN - radius};
    return nth;
}

INLINE bool is_neighbour(int2 offset, int frame, window frames, int radius) {
    return offset.x <= radius && offset.y <= radius && (offset.x || offset.y || frame != frames.own);
}

// The factor that is common to the channels is left to `scale`.
INLINE real difference(pixel a, pixel b) {
    real square[CHANNELS];
    EACH_CHANNEL square[channel] = (a.of[channel] - b.of[channel]) * (a.of[channel] - b.of[channel]);
#if IS_RGB
    real red = (a.of[0] + b.of[0]) * (1.0f / (6 * (PEAK ? PEAK : 1)));
    // Floats beyond 0..1 must not make a distance negative.
    if (!PEAK) red = -larger(-larger(red, 0.0f), -1.0f / 3);
    return (2.0f / 3 + red) * square[0] + 4.0f / 3 * square[1] + (1.0f - red) * square[2];
#else
    real sum = -0.0f;
    EACH_CHANNEL sum += square[channel];
    return sum;
#endif
}

// sums[i] = terms[i] + ... + terms[i + MARGIN], as the end of one stretch of terms plus the start
// of the next. A running sum would be a little cheaper, but it subtracts, and so would carry the
// rounding error of a sharp edge into the flat area beside it.
#define SUM_BOXES(terms, sums, COUNT) \
    UNROLLED for (int first = 0; first < COUNT; first += MARGIN + 1) { \
        real end = -0.0f, start = -0.0f; \
        UNROLLED for (int i = MARGIN; i >= 0; i--) { \
            end += terms[first + i]; \
            if (first + i < COUNT) sums[first + i] = end; \
        } \
        UNROLLED for (int i = 1; i <= MARGIN; i++) { \
            if (first + i < COUNT) sums[first + i] += start += terms[first + i + MARGIN]; \
        } \
    }

INLINE mean no_neighbours(void) {
    mean none;
    EACH_CHANNEL none.sum.of[channel] = 0.0f;
    none.weight = 0.0f;
    none.best = IS_RELATIVE ? FLT_MAX : FLT_EPSILON;
    return none;
}

// x is `distance` times `scale`.
INLINE void add_neighbour(mean *so_far, pixel value, real distance, float scale) {
#if IS_RELATIVE
    const real least = -larger(-distance, -so_far->best);
    const real kept = power_of_2((so_far->best - least) * (-M_LOG2E_F * scale));
    const real weight = power_of_2((distance - least) * (-M_LOG2E_F * scale));
    EACH_CHANNEL so_far->sum.of[channel] *= kept;
    so_far->weight *= kept;
    so_far->best = least;
#else
#if SQUARINGS < 0
    const real weight = power_of_2(distance * (-M_LOG2E_F * scale));
#else
    real weight = larger(1.0f - distance * scale, 0.0f);
    UNROLLED for (int i = 0; i < SQUARINGS; i++) weight *= weight;
#endif
    so_far->best = larger(weight, so_far->best);
#endif
    EACH_CHANNEL so_far->sum.of[channel] += weight * value.of[channel];
    so_far->weight += weight;
}

// A pixel stays as it is if it has no weight at all, or if a NaN or an infinity would spread to it.
INLINE pixel conclude(mean neighbours, pixel own, float own_share) {
    const real weight = neighbours.weight + own_share * neighbours.best;
    EACH_CHANNEL {
        const real value = own.of[channel];
        const real pull = neighbours.sum.of[channel] - neighbours.weight * value;
        own.of[channel] = weight >= FLT_MIN && isfinite(pull) ? value + pull / weight : value;
    }
    return own;
}
