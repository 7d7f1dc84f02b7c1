
kernel void doubles(global uint *wide, int n)
{
    global uint *own = wide + 16 * get_global_id(0);
    double big = n * 1e200;
    float sum = n * 1e30 + (long)(n * 1e16);
    KEEP((float)(big * big));                                   //~ numeric
    float narrow = big;                                         //~ numeric
    sum += big;                                                 //~ numeric
    KEEP(convert_float2((double2)(narrow, big)).y);             //~ numeric
    KEEP(convert_int_rte(n + 2147483519.5) ^ as_int(sum));      //~ numeric
    KEEP(convert_int(n + 2147483519.5));
}
