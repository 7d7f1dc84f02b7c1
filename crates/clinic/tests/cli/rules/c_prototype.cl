#define DECLARE(name) extern float name(float)
float sqrtf(float x);
DECLARE(floorf);
float fabs(float);
int abs(int);
float max(float, float);
kernel void k(global uint *out) {
    int i = get_global_id(0);
    out[i] = sqrtf(i * i) + floorf(3.5f) + fabs(-1.0f * i) + (abs(i) - 100 < 0) + 2 * (max(i, 1) / 2);
}
