// `a` has 128 words, `wide` 2048 and `l` 64, and `n` is 128. The kernels whose names begin with
// `sound` come first. A fault's result goes into `wide`, so that the compiler keeps it.

#define KEEP(value) own[0] ^= as_uint(value)
#define FLOAT_MOST 3.4028235e38f

typedef struct __attribute__((packed)) { char tag; float weight; } Packed;

// In each sum the product's last bits cancel, so the result shows whether the two were fused.
kernel void sound_floats(global uint *out, global uint *a, global float4 *wide)
{
    int i = get_global_id(0), calls = 0;
    float x = 1 + (a[i] & 0xFFFF) / 65536.0f, y = 3 - x, z = -as_float(as_uint(x * y) ^ 1);
    const int count = 2 * 2 + (1 ? 0 : 1 / 0);
    float sums[count] = {x * y + z, -z - x * y, -(x * y) - z, (float)(x * y) + (calls++, z * 1)};
    float4 v = (float4)(x, y, z, 1);
    v = v * y + (float4)(z);
    wide[i] = (float4)(sums[0], sums[1], sums[2], sums[3]);
    wide[128 + i] = z;
    wide[128 + i].xy += v.zw * x;
    z += (count == 4 ? x * y : 0);
    // What is infinite on purpose, or passed on, is no fault.
    float most = 1.0f / 0.0f, passed = sqrt(-most * x + 1) * 2 + exp(INFINITY * x) / (x - x);
    wide[256 + i] = v + z + sqrt(x - 1) + dot(v, v) + (FLOAT_MOST - x > 0) + (x < most);
    out[i] = calls + isnan(passed);
}

kernel void sound_integers(global uint *out, global int *a, global int *wide, int n)
{
    int i = get_global_id(0), most = INT_MAX - 128 + n, least = -most - 1, next = 0;
    global int *own = wide + 16 * i;
    char narrow = n - 1;
    own[next++] = (most - 1 + 1 + least) * ((least + 1) / -(n / 128)) + -(least + 1) % n;
    own[next++] = (i & 1) && a[i] / (i & 1) > 0 ? (long)most * most >> 40 : ++narrow;
    own[next++] = (uint)most * 3 + mad24(n << 15, -2, i) + mul24(0xFFFFFFu, (uint)i);
    own[next++] = (int)(-2147483648.0f * (n / 128)) + (uint)(-0.9f * (n / 128));
    own[next++] = convert_uchar_rte(n * 2 - 0.6f) + convert_int_sat(n * 1e20f) % 7;
    own[next++ - 1] /= n / 64;
    vstore_half(n + 65391.0f, 0, (global half *)(own + 8));
    vstore_half_rtz(n * 1e9f, 1, (global half *)(own + 8));
    switch (i * 2 / n + 1) {
    case 4 / 2 - 1:
        next *= 3;
    }
    out[i] = next;
}

float mean(float sum, int count)
{
    return sum / count;                                         //~ numeric
}

kernel void not_finite(global uint *wide, int n)
{
    global uint *own = wide + 16 * get_global_id(0);
    float zero = n - 128, big = n * 1e30f, most = FLOAT_MOST - zero;
    float first = mean(zero, n - 128), passed = 2 * first + 1;
    KEEP(passed);
    KEEP(big * big);                                            //~ numeric
    KEEP(-most - most);                                         //~ numeric
    KEEP(zero +
         big * big);                                            //~ numeric
    KEEP(most +                                                 //~ numeric
         big * 1e6f);
    KEEP(sqrt(zero - 5));                                       //~ numeric
    KEEP(native_log(zero));                                     //~ numeric
    KEEP(ldexp(big, n));                                        //~ numeric
    float4 v = (float4)(1, 2, zero, big);
    KEEP((3 / v).z);                                            //~ numeric
    KEEP(dot(v, v));                                            //~ numeric
    v.yw *= big;                                                //~ numeric
    KEEP(v.w);
    Packed packed = {1, most};
    packed.weight += big * 1e6f;                                //~ numeric
    KEEP(packed.weight);
    ((global float2 *)own + 1)->y /= zero;                      //~ numeric
    vstore_half2((float2)(1, n + 65392), 4, (global half *)own); //~ numeric
}

kernel void bad_integers(global uint *out, global int *wide, int n)
{
    global int *own = wide + 16 * get_global_id(0);
    int zero = n - 128, most = INT_MAX - zero, least = -most - 1, next = 1;
    KEEP(n / zero);                                             //~ numeric
    if (n % (uint)zero == 1)                                    //~ numeric
        KEEP(1);
    KEEP(least / (zero - 1));                                   //~ numeric
    own[next++] %= zero;                                        //~ numeric
    own[2] = least;
    own[2] /= zero - 1;                                         //~ numeric
    KEEP(((int3)(n) / (int3)(1, zero, 2)).y);                   //~ numeric
    KEEP(most + next);                                          //~ numeric
    KEEP(n > 0 ? least - 1 : 0);                                //~ numeric
    KEEP(-least);                                               //~ numeric
    KEEP((int)((long)most * most * 4 >> 32));                   //~ numeric
    KEEP((short2)(1, n) * (short)256);                          //~ numeric
    KEEP(mul24(n << 16, 2));                                    //~ numeric
    int2 pair = (int2)(0, least);
    pair[next - 1]--;                                           //~ numeric
    KEEP(pair.y);
    KEEP(++most);                                               //~ numeric
    KEEP((int)(n * 16777216.0f));                               //~ numeric
    uchar byte = n * 2.0f;                                      //~ numeric
    KEEP(convert_ushort2_rtn((float2)(byte, zero - 0.5f)));     //~ numeric
    own[3] += n * 1e10f;                                        //~ numeric
    out[get_global_id(0)] = next ^ 2;
}

int after_all(int value)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

// The second group passes through the branch inactive, with operands that it never computed.
kernel void beside_other_checks(global uint *out, global uint *a, int n)
{
    int i = get_global_id(0);
    if (i < 64) {
        float ratio = 1.0f / after_all(n);
        out[i] = ratio * after_all(n) + 1;
    }
    int beyond = a[n + i];                                      //~ out-of-bounds
    out[i] += n / beyond;                                       //~ numeric
}
