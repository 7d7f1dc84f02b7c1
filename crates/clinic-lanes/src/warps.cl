// The lanes of a warp that are here together, and a wait for them.
__clinic_hot uint __clinic_present_lanes(void)
{
    uint lanes;
    __asm__ volatile("activemask.b32 %0;" : "=r"(lanes));
    return lanes;
}

__clinic_hot void __clinic_rejoin(uint lanes)
{
    __asm__ volatile("bar.warp.sync %0;" : : "r"(lanes) : "memory");
}
