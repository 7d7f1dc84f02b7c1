// Exchanges inside expressions: an update that all lanes make at once, a statement expression, and an index.
#define SWAP(value) ({ s[t] = (value); s[t ^ 32]; })
kernel void k(global uint *out) {
    local uint s[64], total;
    uint t = amd_bfe((uint)get_local_id(0), 0u, 8u), v = 0;
    if (t == 0) total = 1000;
    total += 5;
    if (t < 64) v = SWAP(t);
    s[t] = t ^ 1;
    s[s[t ^ 1] ^ 1] = v;
    out[t] = total + s[t] + (t % 2 ? s[0] + 31 : 0);
}
