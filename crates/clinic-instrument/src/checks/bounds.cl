// The bounds of copies and images.

#ifdef POCL_DEVICE_ADDRESS_BITS
// PoCL's library lacks this one form of the function.
#define __clinic_buffer_width(image) get_image_width(__builtin_astype(image, read_only image1d_t))
#else
#define __clinic_buffer_width get_image_width
#endif

// Whether `count` elements of `size` bytes, `stride` elements apart, lie within the object.
__clinic_hot bool __clinic_all_fit(__clinic_bounds bounds, ulong address, ulong size, ulong count,
                                   ulong stride)
{
    bool is_huge = (count | stride) >> 28 != 0;
    return count == 0 ||
           (!is_huge && __clinic_fits(bounds, address, ((count - 1) * stride + 1) * size));
}

// Whether a coordinate lies within an image.
__clinic_hot bool __clinic_on_axis(__clinic_state *state, uint site, uint axis, int coordinate,
                                   uint extent)
{
    if (__clinic_likely((uint)coordinate < extent))
        return true;
    __clinic_report(state, site, __CLINIC_OUT_OF_BOUNDS, axis, (long)coordinate, extent, 0);
    return false;
}

__clinic_hot bool __clinic_has_lane(__clinic_state *state, uint site, long lane, uint lanes)
{
    if (__clinic_likely((ulong)lane < lanes))
        return true;
    __clinic_report(state, site, __CLINIC_NO_SUCH_LANE, 0, lane, lanes, 0);
    return false;
}
