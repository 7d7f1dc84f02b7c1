// A barrier's flags. The first work-item posts its own before the barrier, and the others compare
// theirs after it. Two slots alternate, so no further barrier is needed. The other work-items write
// to a third, so no branch is needed either.

__clinic_hot void __clinic_post_fences(__clinic_state *state, uint fences)
{
    state->fences[__clinic_is_leader() ? state->fence_turn : 2] = fences;
}

// Maps the flags to fixed bits for the host, since their values differ between devices.
__clinic_hot uint __clinic_named_fences(uint fences)
{
    return ((fences & CLK_LOCAL_MEM_FENCE) != 0) | ((fences & CLK_GLOBAL_MEM_FENCE) != 0) << 1 |
           ((fences & ~(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)) != 0) << 2;
}

// The flags are compared only if the whole group is active. Divergence has its own check.
__clinic_hot void __clinic_compare_fences(__clinic_state *state, uint site, uint fences, uint active)
{
    uint posted = state->fences[state->fence_turn];
    state->fence_turn ^= 1;
    if (posted != fences && active == __clinic_group_size())
        __clinic_report(state, site, __CLINIC_UNEQUAL_FENCES, 0, __clinic_named_fences(fences),
                        __clinic_named_fences(posted), 0);
}
