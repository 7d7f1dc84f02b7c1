// Divergent barriers. Where work-items might disagree on the way to a barrier, all of them take
// every way, and those that have no business there are idle. So every real barrier is uniform.

__clinic_hot void __clinic_begin_tallies(__clinic_state *state, __local uint *tallies)
{
    state->tallies = tallies;
    state->turn = state->latest_tally = state->earlier_tally = 0;
    tallies[0] = tallies[1] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
}

// How many of the group's work-items are not idle. With two counters in turn, one barrier does.
// They only rise, since PoCL may lose a branch to clear one that lies between a barrier and a loop's exit.
__clinic_hot uint __clinic_tally(__clinic_state *state)
{
    volatile __local uint *counter = state->tallies + state->turn;
    state->turn ^= 1;
    atomic_add(counter, (uint)!state->idle);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    uint before = state->earlier_tally;
    state->earlier_tally = state->latest_tally;
    state->latest_tally = *counter;
    return state->latest_tally - before;
}

__clinic_hot void __clinic_barrier(__clinic_state *state, uint site, uint fences)
{
    uint present = __clinic_tally(state);
    uint size = get_local_size(0) * get_local_size(1) * get_local_size(2);
    if (present != size && !state->idle)
        __clinic_report(state, site, __CLINIC_DIVERGENT, 0, present, size, 0);
#ifdef __CLINIC_RACES
    __clinic_next_epoch(state, present ? fences : 0);
#endif
}

__clinic_hot void __clinic_rest_unless(__clinic_state *state, uint label, bool condition)
{
    if (!state->idle && !condition)
        state->idle = label;
}

__clinic_hot void __clinic_resume(__clinic_state *state, uint label)
{
    state->idle = state->idle == label ? 0 : state->idle;
}

// At an `else`.
__clinic_hot void __clinic_swap(__clinic_state *state, uint label)
{
    state->idle = state->idle == label ? 0 : state->idle ? state->idle : label;
}
