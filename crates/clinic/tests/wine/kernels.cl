#ifdef AMD
#pragma OPENCL EXTENSION cl_amd_media_ops2 : enable
kernel void compute(global uint *out) {
    uint i = get_global_id(0);
    out[i] = amd_bfe(i * 2654435761u, 4u, 9u);
}
#elif defined(GAIN)
kernel void compute(global uint *out) {
    uint i = get_global_id(0);
    const float gain = GAIN;
    out[i] = i * gain;
}
#elif defined(GROUPS)
__attribute__((reqd_work_group_size(32, 1, 1)))
kernel void compute(global uint *out) {
    out[get_global_id(0)] = get_local_id(0);
}
#else
#include "Step.h"
kernel void compute(global uint *out) {
    uint i = get_global_id(0);
    out[i + SHIFT] = i * STEP;
}
#endif
