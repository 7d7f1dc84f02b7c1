// A work-item's linear place in its group, and the group's size.

__clinic_hot uint __clinic_member(void)
{
    return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) +
           get_local_id(0);
}

__clinic_hot uint __clinic_members(void)
{
    return get_local_size(0) * get_local_size(1) * get_local_size(2);
}
