// Takes the word that starts `shift` bits into a pair of words, and then its second byte.
#pragma OPENCL EXTENSION cl_amd_media_ops : enable
#pragma OPENCL EXTENSION cl_amd_media_ops2 : enable

kernel void window(global const uint2 *pairs, global uint *bytes, uint shift) {
    const uint2 pair = pairs[get_global_id(0)];
    const uint word = amd_bitalign(pair.hi, pair.lo, shift);
    bytes[get_global_id(0)] = amd_bfe(word, 8u, 8u);
}
