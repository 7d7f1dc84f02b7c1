kernel void add(global float *out, global const float *a, global const float *b, int count)
{
    int i = get_global_id(0);
    if (i < count)
        out[i] = a[i] + b[i];
}

kernel void scale(global float *data, float factor)
{
    data[get_global_id(0)] *= factor;
}

kernel void positive(global float *out, global const float *in)
{
    if (in[get_global_id(0)] > 0)
        out[get_global_id(0)] = 1;
}

kernel void mirror(write_only image2d_t to, read_only image2d_t from)
{
    int x = get_global_id(0);
    write_imagef(to, (int2)(x, 0), read_imagef(from, (int2)(get_image_width(from) - 1 - x, 0)));
}

typedef struct {
    float3 at;
    float mass;
} Body;

kernel void weigh(global float *out, global const Body *bodies)
{
    out[get_global_id(0)] = bodies[get_global_id(0)].mass;
}
