// Each `PUT` fills the next row of `out`, in which every work-item of the one group has a place.
#define ITEMS (get_local_size(0) * get_local_size(1) * get_local_size(2))
#define ITEM ((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0))
#define PUT(value) out[row++ * ITEMS + i] = (value)
#define BEGIN uint i = ITEM, row = 0, x = (i + 1) * 2654435761u
// Clears a value that comes from a lane which the last sub-group may lack.
#define FROM(lane) -(uint)((lane) < get_sub_group_size())
