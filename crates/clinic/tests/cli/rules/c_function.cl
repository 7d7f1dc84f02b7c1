#include <string.h>
#define COPY(to, from) memcpy(&(to), &(from), sizeof(to))
constant uint table[2] = { 10, 20 };
kernel void k(global uint *out) {
    local uint shared[64];
    uint i = get_global_id(0), read, filled = 0, row[3] = { 7, i, 9 }, back[3] = { 9, 8, 1 };
    memcpy(shared + i, &i, sizeof i);
    COPY(read, table[1]);
    memset(&filled, 3, 2);
    memmove(row + 1, row, 8);
    memmove(back, back + 1, 8);
    uint orders = memcmp(table, table + 1, 4) < 0 && memcmp(&read, table + 1, 4) == 0;
    uint sum = shared[i] + read + filled + row[0] + row[1] + row[2] + back[1] + orders;
    memcpy(out + i, &sum, sizeof sum);
}
