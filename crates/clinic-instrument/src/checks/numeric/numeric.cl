// Numeric faults. Each is tested lane by lane, on scalars, in terms of `__clinic_lane`.

#define __clinic_each_lane(lanes) for (uint __clinic_lane = 0; __clinic_lane < lanes; __clinic_lane++)

#define __clinic_test_scalar(is_fault, report)                                                    \
    if (!__clinic_likely(!(is_fault))) {                                                          \
        uint __clinic_lane = 0;                                                                   \
        report;                                                                                   \
    }

// One report stands outside the loop, so that unrolling does not multiply it.
#define __clinic_test_vector(lanes, is_fault, report)                                             \
    {                                                                                             \
        uint __clinic_lane, __clinic_faults = 0;                                                  \
        __clinic_each_lane(lanes) __clinic_faults |= (uint)(is_fault) << __clinic_lane;           \
        if (!__clinic_likely(__clinic_faults == 0)) {                                             \
            __clinic_lane = __clinic_first_bit(__clinic_faults);                                  \
            report;                                                                               \
        }                                                                                         \
    }

__clinic_hot uint __clinic_first_bit(uint bits)
{
    return 31 - clz(bits & -bits);
}

// Under finite math, a compiler also folds a test of a number's bits, unless `volatile` hides where
// they came from.
#if defined(__FAST_RELAXED_MATH__) || __FINITE_MATH_ONLY__
#define __clinic_as_word(word, value)                                                             \
    ({ volatile word __clinic_word = __builtin_astype(value, word); __clinic_word; })
#else
#define __clinic_as_word(word, value) __builtin_astype(value, word)
#endif

// In these, `bits` are those of a floating-point number of `size` bytes.

__clinic_hot ulong __clinic_magnitude(ulong bits, uint size)
{
    return bits & ~0UL >> (65 - 8 * size);
}

__clinic_hot ulong __clinic_infinity(uint size)
{
    return size == 2 ? 0x7C00UL : size == 4 ? 0x7F800000UL : 0x7FF0000000000000UL;
}

__clinic_hot bool __clinic_is_finite(ulong bits, uint size)
{
    return __clinic_magnitude(bits, size) < __clinic_infinity(size);
}

__clinic_hot uint __clinic_nan_flag(ulong bits, uint size)
{
    return __clinic_magnitude(bits, size) > __clinic_infinity(size) ? __CLINIC_IS_NAN : 0;
}

// The limits are magnitudes, one for each sign. A NaN exceeds them.
__clinic_hot bool __clinic_exceeds(ulong bits, uint size, ulong positive, ulong negative)
{
    return __clinic_magnitude(bits, size) > (bits >> (8 * size - 1) ? negative : positive);
}

// The lane of the greatest magnitude, which is finite only if all are.
#define __clinic_largest(lanes, type, word, value)                                                \
    ({                                                                                            \
        word __clinic_most = 0;                                                                   \
        __clinic_each_lane(lanes) {                                                               \
            word __clinic_next = __clinic_as_word(word, value);                                   \
            if ((word)(__clinic_next << 1) > (word)(__clinic_most << 1))                          \
                __clinic_most = __clinic_next;                                                    \
        }                                                                                         \
        __builtin_astype(__clinic_most, type);                                                    \
    })

// In these, the operands are signed integers of `width` bits. None of the tests overflows itself.

__clinic_hot bool __clinic_is_wider(long value, uint width)
{
    return (ulong)value + (1UL << (width - 1)) > ~0UL >> (64 - width);
}

__clinic_hot bool __clinic_sum_overflows(long left, long right, uint width)
{
    long sum = (ulong)left + (ulong)right;
    return width < 64 ? __clinic_is_wider(sum, width) : ((left ^ sum) & (right ^ sum)) < 0;
}

__clinic_hot bool __clinic_difference_overflows(long left, long right, uint width)
{
    long rest = (ulong)left - (ulong)right;
    return width < 64 ? __clinic_is_wider(rest, width) : ((left ^ right) & (left ^ rest)) < 0;
}

__clinic_hot bool __clinic_product_overflows(long left, long right, uint width)
{
    long low = (ulong)left * (ulong)right;
    return width < 64 ? __clinic_is_wider(low, width) : mul_hi(left, right) != low >> 63;
}

__clinic_hot bool __clinic_quotient_overflows(long left, long right, uint width)
{
    return right == -1 && left == (long)(~0UL << (width - 1));
}
