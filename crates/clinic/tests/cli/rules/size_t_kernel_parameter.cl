// Some compilers accept size_t in a kernel's signature.
kernel void fill(global uint *out, size_t count) { if (get_global_id(0) < count) out[get_global_id(0)] = 0; }
kernel void k(global uint *out) { out[get_global_id(0)] = get_global_id(0); }
