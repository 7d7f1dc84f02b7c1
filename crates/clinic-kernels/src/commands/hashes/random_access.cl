// CryptoNight's traffic with memory, without its arithmetic: 16 bytes are read and rewritten at
// random places in 2 MiB. No place depends on what was read.

#define PAD_BITS 17

__kernel void random_access(__global uint4 *pads, uint count, uint items_per_pad, uint steps)
{
    size_t pad = get_global_id(0) / items_per_pad;
    if (pad >= count)
        return;
    uint random = (uint)get_global_id(0) * 0x9e3779b1;
    random ^= random >> 15;
    for (uint step = 0; step < steps; step++) {
        random = random * 1664525 + 1013904223;
        pads[pad << PAD_BITS | random >> (32 - PAD_BITS)] += random;
    }
}
