// For `-cl-fast-relaxed-math`, under which the compiler takes every number for finite. `n` is 128.

kernel void sound_in_haste(global float *out, int n)
{
    out[get_global_id(0)] = n * 0.5f + get_global_id(0);
}

kernel void in_haste(global float *wide, int n)
{
    global float *own = wide + 16 * get_global_id(0);
    float zero = own[0], big = own[1] + n * 1e30f;
    own[2] = n / zero;                                          //~ numeric
    own[3] = own[2] + 1;
    own[4] = big * big + zero;                                  //~ numeric
    own[5] = sqrt((float2)(n, zero - n)).y;                     //~ numeric
}
