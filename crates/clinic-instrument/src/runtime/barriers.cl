// Divergent barriers. Where work-items might disagree on the way to a barrier, all of them take
// every way, and those that have no business there are idle. So every real barrier is uniform.

__clinic_hot void __clinic_begin_tallies(__clinic_state *state, __local uint *tallies)
{
    state->tallies = tallies;
    state->round = 0;
    if (__clinic_is_leader())
        tallies[0] = tallies[1] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
}

// How many of the group's work-items are not idle. With three counters in turn, one barrier does.
__clinic_hot uint __clinic_tally(__clinic_state *state)
{
    uint round = state->round;
    if (!state->idle)
        atomic_inc(state->tallies + round);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (__clinic_is_leader())
        state->tallies[round == 0 ? 2 : round - 1] = 0;
    state->round = round == 2 ? 0 : round + 1;
    return ((volatile __local uint *)state->tallies)[round];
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
