// Each condition sets one bit, as the driver's compiler decides it.

#define HAS(name) __has_builtin(name)
#define EXPECT __builtin_expect

uint branches(void)
{
    uint taken = 0;
#if HAS(EXPECT)
    taken |= 1 << 0;
#endif
#if __has_builtin(EXPECT) || __has_builtin(no_such_function)
    taken |= 1 << 1;
#endif
#if __has_extension(c_static_assert)
    taken |= 1 << 2;
#endif
#if __has_attribute(__cold__) && __has_warning("-Wunused")
    taken |= 1 << 3;
#endif
#if __has_include(<opencl-c.h>) || __has_include(<stddef.h>)
    taken |= 1 << 4;
#endif
#ifndef min
    taken |= 1 << 5;
#endif
#if defined(as_uint) && defined(FLT_MAX)
    taken |= (FLT_MAX > 2 && as_uint(min(0.0f, 1.0f)) == 0) << 6;
#endif
#if __FINITE_MATH_ONLY__
    taken |= 1 << 7;
#endif
#if __LONG_MAX__ > 1L << 40 && __FLT_MIN_EXP__ < 0 && __SIZE_MAX__ > __LONG_MAX__
    taken |= 1 << 8;
#endif
#ifdef __clang__
#if __clang_major__ > 6
#ifdef __SIZEOF_INT__
#if __SIZEOF_LONG__ == 8
#if __SIZEOF_SHORT__ == 2
    taken |= 1 << 9;
#endif
#endif
#endif
#endif
#endif
#ifdef CL_VERSION_1_1
    taken |= (CL_VERSION_1_1 + __OPENCL_VERSION__) << 16;
#endif
    return taken;
}

kernel void k(global uint *out)
{
    out[get_global_id(0)] = branches();
}
