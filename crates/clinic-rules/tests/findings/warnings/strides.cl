#define PIXEL(image, row, column) image[mad24(row, width, column)]
float at(global const float *image, int row, int column, int width) { return image[clamp(row, 0, 99) * width + column]; } //~ warning strided-access
kernel void rows_first(global float *out, int width) { int r = get_global_id(0), c = get_global_id(1); PIXEL(out, r, c) = 0; } //~ warning strided-access
kernel void in_a_helper(global float *in, int width) { at(in, get_global_id(0) - 1, get_global_id(1), width); }
kernel void fixed_width(global float (*out)[512]) { out[get_global_id(0)][get_global_id(1)] = 0; } //~ warning strided-access
kernel void in_a_vector(global float *out, int width) { int2 p = (int2)(get_global_id(0), get_global_id(1)); out[p.x * width + p.y] = 0; } //~ warning strided-access
kernel void in_fours(global float *out, int width) { vstore4((float4)0, get_global_id(0) * width + get_global_id(1), out); } //~ warning strided-access

kernel void transpose_by_loads(global float *out, global float *in, int n) { int x = get_global_id(0), y = get_global_id(1); out[x * n + y] = vload2(y * n + x, in).x; }
kernel void columns_first(global float *out, int width) { int c = get_global_id(0), r = get_global_id(1); out[r * width + c] = 0; }
kernel void transpose(global float *out, global float *in, int n) { int x = get_global_id(0), y = get_global_id(1); out[x * n + y] = in[y * n + x]; }
kernel void channels(global float *out) { out[get_global_id(0) * 3 + get_global_id(1)] = 0; }
kernel void one_dimension(global float *out, int width) { for (int c = 0; c < width; c++) out[get_global_id(0) * width + c] = 0; }

#define GROUPS(x, y) kernel __attribute__((reqd_work_group_size(x, y, 1)))
GROUPS(1, 256) void one_row(global float *out, int width) { out[get_global_id(0) * width + get_global_id(1)] = 0; }
GROUPS(2, 128) void two_rows(global float *out, int width) { out[get_global_id(0) * width + get_global_id(1)] = 0; }
GROUPS(16, 16) void square(global float *out, int width) { out[get_global_id(0) * width + get_global_id(1)] = 0; } //~ warning strided-access
int own_column(void) { return get_group_id(1) * get_local_size(1) + get_local_id(1); }
kernel void stencil(global float *out, int width) { for (int i = 0; i < 8; i++) out[(get_group_id(0) * 8 + get_local_id(0) + i) * width + own_column()] = 0; }
kernel void placed_in_a_row(global float *out, int width) { out[get_global_id(0) * width + get_global_id(1)] = get_local_id(1); }
kernel void any_shape(global float *out, int width) { out[(get_group_id(0) * get_local_size(0) + get_local_id(0)) * width + own_column()] = 0; } //~ warning strided-access
