// What the rows of ptx.txt and gcn.txt call. A program gets only the paragraphs that it needs.

// `length` ones from bit `start` on, as far as 64 bits hold them.
ulong clinic_ones(uint start, uint length)
{
    return start < 64 ? (length < 64 ? (1ul << length) - 1 : ~0ul) << start : 0;
}

ulong clinic_field_u64(ulong value, uint start, uint length)
{
    return (value & clinic_ones(start, length)) >> start;
}

// Past its last bit, a value repeats its sign.
long clinic_field_s64(long value, uint start, uint length)
{
    uint spare = 64 - min(length, 64u);
    return length == 0 ? 0 : (long)((ulong)(value >> min(start, 63u)) << spare) >> spare;
}

uint clinic_reverse_u32(uint bits)
{
    bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
    bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
    bits = (bits & 0x0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f);
    bits = (bits & 0x00ff00ff) << 8 | (bits >> 8 & 0x00ff00ff);
    return bits << 16 | bits >> 16;
}

ulong clinic_reverse_u64(ulong bits)
{
    return upsample(clinic_reverse_u32(bits), clinic_reverse_u32(bits >> 32));
}

// The function of one input whose truth table is the two lowest bits of `table`.
uint clinic_look_up_one(uint c, uint table)
{
    return (table & 1 ? ~c : 0) | (table & 2 ? c : 0);
}

uint clinic_look_up(uint a, uint b, uint c, uint table)
{
    uint low = bitselect(clinic_look_up_one(c, table), clinic_look_up_one(c, table >> 2), b);
    uint high = bitselect(clinic_look_up_one(c, table >> 4), clinic_look_up_one(c, table >> 6), b);
    return bitselect(low, high, a);
}

// Three bits of `pick` name a byte, and the fourth asks for its sign.
uint clinic_pick_byte(ulong bytes, uint pick)
{
    uint byte = bytes >> 8 * (pick & 7) & 255;
    return pick & 8 ? (byte >> 7) * 255 : byte;
}

uint clinic_pick_bytes(ulong bytes, uint picks)
{
    return clinic_pick_byte(bytes, picks) | clinic_pick_byte(bytes, picks >> 4) << 8
         | clinic_pick_byte(bytes, picks >> 8) << 16 | clinic_pick_byte(bytes, picks >> 12) << 24;
}

// `pick` names a byte, the sign of an odd one, 0 or 255.
uint clinic_permute_byte(ulong bytes, uchar pick)
{
    return pick < 12 ? clinic_pick_byte(bytes, pick < 8 ? pick : 2 * pick - 7) : pick == 12 ? 0 : 255;
}

uint clinic_permute_bytes(ulong bytes, uint picks)
{
    return clinic_permute_byte(bytes, picks) | clinic_permute_byte(bytes, picks >> 8) << 8
         | clinic_permute_byte(bytes, picks >> 16) << 16 | clinic_permute_byte(bytes, picks >> 24) << 24;
}

ulong clinic_product_u24(uint a, uint b) { return (ulong)(a & 0xffffff) * (b & 0xffffff); }

long clinic_product_s24(uint a, uint b) { return (long)((int)(a << 8) >> 8) * ((int)(b << 8) >> 8); }

uint clinic_dot2(int2 a, int2 b) { return (uint)a.x * (uint)b.x + (uint)a.y * (uint)b.y; }

uint clinic_dot4(int4 a, int4 b) { return clinic_dot2(a.lo, b.lo) + clinic_dot2(a.hi, b.hi); }

// The sum of the distances between unsigned fields of `length` bits.
uint clinic_distances(uint a, uint b, uint length)
{
    uint sum = 0, mask = (1u << length) - 1;
    for (uint start = 0; start < 32; start += length)
        sum += max(a >> start & mask, b >> start & mask) - min(a >> start & mask, b >> start & mask);
    return sum;
}

// Drivers disagree on the edges of `convert_T_sat` of a float, and Rusticl turns any float into a `char` of 0.
#define CLINIC_SATURATE(F, T, value, low, high, if_nan) \
    (isnan(value) ? (T)(if_nan) : (value) <= (F)(low) ? (T)(low) : (value) >= (F)(high) ? (T)(high) \
     : sizeof(T) < 4 ? (T)(int)(value) : (T)(value))

float clinic_flush(float a) { return as_uint(a) & 0x7f800000 ? a : as_float(as_uint(a) & 0x80000000); }

