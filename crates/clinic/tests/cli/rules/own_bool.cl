#define FLAG(name) bool name = true
typedef enum { false, true } bool;
uint main(uint x) { FLAG(on); return x + on + false; }
kernel void k(global uint *out) {
    out[get_global_id(0)] = main(get_global_id(0)) + sizeof(bool);
}
