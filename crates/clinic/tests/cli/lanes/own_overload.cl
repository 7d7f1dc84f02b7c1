// The program adds one overload, and calls AMD's own too.
#pragma OPENCL EXTENSION cl_amd_media_ops : enable
#pragma OPENCL EXTENSION cl_amd_media_ops2 : enable
__attribute__((overloadable)) ulong amd_bitalign(ulong hi, ulong lo, ulong s) { return lo >> s | hi << (64 - s); }
__kernel void k(__global uint *out) {
    uint i = get_global_id(0), x = 0x12345678 + i;
    out[i] = amd_bitalign(x, x, 8u) + amd_bfe(3u, 0u, 1u);
}
