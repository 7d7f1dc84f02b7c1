kernel void k(global uint *out) {
    BEGIN;
    PUT(__builtin_amdgcn_mbcnt_hi(0x0ff0f00f, __builtin_amdgcn_mbcnt_lo(0xaaaa5555, 7)));
    PUT(__builtin_amdgcn_wavefrontsize());
    if (i % 5 == 0)
        return;
    PUT(__builtin_amdgcn_ds_bpermute(x, x));
    PUT(__builtin_amdgcn_ds_permute(x, x));
    PUT(__builtin_amdgcn_readlane(x, 33));
    PUT(__builtin_amdgcn_readfirstlane(x));
    PUT(__builtin_amdgcn_ballot_w64(x & 256) >> 16);
    PUT(__builtin_amdgcn_uicmp(x, 0x90000000u, 36) >> 16);
    PUT(__builtin_amdgcn_mov_dpp8(x, 001234567));
    // AMD's compiler wants constants, which here would only cost a call each.
    for (uint turn = 0; turn < sizeof(patterns) / sizeof(int); turn++)
        PUT(__builtin_amdgcn_ds_swizzle(x, patterns[turn]));
    for (uint turn = 0; turn < sizeof(controls) / sizeof(int); turn++)
        PUT(__builtin_amdgcn_update_dpp(77, x, controls[turn], 0xb, 0xd, turn % 2));
}
