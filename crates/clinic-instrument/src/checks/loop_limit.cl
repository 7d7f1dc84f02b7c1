// Once a work-item has used up llvmpipe's budget of iterations, every loop ends after one or two.
__clinic_hot void __clinic_test_turns(__clinic_state *state)
{
    uint turns = 0;
    do
        turns++;
    while (turns < 8 + (*(volatile __global uint *)&state->log->is_full >> 1));
    if (turns < 8)
        __clinic_report(state, 0, __CLINIC_OUT_OF_TURNS, 0, 0, 0, 0);
}
