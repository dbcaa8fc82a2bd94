// Reads a matrix of any format, in the layout that matrix_layout.h describes. The includer defines
//   uvec4 matrix_quad(uint matrix, uint at)   and   uint matrix_word(uint matrix, uint at).

layout(constant_id = 0) const uint CODE_BITS = 4u;  // 2 to 6 or 8, or for floats 16 or 32.
layout(constant_id = 1) const uint CODE_ZERO = 8u;  // As `zero` in matrix_layout.h.
layout(constant_id = 2) const uint SCALING = 2u;    // As Scaling there.

const uint IEEE = 0u;
const uint BRAIN = 1u;
const uint SCALE = 2u;
const uint SCALE_AND_OFFSET = 3u;
const uint GROUP_SCALES_AND_OFFSETS = 4u;
const uint SIGNED_GROUP_SCALES = 5u;
const uint GROUP_NIBBLES = 6u;
const uint SHORT_GROUP_SCALES = 7u;
const uint SLICE_SCALES = 8u;
const uint TWO_SCALES = 9u;
const uint TWO_SCALES_AND_OFFSETS = 10u;

const bool BY_LEVELS = CODE_ZERO == 128u;
const bool IS_SIGNED = CODE_BITS == 8u || BY_LEVELS;
const uint ZERO = BY_LEVELS ? 0u : CODE_ZERO;
const bool HAS_OFFSET = SCALING == SCALE_AND_OFFSET || SCALING == GROUP_SCALES_AND_OFFSETS ||
                        SCALING == GROUP_NIBBLES || SCALING == TWO_SCALES_AND_OFFSETS;
const bool GROUPS_DIFFER = SCALING >= SIGNED_GROUP_SCALES && SCALING != SLICE_SCALES;  // In their scales and offsets.

const uint TILE_ROWS = 16u;
// Of a record, in quads.
const uint RUNS = SCALING >= GROUP_SCALES_AND_OFFSETS && SCALING <= SLICE_SCALES ? 4u : 1u;
const uint PARTS = CODE_BITS / 4u;
const uint HIGH_AT = RUNS * 2u * PARTS * TILE_ROWS;
const uint RUN_HIGH_BITS = CODE_BITS % 4u * 8u;
const uint SCALES_AT = HIGH_AT + RUNS * RUN_HIGH_BITS;
const uint RECORD = SCALES_AT + (SCALING < SCALE                 ? 0u
                                 : SCALING == SCALE               ? 4u
                                 : SCALING == SHORT_GROUP_SCALES  ? 14u
                                 : SCALING == SIGNED_GROUP_SCALES ? 18u
                                 : SCALING == GROUP_NIBBLES       ? 20u
                                 : SCALING == GROUP_SCALES_AND_OFFSETS || SCALING == TWO_SCALES_AND_OFFSETS ? 16u
                                                                  : 8u);

// 32 weights of one row, as two groups of 16: scales[group] * (code - ZERO) - offsets[group].
struct Slice {
  uvec4 first;
  uvec4 second;  // From 8 bits on.
  uvec4 third;   // From 16 bits on.
  uvec4 fourth;
  uvec2 pairs;
  uint singles;
  vec2 scales;
  vec2 offsets;
  uint at;  // Floats of 32 bits are read only when they are used.
};

const Slice NO_SLICE = Slice(uvec4(0u), uvec4(0u), uvec4(0u), uvec4(0u), uvec2(0u), 0u, vec2(0.0), vec2(0.0), 0u);

float matrix_half(uint matrix, uint quad, uint index) {
  return unpackHalf2x16(matrix_word(matrix, quad * 4u + index / 2u) >> (index % 2u * 16u)).x;
}

// A slice's two fields of 6 bits.
vec2 fields_of(uvec3 words, uint place, uint side) {
  uint last = (words.x >> 24) | (words.y >> 24 << 8) | (words.z >> 24 << 16);
  uint fields = (place == 0u ? words.x : place == 1u ? words.y : place == 2u ? words.z : last) >> (side * 12u);
  return vec2(fields & 63u, (fields >> 6) & 63u);
}

