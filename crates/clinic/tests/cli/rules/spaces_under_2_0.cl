// options: -cl-std=CL2.0
#define PUT(to, value) put(to, value)
void put(uint *to, uint value) { *to = value; }
kernel void k(global uint *out) {
    uint *own = out + get_global_id(0);
    PUT(own, get_global_id(0) + work_group_reduce_add(1u));
}
