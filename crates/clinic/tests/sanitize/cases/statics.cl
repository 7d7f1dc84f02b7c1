// Pointers that static variables are initialised with. `n` is 128, as in bounds.cl.

constant uint primes[4] = {2, 3, 5, 7};
constant char *constant word = "abc";
constant char *constant words[2] = {"de", "fghi" + 1};
constant struct {
    uint number;
    constant uint *first;
} listed = {1, &primes[1]};

kernel void pointers_at_program_scope(global uint *out, int n)
{
    constant char *constant inner = "jk";
    int i = get_global_id(0);
    out[i] = word[n / 32];                                  //~ out-of-bounds
    out[i] |= words[i & 1][3 + (i & 1)];                    //~ out-of-bounds
    out[i] |= listed.first[n / 40];                         //~ out-of-bounds
    out[i] |= inner[n / 40];                                //~ out-of-bounds
    out[i] |= word[n / 40] | words[n / 128][-1] ^ 'f' | listed.first[-n / 128] ^ 2;
}
