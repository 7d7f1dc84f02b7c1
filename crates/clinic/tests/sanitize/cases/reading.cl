// For the buffers that `unwritten.rs` prepares.

kernel void copy(global uint *to, global const uint *from, int count)
{
    int i = get_global_id(0);
    if (i < count)
        to[i] = from[i];
}

// It has a write that Clinic cannot follow.
kernel void opaque(global uint *to, global const uint *from, int count)
{
    global uint *ends[2] = {to, to + 4};
    int i = get_global_id(0);
    ends[i / 4][i % 4] = count;
}
