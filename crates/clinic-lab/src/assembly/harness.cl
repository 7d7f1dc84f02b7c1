// Each case reads five values and writes three. `i` numbers the work-items group by group.
#define IN(n) in[(CASE * ITEMS + i) * 5 + n]
#define OUT(n) out[(CASE * ITEMS + i) * 3 + n]

kernel void k(global const ulong *in, global ulong *out)
{
    uint group = get_group_id(0) + get_num_groups(0) * (get_group_id(1) + get_num_groups(1) * get_group_id(2));
    uint i = 64 * group + get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
    CASES
}
