// Divergent barriers. Masking brings every work-item here, and `active` is how many the original
// program would have brought.

__clinic_hot void __clinic_test_barrier(__clinic_state *state, uint site, uint active)
{
    uint size = __clinic_group_size();
    if (active != size && __clinic_is_active(&state->mask))
        __clinic_report(state, site, __CLINIC_DIVERGENT, 0, active, size, 0);
}
