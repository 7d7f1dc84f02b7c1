// The waits of lock-step, and the votes that decide whether a masked loop continues. The sanitizer
// recognises these functions by their prefix, and does not count their barriers as the program's.

#ifdef __CLINIC_WARPS
__clinic_hot void __clinic_wait_for_warp(void) { __asm__ volatile("bar.warp.sync 0xffffffff;" : : : "memory"); }

__clinic_hot bool __clinic_any_in_warp(__clinic_mask *mask)
{
    uint votes;
    __asm__ volatile("{ .reg .pred p; setp.eq.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; }"
                     : "=r"(votes) : "r"(mask->waits_for));
    return votes != 0;
}

__clinic_hot bool __clinic_any_in_group(__clinic_mask *mask)
{
    uint count;
    __asm__ volatile("{ .reg .pred p; setp.eq.u32 p, %1, 0; bar.red.popc.u32 %0, 0, p; }"
                     : "=r"(count) : "r"(mask->waits_for) : "memory");
    return count != 0;
}
#else
__clinic_hot bool __clinic_any_in_group(__clinic_mask *mask) { return __clinic_count_active(mask) != 0; }
#define __clinic_any_in_warp __clinic_any_in_group
#endif

__clinic_hot void __clinic_wait_for_group(void) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }
