// A kernel leaves 0 for each work-item, or the line of an expectation that has failed.
#define BEGIN uint i = get_global_id(0), a = i * 0x9e3779b9u, b = ~a * 0x85ebca6bu, failed = 0
#define EXPECT(holds) failed = (holds) ? failed : __LINE__
#define END out[i] = failed
