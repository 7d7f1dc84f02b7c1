// Keccak-f[1600], and the sponge that CryptoNight starts with. One work-item takes one state.

#ifdef cl_amd_media_ops
#pragma OPENCL EXTENSION cl_amd_media_ops : enable
#endif

#define KECCAK_LANES 25
#define KECCAK_RATE 17

// Two funnel shifts, where a GPU has no 64-bit rotation.
static ulong rotate_lane(ulong lane, uint left)
{
    uint2 halves = left & 32 ? as_uint2(lane).yx : as_uint2(lane);
    // A funnel shift by 32 would be one by 0, and swap the halves.
    return as_ulong(left & 31 ? amd_bitalign(halves, halves.yx, (uint2)(-left)) : halves);
}

static void keccak_f(ulong *lanes)
{
    uint feedback = 1;
    for (int round = 0; round < 24; round++) {
        ulong parity[5] = {0};
        #pragma unroll
        for (int i = 0; i < KECCAK_LANES; i++)
            parity[i % 5] ^= lanes[i];
        #pragma unroll
        for (int i = 0; i < KECCAK_LANES; i++)
            lanes[i] ^= parity[(i + 4) % 5] ^ rotate_lane(parity[(i + 1) % 5], 1);

        // Rho and pi follow the one cycle through all lanes but the first.
        ulong moved[KECCAK_LANES] = {lanes[0]};
        int x = 1, y = 0;
        #pragma unroll
        for (int step = 1; step < KECCAK_LANES; step++) {
            int row = (2 * x + 3 * y) % 5;
            moved[5 * row + y] = rotate_lane(lanes[5 * y + x], step * (step + 1) / 2);
            x = y;
            y = row;
        }

        #pragma unroll
        for (int i = 0; i < KECCAK_LANES; i++)
            lanes[i] = moved[i] ^ (~moved[i / 5 * 5 + (i + 1) % 5] & moved[i / 5 * 5 + (i + 2) % 5]);

        for (int bit = 0; bit < 7; bit++) {
            lanes[0] ^= (ulong)(feedback & 1) << ((1 << bit) - 1);
            feedback = feedback << 1 ^ (feedback >> 7) * 0x171;
        }
    }
}

// State first + i takes the blocks from bounds[i] up to bounds[i + 1].
__kernel void absorb(__global ulong *states, uint first, uint end, __global const ulong *blocks,
                     __global const uint *bounds, uint is_fresh)
{
    uint hash = first + get_global_id(0);
    if (hash >= end)
        return;
    __global ulong *state = states + hash * KECCAK_LANES;
    ulong lanes[KECCAK_LANES];
    for (int i = 0; i < KECCAK_LANES; i++)
        lanes[i] = is_fresh ? 0 : state[i];
    for (uint block = bounds[hash - first]; block < bounds[hash - first + 1]; block++) {
        for (int i = 0; i < KECCAK_RATE; i++)
            lanes[i] ^= blocks[block * KECCAK_RATE + i];
        keccak_f(lanes);
    }
    for (int i = 0; i < KECCAK_LANES; i++)
        state[i] = lanes[i];
}

__kernel void permute(__global ulong *states, uint first, uint end)
{
    uint hash = first + get_global_id(0);
    if (hash >= end)
        return;
    __global ulong *state = states + hash * KECCAK_LANES;
    ulong lanes[KECCAK_LANES];
    for (int i = 0; i < KECCAK_LANES; i++)
        lanes[i] = state[i];
    keccak_f(lanes);
    for (int i = 0; i < KECCAK_LANES; i++)
        state[i] = lanes[i];
}
