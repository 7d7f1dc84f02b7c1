struct cell { char tag; uint count; uint4 lanes; };
typedef struct cell cell;
#define AT(member) offsetof(cell, member)
static_assert(sizeof(cell) == 32, "the host's layout");
kernel void k(global uint *out) {
    alignas(16) ssize_t i = get_global_id(0);
    out[i] = i + offsetof(struct cell, lanes) + AT(count) + alignof(uint4);
}
