// options: -cl-opt-disable
#define HELPER __inline uint
#define INLINE inline
inline uint triangle(uint n);
HELPER twice(uint n) { return 2 * n; }
INLINE uint triangle(uint n) { return n * (n + 1) / 2; }
__kernel void k(__global uint *out) { out[get_global_id(0)] = twice(triangle(get_global_id(0))); }
