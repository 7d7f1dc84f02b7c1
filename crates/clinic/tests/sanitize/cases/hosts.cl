kernel void count(global uint *out)
{
    out[get_global_id(0)] = get_global_id(0) + 1; //~ count
}

kernel void scale(global uint *out, uint factor)
{
    out[get_global_id(0)] *= factor;
}

typedef struct {
    float3 at;
    float mass;
} Body;

kernel void weigh(global uint *out, global const Body *bodies)
{
    out[get_global_id(0)] = bodies[get_global_id(0)].mass;
}
