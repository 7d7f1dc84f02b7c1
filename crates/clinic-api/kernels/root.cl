// The example in docs/library.md finds the mistake here.
kernel void root(global float *a) { *a = sqrtf(*a + TILE); }
