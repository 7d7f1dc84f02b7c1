// Goes before a source, and numbers its work-groups backwards. A device may run them in any order,
// so the kernel's results are then another outcome of the same races.
#define get_global_linear_id() \
    (((get_global_id(2) - get_global_offset(2)) * get_global_size(1) + get_global_id(1) - get_global_offset(1)) \
        * get_global_size(0) + get_global_id(0) - get_global_offset(0))
#define get_global_id(axis) (get_global_offset(axis) + get_group_id(axis) * get_local_size(axis) + get_local_id(axis))
#define get_group_id(axis) (get_num_groups(axis) - 1 - get_group_id(axis))
#line 1