// The two groups' scales, and then their offsets. The record's are at the quad `at`.
vec4 fetch_factors(uint matrix, uint at, uint lane, uint place, uint side) {
  if (SCALING == SCALE) return vec2(matrix_half(matrix, at, lane * 2u + side), 0.0).xxyy;
  if (SCALING == SCALE_AND_OFFSET) return unpackHalf2x16(matrix_word(matrix, at * 4u + lane * 2u + side)).xxyy;
  if (SCALING == TWO_SCALES) return vec4(unpackHalf2x16(matrix_word(matrix, at * 4u + lane * 2u + side)), 0.0, 0.0);
  if (SCALING == TWO_SCALES_AND_OFFSETS) {
    uvec4 words = matrix_quad(matrix, at + lane);
    return from_halves(side == 0u ? words.xy : words.zw).xzyw;
  }
  if (SCALING == GROUP_SCALES_AND_OFFSETS) {
    uvec4 words = matrix_quad(matrix, at + lane);
    return (unpackHalf2x16(words.x) * fields_of(words.yzw, place, side)).xxyy;
  }
  if (SCALING == SHORT_GROUP_SCALES) {
    uint first = at * 4u + lane;
    uvec3 words = uvec3(matrix_word(matrix, first), matrix_word(matrix, first + TILE_ROWS),
                        matrix_word(matrix, first + 2u * TILE_ROWS));
    return vec4(matrix_half(matrix, at + 12u, lane) * (fields_of(words, place, side) - 32.0), 0.0, 0.0);
  }
  if (SCALING == SLICE_SCALES) {
    uint slice = place * 2u + side;
    uint first = matrix_word(matrix, at * 4u + lane * 2u);
    uint nibble = (matrix_word(matrix, at * 4u + lane * 2u + 1u) >> (slice * 4u)) & 15u;
    return vec2(unpackHalf2x16(first).x * (float(((first >> (12u + slice * 2u)) & 48u) | nibble) - 32.0), 0.0).xxyy;
  }
  uint bytes = matrix_word(matrix, at * 4u + place * TILE_ROWS + lane) >> (side * 16u);
  if (SCALING == SIGNED_GROUP_SCALES) {
    return vec4(matrix_half(matrix, at + TILE_ROWS, lane) * vec2(ivec2(bytes << 24, bytes << 16) >> 24), 0.0, 0.0);
  }
  return unpackHalf2x16(matrix_word(matrix, (at + TILE_ROWS) * 4u + lane)).xxyy *
         vec4((uvec4(bytes) >> uvec4(0u, 8u, 4u, 12u)) & 15u);
}

// Slice `side`, 0 or 1, of a run of 64 columns. `tile` is where the row's tile starts, and `lane` its place in that.
Slice fetch_slice(uint matrix, uint tile, uint lane, uint run, uint side) {
  uint record = tile + run / RUNS * RECORD;
  uint place = run % RUNS;
  Slice slice = NO_SLICE;
  slice.at = record + (place * 2u + side) * PARTS * TILE_ROWS + lane;
  if (PARTS > 0u && CODE_BITS <= 16u) slice.first = matrix_quad(matrix, slice.at);
  if (CODE_BITS == 8u || CODE_BITS == 16u) slice.second = matrix_quad(matrix, slice.at + TILE_ROWS);
  if (CODE_BITS == 16u) {
    slice.third = matrix_quad(matrix, slice.at + 2u * TILE_ROWS);
    slice.fourth = matrix_quad(matrix, slice.at + 3u * TILE_ROWS);
  }
  uint high = record + HIGH_AT + place * RUN_HIGH_BITS;
  if ((CODE_BITS & 2u) != 0u) {
    uvec4 both = matrix_quad(matrix, high + lane);
    slice.pairs = side == 0u ? both.xy : both.zw;
    high += TILE_ROWS;
  }
  if ((CODE_BITS & 1u) != 0u) slice.singles = matrix_word(matrix, high * 4u + lane * 2u + side);
  if (SCALING >= SCALE) {
    vec4 factors = fetch_factors(matrix, record + SCALES_AT, lane, place, side);
    slice.scales = factors.xy;
    slice.offsets = factors.zw;
  }
  return slice;
}

uvec4 chosen(uvec4 mask, uvec4 if_clear, uvec4 if_set) { return if_clear ^ (mask & (if_clear ^ if_set)); }

// One of the four bytes of `table` for each byte, by masks of its code's two lowest bits.
uvec4 one_of_four(uint table, uvec4 ones, uvec4 twos) {
  uvec4 each = ((uvec4(table) >> uvec4(0u, 8u, 16u, 24u)) & 0xFFu) * 0x01010101u;
  return chosen(twos, chosen(ones, each.xxxx, each.yyyy), chosen(ones, each.zzzz, each.wwww));
}

