// c = transpose(a) * b, where a is K by M and b is K by N, all by rows.
//
// A work-group makes one tile of c. It brings DEPTH rows of a and b at a time into local memory,
// and each work-item keeps ROWS by COLUMNS sums in registers.

#define TILE_ROWS (GROUP_Y * ROWS)
#define TILE_COLUMNS (GROUP_X * COLUMNS)
#define UNROLLED _Pragma("unroll")

// WIDTH floats that are loaded and stored as one.
typedef struct __attribute__((aligned(4 * WIDTH))) {
    float at[WIDTH];
} pack;

// Copies DEPTH rows of `width` packs.
static inline void load_tile(local pack *tile, global const pack *from, uint width, uint pitch) {
    const uint item = get_local_id(1) * GROUP_X + get_local_id(0);
    UNROLLED for (uint first = 0; first < DEPTH * width; first += GROUP_X * GROUP_Y) {
        const uint i = first + item;
        if (i < DEPTH * width) tile[i] = from[i / width * pitch + i % width];
    }
}

kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1)))
void product(global const float *restrict a, global const float *restrict b, global float *restrict c) {
    local pack a_tile[DEPTH * TILE_ROWS / WIDTH], b_tile[DEPTH * TILE_COLUMNS / WIDTH];
    const uint x = get_local_id(0), y = get_local_id(1);
    const uint top = get_group_id(1) * TILE_ROWS, left = get_group_id(0) * TILE_COLUMNS;

    float sums[ROWS][COLUMNS] = {{0}};
    for (uint first = 0; first < K; first += DEPTH) {
        load_tile(a_tile, (global const pack *)(a + first * M + top), TILE_ROWS / WIDTH, M / WIDTH);
        load_tile(b_tile, (global const pack *)(b + first * N + left), TILE_COLUMNS / WIDTH, N / WIDTH);
        barrier(CLK_LOCAL_MEM_FENCE);
        _Pragma("unroll 4") for (uint k = 0; k < DEPTH; k++) {
            pack down[ROWS / WIDTH], across[COLUMNS / WIDTH];
            UNROLLED for (uint i = 0; i < ROWS / WIDTH; i++) {
                down[i] = a_tile[k * TILE_ROWS / WIDTH + i * GROUP_Y + y];
            }
            UNROLLED for (uint j = 0; j < COLUMNS / WIDTH; j++) {
                across[j] = b_tile[k * TILE_COLUMNS / WIDTH + j * GROUP_X + x];
            }
            UNROLLED for (uint i = 0; i < ROWS; i++) {
                UNROLLED for (uint j = 0; j < COLUMNS; j++) {
                    sums[i][j] += down[i / WIDTH].at[i % WIDTH] * across[j / WIDTH].at[j % WIDTH];
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    UNROLLED for (uint i = 0; i < ROWS; i++) {
        const uint row = top + (i / WIDTH * GROUP_Y + y) * WIDTH + i % WIDTH;
        UNROLLED for (uint j = 0; j < COLUMNS; j++) {
            c[row * N + left + (j / WIDTH * GROUP_X + x) * WIDTH + j % WIDTH] = sums[i][j];
        }
    }
}
