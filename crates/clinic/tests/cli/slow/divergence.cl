// Every fourth element needs the same treatment, and neighbouring work-items have neighbouring elements.
kernel void treat(global const uint *in, global uint *out) {
    const uint id = get_global_id(0), i = MENDED ? id / 128 * 128 + id % 32 * 4 + id / 32 % 4 : id;
    uint value = in[i];
    switch (i % 4) {
    case 0: for (int turn = 0; turn < 200; turn++) value = value * value + turn; break;
    case 1: for (int turn = 0; turn < 200; turn++) value = value * 7 ^ value >> 3; break;
    case 2: for (int turn = 0; turn < 200; turn++) value += value << 5 ^ turn; break;
    default: for (int turn = 0; turn < 200; turn++) value = (value ^ turn) * 11 + 1;
    }
    out[i] = value;
}