uvec4 mask_of(uvec4 codes, uint bit) { return ((codes >> bit) & 0x01010101u) * 0xFFu; }

// kIq4Levels as signed bytes. Shaders cannot shuffle bytes, and the tiled multiply has no shared memory left for a table.
uvec4 levels_of(uvec4 codes) {
  uvec4 ones = mask_of(codes, 0u);
  uvec4 twos = mask_of(codes, 1u);
  uvec4 fours = mask_of(codes, 2u);
  return chosen(mask_of(codes, 3u), chosen(fours, one_of_four(0xBFAD9881u, ones, twos), one_of_four(0xF6EADDCFu, ones, twos)),
                chosen(fours, one_of_four(0x26190D01u, ones, twos), one_of_four(0x71594535u, ones, twos)));
}

// A byte for each of the group's weights.
uvec4 group_codes(Slice slice, uint group) {
  if (CODE_BITS == 8u) return group == 0u ? slice.first : slice.second;
  uvec4 codes = (slice.first >> (group * 4u)) & 0x0F0F0F0Fu;
  if ((CODE_BITS & 2u) != 0u) {
    uvec4 pairs = uvec4(group == 0u ? slice.pairs.x : slice.pairs.y) >> uvec4(0u, 2u, 4u, 6u);
    codes |= (pairs & 0x03030303u) << (CODE_BITS & 4u);
  }
  if ((CODE_BITS & 1u) != 0u) {
    codes |= ((uvec4(slice.singles >> (group * 4u)) >> uvec4(0u, 1u, 2u, 3u)) & 0x01010101u) << (CODE_BITS - 1u);
  }
  if (BY_LEVELS) return levels_of(codes);
  return codes;
}

float group_scale(Slice slice, uint group) { return group == 0u ? slice.scales.x : slice.scales.y; }
float group_offset(Slice slice, uint group) { return group == 0u ? slice.offsets.x : slice.offsets.y; }

vec4 from_bytes(uint word) {
  if (IS_SIGNED) return vec4(ivec4(uvec4(word) << uvec4(24u, 16u, 8u, 0u)) >> 24);
  return vec4((uvec4(word) >> uvec4(0u, 8u, 16u, 24u)) & 0xFFu);
}

vec4 from_short_floats(uvec2 bits) {
  if (SCALING == BRAIN) return uintBitsToFloat(uvec4(bits.x << 16, bits.x, bits.y << 16, bits.y) & 0xFFFF0000u);
  return from_halves(bits);
}

struct Sixteen {
  vec4 a, b, c, d;
};

Sixteen group_weights(uint matrix, Slice slice, uint group) {
  if (CODE_BITS == 32u) {
    uint at = slice.at + group * 4u * TILE_ROWS;
    return Sixteen(uintBitsToFloat(matrix_quad(matrix, at)), uintBitsToFloat(matrix_quad(matrix, at + TILE_ROWS)),
                   uintBitsToFloat(matrix_quad(matrix, at + 2u * TILE_ROWS)),
                   uintBitsToFloat(matrix_quad(matrix, at + 3u * TILE_ROWS)));
  }
  if (CODE_BITS == 16u) {
    uvec4 first = group == 0u ? slice.first : slice.third;
    uvec4 second = group == 0u ? slice.second : slice.fourth;
    return Sixteen(from_short_floats(first.xy), from_short_floats(first.zw), from_short_floats(second.xy),
                   from_short_floats(second.zw));
  }
  uvec4 codes = group_codes(slice, group);
  float scale = group_scale(slice, group);
  float shift = scale * float(ZERO) + group_offset(slice, group);
  return Sixteen(from_bytes(codes.x) * scale - shift, from_bytes(codes.y) * scale - shift,
                 from_bytes(codes.z) * scale - shift, from_bytes(codes.w) * scale - shift);
}

#ifdef FP16
struct SixteenHalves {
  uvec4 first, second;
};

SixteenHalves group_halves(uint matrix, Slice slice, uint group) {
  if (CODE_BITS == 16u && SCALING == IEEE) {
    return SixteenHalves(group == 0u ? slice.first : slice.third, group == 0u ? slice.second : slice.fourth);
  }
  Sixteen w = group_weights(matrix, slice, group);
  return SixteenHalves(to_halves(w.a, w.b), to_halves(w.c, w.d));
}
#endif
