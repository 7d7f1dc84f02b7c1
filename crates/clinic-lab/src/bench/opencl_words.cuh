// As much of OpenCL C as `workloads.cl` and `patterns.cl` use, so that CUDA compiles the same kernels.

typedef unsigned uint;

// CUDA's own macro expands to the word `global`, which is emptied here.
#undef __global__
#define kernel extern "C" __attribute__((__global__))
#define global
#define local __shared__
#define HELPER __device__
#define LOCAL_POINTEE

#define ALONG(vector, axis) ((axis) == 0 ? (vector).x : (vector).y)
#define get_local_id(axis) ALONG(threadIdx, axis)
#define get_global_id(axis) (ALONG(blockIdx, axis) * ALONG(blockDim, axis) + get_local_id(axis))
#define get_global_size(axis) (ALONG(gridDim, axis) * ALONG(blockDim, axis))

#define barrier(fences) __syncthreads()
#define atomic_add atomicAdd
#define atomic_inc(counter) atomicAdd(counter, 1)
#define atomic_cmpxchg atomicCAS

#define clamp(value, low, high) min(max(value, low), high)
#define rotate(word, bits) __funnelshift_l(word, word, bits)

__device__ uint4 vload4(size_t index, const uint *words)
{
    words += 4 * index;
    return make_uint4(words[0], words[1], words[2], words[3]);
}

__device__ void vstore4(uint4 value, size_t index, uint *words)
{
    words += 4 * index;
    words[0] = value.x, words[1] = value.y, words[2] = value.z, words[3] = value.w;
}

__device__ uint4 operator^(uint4 left, uint4 right)
{
    return make_uint4(left.x ^ right.x, left.y ^ right.y, left.z ^ right.z, left.w ^ right.w);
}
