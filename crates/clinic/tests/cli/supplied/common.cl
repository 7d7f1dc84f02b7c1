// Each `PUT` fills the next row of `out`, in which every work-item has a place.
#define PUT(value) out[row++ * get_global_size(0) + i] = (value)
#define BEGIN uint i = get_global_id(0), row = 0, x = (i + 1) * 2654435761u