// The bits of `magnitude` times two to the `scale`, as a float of `width` bits of which `fraction` follow
// the point. `mode` rounds to 'n'earest even, or towards 'z'ero, 'm'inus or 'p'lus infinity.
ulong clinic_round_to(bool is_negative, ulong magnitude, int scale, int width, int fraction, char mode)
{
    int bias = (1 << (width - fraction - 2)) - 1, zeros = clz(magnitude | 1);
    int exponent = magnitude == 0 ? 0 : scale + 63 - zeros + bias;
    int dropped = 63 - fraction + max(1 - exponent, 0);
    ulong digits = magnitude << zeros, kept = dropped < 64 ? digits >> dropped : 0;
    ulong rest = dropped <= 64 ? digits << (64 - dropped) : digits != 0;
    bool is_outward = mode == (is_negative ? 'm' : 'p');
    bool rounds_up = mode == 'n' ? rest > (1ul << 63) - (kept & 1) : is_outward && rest != 0;
    ulong bits = ((ulong)max(exponent - 1, 0) << fraction) + kept + rounds_up;
    ulong limit = clinic_ones(fraction, width - fraction - 1) - (mode != 'n' && !is_outward);
    return (ulong)is_negative << (width - 1) | min(bits, limit);
}

ulong clinic_round_integer(bool is_positive, ulong value, int width, int fraction, char mode)
{
    return clinic_round_to(!is_positive && value != 0, is_positive ? value : -value, 0, width, fraction, mode);
}

// From one format of `clinic_round_to` to another. Every NaN becomes the one that NVIDIA's hardware makes of a `float`.
ulong clinic_round_float(ulong bits, int width, int fraction, int new_width, int new_fraction, char mode)
{
    int most = (1 << (width - fraction - 1)) - 1, exponent = bits >> fraction & most;
    ulong sign = bits >> (width - 1), digits = bits & clinic_ones(0, fraction);
    if (exponent == most && digits != 0)
        return clinic_ones(0, new_width - 1);
    if (exponent == most)
        return sign << (new_width - 1) | clinic_ones(new_fraction, new_width - new_fraction - 1);
    digits |= (ulong)(exponent != 0) << fraction;
    return clinic_round_to(sign, digits, max(exponent, 1) - most / 2 - fraction, new_width, new_fraction, mode);
}

// From a `double`, NVIDIA's hardware keeps a NaN's sign and first digits.
ulong clinic_half_nan(ulong bits) { return (bits >> 48 & 0x8000) | 0x7e00 | (bits >> 42 & 0x1ff); }

float clinic_from_half(ushort bits)
{
    uint rest = bits & 0x7fff, normal = (rest << 13) + (rest < 0x7c00 ? 0x38000000 : 0x70000000);
    return as_float((uint)(bits >> 15) << 31 | (rest < 0x400 ? as_uint(rest * 0x1p-24f) : normal));
}

uint clinic_lane_among(uint lanes)
{
    return (get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2))) % lanes;
}

// The lane that ends a shuffle's range. `bounds` holds its number, and the bits that number the segments.
int clinic_last_lane(uint bounds)
{
    return bitselect(bounds, clinic_lane_among(32), bounds >> 8) & 31;
}

// The lane that a shuffle reads, or -1 if that is out of range.
int clinic_source_up(uint distance, uint bounds)
{
    int lane = (int)clinic_lane_among(32) - (int)(distance & 31);
    return lane >= clinic_last_lane(bounds) ? lane : -1;
}

int clinic_source_down(uint distance, uint bounds)
{
    int lane = clinic_lane_among(32) + (distance & 31);
    return lane <= clinic_last_lane(bounds) ? lane : -1;
}

int clinic_source_bfly(uint flip, uint bounds)
{
    int lane = clinic_lane_among(32) ^ (flip & 31);
    return lane <= clinic_last_lane(bounds) ? lane : -1;
}

int clinic_source_idx(uint index, uint bounds)
{
    int lane = bitselect(index, clinic_lane_among(32), bounds >> 8) & 31;
    return lane <= clinic_last_lane(bounds) ? lane : -1;
}

uint clinic_shuffle(uint value, int source)
{
    return sub_group_shuffle(value, source < 0 ? clinic_lane_among(32) : (uint)source);
}

uint clinic_vote(int holds) { return sub_group_ballot(holds).x; }

// The active lanes that have the same value as this one.
uint clinic_match(ulong value, uint width)
{
    uint same = clinic_vote(1);
    for (uint bit = 0; bit < width; bit++) {
        uint own = value >> bit & 1;
        same &= clinic_vote(own) ^ (own - 1);
    }
    return same;
}

// Combines the values of the active `members`: by '+', '|' or '^', or with '>' the largest.
uint clinic_reduce(char operation, uint value, uint members)
{
    uint total = 0, lanes = clinic_vote(1) & members;
    for (uint lane = 0; lane < 32; lane++) {
        uint next = sub_group_shuffle(value, lane) & -(lanes >> lane & 1);
        total = operation == '+' ? total + next : operation == '|' ? total | next
              : operation == '^' ? total ^ next : max(total, next);
    }
    return total;
}
