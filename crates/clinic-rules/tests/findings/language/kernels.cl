typedef struct { float4 v; int a[2]; } plain;
typedef struct { global int *p; } holds_pointer;
typedef struct { struct { bool b; } inner; } holds_bool;
typedef size_t count;
kernel __attribute__((reqd_work_group_size(8, 1, 1), vec_type_hint(float4))) void fine(global size_t *a, local bool *b, constant char *c, plain d, image2d_t e, sampler_t f, global holds_pointer *g) {}
kernel void calls_kernel(global size_t *a) { fine; } //~ unsupported
kernel int returns(void); //~ kernel-signature
static kernel void hidden(void); //~ storage-class
kernel void bare(int *p); //~ kernel-signature
kernel void array(int p[2]); //~ kernel-signature
kernel void twice(global int *global *p); //~ kernel-signature
kernel void flag(bool b); //~ kernel-signature
kernel void sized(count n); //~ kernel-signature
kernel void event(event_t e); //~ kernel-signature
kernel void pointer_inside(holds_pointer s); //~ kernel-signature
kernel void bool_inside(holds_bool s); //~ kernel-signature
kernel void both_ways(read_write image2d_t image); //~ unavailable
kernel void to_image(global image2d_t *image); //~ invalid-declaration
kernel __attribute__((reqd_work_group_size(0, 1, 1))) void no_items(void); //~ invalid-declaration
__attribute__((reqd_work_group_size(1, 1, 1))) void no_kernel(void); //~ invalid-declaration
sampler_t changeable = 0; //~ program-scope
kernel void assigns_sampler(sampler_t s) { s = 0; } //~ not-assignable
void lists_image(image2d_t image) { (image, 1); } //~ invalid-operand
