// Feeds the result of CALL, an expression in a, b and c, back into its operands.
kernel void chain(global uint *out)
{
    uint a = get_global_id(0) * 2654435761u, b = a >> 7 ^ 0x9e3779b9u, c = a * 40503u + 1;
#pragma unroll 12
    for (int step = 0; step < 3072; step++) {
        uint next = (uint)(CALL) + a;
        a = b, b = c, c = next;
    }
    out[get_global_id(0)] = a ^ b ^ c;
}
