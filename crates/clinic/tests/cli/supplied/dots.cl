kernel void k(global uint *out) {
    BEGIN;
    uint y = i % 4 ? x * x : 0x80808080, near = i % 2 ? 0x7ffffff0 : 0x80000010;
    PUT(dot(as_uchar4(x), as_uchar4(y)));
    PUT(dot(as_char4(x), as_char4(y)));
    PUT(dot(as_uchar4(x), as_char4(y)));
    PUT(dot(as_char4(x), as_uchar4(y)));
    PUT(dot((float2)(i, 2), (float2)(3, i)));
    PUT(dot_acc_sat(as_uchar4(x), as_uchar4(y), -i * 4000));
    PUT(dot_acc_sat(as_char4(x), as_uchar4(y), (int)near));
    PUT(dot_4x8packed_uu_uint(x, y));
    PUT(dot_4x8packed_ss_int(x, y));
    PUT(dot_4x8packed_us_int(x, y));
    PUT(dot_4x8packed_su_int(x, y));
    PUT(dot_acc_sat_4x8packed_uu_uint(x, y, -i * 4000));
    PUT(dot_acc_sat_4x8packed_ss_int(x, y, near));
    PUT(dot_acc_sat_4x8packed_us_int(x, y, near));
    PUT(dot_acc_sat_4x8packed_su_int(x, y, near));
}
