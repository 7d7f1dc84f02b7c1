#include <assert.h>
#define CHECKED(x) (assert((x) < 64), (x))
kernel void k(global uint *out) {
    assert(out != 0);
    out[get_global_id(0)] = CHECKED(get_global_id(0)) + 1;
}
