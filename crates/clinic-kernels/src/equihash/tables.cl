// The nine tables of Wagner's algorithm. Table t holds sums of 2^t hashes whose first t digits of
// 20 bits are zero, in buckets by the leading bits of the next digit.
//
// A hash is seven big-endian words, of which the first has 8 bits. Words never shift: a slot keeps
// those that still matter, and then its origin. Every slot is aligned to its size.
//
//   tables 0 to 4, "wide"     32 bytes   words 1 2 3, origin, words 4 5 6, origin
//   tables 5 to 7, "narrow"   16 bytes   words 4 5 6, origin
//   table 8                    8 bytes   word 6, origin
//
// In table 0 the origin is the hash's index. Elsewhere it is the place of one parent in the table
// before, and the low bits of the other's slot in the same bucket.

// Fewer buckets make longer runs of stores, and need more local memory. From 9 to 12.
#ifndef WIDE_BITS
#define WIDE_BITS 12
#endif
#ifndef NARROW_BITS
#define NARROW_BITS 11
#endif

// A bucket's room above its mean, in standard deviations.
#ifndef SPARE
#define SPARE 5
#endif

// What is kept for one header. Most candidates repeat an index, and there are about 600.
#ifndef MAX_CANDIDATES
#define MAX_CANDIDATES 32768
#endif
#ifndef MAX_SOLUTIONS
#define MAX_SOLUTIONS 32
#endif

#define INLINE static __attribute__((always_inline))

#define TABLES 9
#define DIGIT_BITS 20
#define INDEX_BITS 21
#define HASH_WORDS 7
#define MOST_BUCKETS 4096
#define ORIGIN_SLOT_BITS 10

#define IS_WIDE(t) ((t) < 5)
#define BUCKET_BITS(t) (IS_WIDE(t) ? WIDE_BITS : NARROW_BITS)
#define BUCKETS(t) (1 << BUCKET_BITS(t))
#define SLOT_WORDS(t) (IS_WIDE(t) ? 8 : (t) < 8 ? 4 : 2)
#define WORD_OF_BIT(bit) (((bit) + 24) / 32)
#define FIRST_WORD(t) WORD_OF_BIT((t) * DIGIT_BITS + BUCKET_BITS(t))

#define MEAN(t) (1 << (INDEX_BITS - BUCKET_BITS(t)))
// The square root of the mean.
#define DEVIATION(t) ((BUCKET_BITS(t) % 2 ? 1024 : 1448) >> BUCKET_BITS(t) / 2)
// A table's size goes with the square of the last one's, so its deviation doubles in each round.
#define DRIFT(t, rounds) ((MEAN(t) << (rounds)) / 3200)
// An odd multiple of 16 puts the halves of a wide slot in different banks of local memory.
#define SLOTS(t) ((MEAN(t) + SPARE * (DEVIATION(t) + DRIFT(t, t)) + 15) / 32 * 32 + 16)
#define TABLE_WORDS(t) ((size_t)BUCKETS(t) * SLOTS(t) * SLOT_WORDS(t))

// Counts run on past the room that there is.
typedef struct {
    uint candidates;
    uint solutions;
    // Hashes, sums, candidates and solutions that found no room.
    uint dropped;
} Tally;

// Tells the host what one header needs: the words that each round writes, the counters of
// buckets, and the solutions.
__kernel void measure(__global uint *sizes)
{
    for (int t = 0; t < TABLES; t++)
        sizes[t] = TABLE_WORDS(t);
    sizes[TABLES] = 2 * MAX_CANDIDATES;
    sizes[TABLES + 1] = TABLES * MOST_BUCKETS;
    sizes[TABLES + 2] = MAX_SOLUTIONS;
}
