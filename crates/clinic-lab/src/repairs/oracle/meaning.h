// OpenCL C in terms of C. A vector is one of its lanes, and a kernel runs once for each lane, so C's
// conversions apply lane by lane. Math functions are C's own.

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define __global
#define __constant const

#define TYPE(name, type) typedef type name##2, name##3, name##4, name##8, name##16, cl_##name;
typedef unsigned char uchar;
TYPE(char, char) TYPE(uchar, uchar) TYPE(short, short) TYPE(ushort, ushort) TYPE(int, int)
TYPE(uint, uint) TYPE(long, long) TYPE(ulong, ulong) TYPE(float, float) TYPE(double, double)

static size_t item, lane;
#define get_global_id(axis) item
#define get_local_id(axis) item
#define get_global_size(axis) ((size_t)ITEMS)

// Some constructs have a second reading that is as good as C's. The program runs once for each.
static bool is_rival;
#define EITHER(in_c, rival) (is_rival ? (rival) : (in_c))

// In the rival reading integers are compared by their values, whatever their signs.
#define IS_INTEGER(x) (__builtin_classify_type(x) == __builtin_classify_type(0))
#define LESS(a, b) (is_rival && IS_INTEGER(a + b) ? (__int128)a < (__int128)b : a < b)

#define min(x, y) ({ __auto_type a_ = (x); __auto_type b_ = (y); LESS(b_, a_) ? b_ : a_; })
#define max(x, y) ({ __auto_type a_ = (x); __auto_type b_ = (y); LESS(a_, b_) ? b_ : a_; })
#define clamp(x, low, high) ({ \
    __auto_type a_ = (x); __auto_type b_ = (low); __auto_type c_ = (high); \
    typedef __typeof__(a_ + b_ + c_) common_; \
    LESS(a_, b_) ? (common_)b_ : LESS(c_, a_) ? (common_)c_ : (common_)a_; })
#define abs_diff(x, y) ({ __auto_type a_ = (x); __auto_type b_ = (y); \
    (ulong)(LESS(a_, b_) ? (ulong)b_ - (ulong)a_ : (ulong)a_ - (ulong)b_); })

// C has nothing like these, so they have their mathematical values.
#define mul24(a, b) ((long)(a) * (long)(b))
#define mad24(a, b, c) (mul24(a, b) + (long)(c))
#define hadd(a, b) (((__int128)(a) + (b)) >> 1)
#define rhadd(a, b) (((__int128)(a) + (b) + 1) >> 1)

// These work in the type of their first operand, which is unsigned.
#define BITS(x) (8 * sizeof(x))
#define ONES(x) ((__typeof__(x))-1)
#define rotate(x, n) ({ __auto_type a_ = (x); unsigned n_ = (n) & (BITS(a_) - 1); \
    (__typeof__(a_))((ulong)a_ << n_ | (ulong)a_ >> (-n_ & (BITS(a_) - 1))); })
#define mul_hi(x, y) ((__typeof__(x))((unsigned __int128)(x) * (y) >> BITS(x)))
#define add_sat(x, y) ((__typeof__(x))min((__int128)(x) + (y), ONES(x)))
#define sub_sat(x, y) ((__typeof__(x))max((__int128)(x) - (y), 0))
#define bitselect(x, y, mask) ((__typeof__(x))(((x) & ~(ulong)(mask)) | ((y) & (ulong)(mask))))

#define select(a, b, condition) ((condition) ? (b) : (a))

static _Alignas(128) uchar arena[ARENA];

#define LAUNCH(number, lanes, call) \
    fprintf(stderr, "%d\n", number); \
    for (lane = 0; lane < lanes; lane++) \
        for (item = 0; item < ITEMS; item++) call

void launch_all(void);

int main(int count, char **arguments) {
    is_rival = count > 1;
    if (fread(arena, ARENA, 1, stdin) != 1) return 1;
    launch_all();
    return fwrite(arena, ARENA, 1, stdout) != 1;
}
