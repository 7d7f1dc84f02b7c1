// `a` has 128 words, and `n` is 128. Each kernel leaves `out` at zero if a read of a missing lane
// gives zero and a write to one is dropped.

kernel void missing_lanes(global uint *out, global uint4 *wide, int n)
{
    int i = get_global_id(0), four = n / 32;
    uint4 v = (uint4)(1, 2, 3, 4);
    uint3 three = v.xyz;
    uint table[5] = {0, 1, 2, 3, 4};
    out[i] = v[four - 1] ^ 4 | v.hi[four - 4] ^ 3 | table[v[four - 2]] ^ 3;
    out[i] |= v[four];                                      //~ out-of-bounds
    out[i] |= three[four - 1];                              //~ out-of-bounds
    out[i] |= table[(v + 1).lo[i - n]];                     //~ out-of-bounds
    v[four++] = 9;                                          //~ out-of-bounds
    out[i] |= v[four]++;                                    //~ out-of-bounds
    v[four - 5] += 4;
    out[i] |= any(v != (uint4)(5, 2, 3, 4)) | four ^ 5;
    wide[i][four - 2] = 7;
    wide[i][four] = 8;                                      //~ out-of-bounds
    out[i] |= any(wide[i] != (uint4)(0, 0, 0, 7));
}
