#define TABLE(name, ...) static const uint name[] = { __VA_ARGS__ }
TABLE(primes, 2, 3, 5, 7);
uint base = 100, scale = 2;
const char digits[] = "0123";
uint pick(const uint *from, uint i) { return from[i & 3]; }
uint square(uint i)
{
    static const uint primes[4] = { 0, 1, 4, 9 };
    __constant uint one = 1;
    return primes[i & 3] * one;
}
__kernel void k(__global uint *out)
{
    uint i = get_global_id(0);
    out[i] = pick(primes, i) * scale + base + square(i) + digits[i & 3];
}
