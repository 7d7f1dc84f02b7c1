// Each paragraph is written for four lanes, and is given the lanes that a program needs.

typedef ushort4 __attribute__((may_alias)) clinic_half4;

static inline float4 clinic_widen4(clinic_half4 bits_) { return vload_half4(0, (const half *)&bits_); }

static inline clinic_half4 clinic_round4(float4 value_) { clinic_half4 bits_; vstore_half4(value_, 0, (half *)&bits_); return bits_; }

// The product is exact. An inexact sum is rounded to an odd last bit, so that rounding twice is rounding once.
static inline float4 clinic_fma4(float4 a_, float4 b_, float4 c_)
{
    float4 product_ = a_ * b_, sum_ = product_ + c_, part_ = sum_ - product_;
    float4 error_ = (product_ - (sum_ - part_)) + (c_ - part_);
    return islessgreater(error_, 0.0f) && !(as_int4(sum_) & 1) ? nextafter(sum_, error_ * INFINITY) : sum_;
}
