// Reads a matrix of any format, in the layout that matrix_layout.h describes. The includer defines
//   uvec4 matrix_quad(uint matrix, uint at)   and   uint matrix_word(uint matrix, uint at).

layout(constant_id = 0) const uint CODE_BITS = 4u;  // 4, 5, 6 or 8, or for floats 16 or 32.
layout(constant_id = 1) const uint ZERO = 8u;       // 8-bit codes are signed instead.
layout(constant_id = 2) const uint SCALING = 2u;    // As Scaling in matrix_layout.h.

const uint IEEE = 0u;
const uint BRAIN = 1u;
const uint SCALE = 2u;
const uint SCALE_AND_OFFSET = 3u;
const uint GROUP_SCALES_AND_OFFSETS = 4u;
const uint SIGNED_GROUP_SCALES = 5u;

const uint TILE_ROWS = 16u;
// Of a record, in quads.
const uint RUNS = SCALING >= GROUP_SCALES_AND_OFFSETS ? 4u : 1u;
const uint PARTS = CODE_BITS / 4u;
const uint HIGH_AT = RUNS * 2u * PARTS * TILE_ROWS;
const uint SCALES_AT = HIGH_AT + RUNS * (CODE_BITS % 4u) * 8u;
const uint RECORD = SCALES_AT + (SCALING < SCALE                      ? 0u
                                 : SCALING == SCALE                   ? 4u
                                 : SCALING == SCALE_AND_OFFSET        ? 8u
                                 : SCALING == GROUP_SCALES_AND_OFFSETS ? 16u
                                                                       : 18u);

// 32 weights of one row, as two groups of 16: scales[group] * (code - ZERO) - offset.
struct Slice {
  uvec4 first;
  uvec4 second;  // From 8 bits on.
  uvec4 third;   // From 16 bits on.
  uvec4 fourth;
  uvec2 high;
  vec2 scales;
  float offset;
  uint at;  // Floats of 32 bits are read only when they are used.
};

const Slice NO_SLICE = Slice(uvec4(0u), uvec4(0u), uvec4(0u), uvec4(0u), uvec2(0u), vec2(0.0), 0.0, 0u);

// Slice `side`, 0 or 1, of a run of 64 columns. `tile` is where the row's tile starts, and `lane` its place in that.
Slice fetch_slice(uint matrix, uint tile, uint lane, uint run, uint side) {
  uint record = tile + run / RUNS * RECORD;
  uint place = run % RUNS;
  Slice slice = NO_SLICE;
  slice.at = record + (place * 2u + side) * PARTS * TILE_ROWS + lane;
  if (CODE_BITS <= 16u) slice.first = matrix_quad(matrix, slice.at);
  if (CODE_BITS == 8u || CODE_BITS == 16u) slice.second = matrix_quad(matrix, slice.at + TILE_ROWS);
  if (CODE_BITS == 16u) {
    slice.third = matrix_quad(matrix, slice.at + 2u * TILE_ROWS);
    slice.fourth = matrix_quad(matrix, slice.at + 3u * TILE_ROWS);
  }
  if (CODE_BITS == 5u) {
    slice.high.x = matrix_word(matrix, (record + HIGH_AT) * 4u + (place * TILE_ROWS + lane) * 2u + side);
  }
  if (CODE_BITS == 6u) {
    uvec4 high = matrix_quad(matrix, record + HIGH_AT + place * TILE_ROWS + lane);
    slice.high = side == 0u ? high.xy : high.zw;
  }

  uint scales = record + SCALES_AT;
  if (SCALING == SCALE) {
    slice.scales = unpackHalf2x16(matrix_word(matrix, scales * 4u + lane) >> (side * 16u)).xx;
  } else if (SCALING == SCALE_AND_OFFSET) {
    vec2 pair = unpackHalf2x16(matrix_word(matrix, scales * 4u + lane * 2u + side));
    slice.scales = pair.xx;
    slice.offset = pair.y;
  } else if (SCALING == GROUP_SCALES_AND_OFFSETS) {
    uvec4 words = matrix_quad(matrix, scales + lane);
    uint last = (words.y >> 24) | (words.z >> 24 << 8) | (words.w >> 24 << 16);
    uint fields = (place == 0u ? words.y : place == 1u ? words.z : place == 2u ? words.w : last) >> (side * 12u);
    vec2 pair = unpackHalf2x16(words.x) * vec2(fields & 63u, (fields >> 6) & 63u);
    slice.scales = pair.xx;
    slice.offset = pair.y;
  } else if (SCALING == SIGNED_GROUP_SCALES) {
    uint bytes = matrix_word(matrix, scales * 4u + place * TILE_ROWS + lane) >> (side * 16u);
    uint scale = matrix_word(matrix, (scales + TILE_ROWS) * 4u + lane / 2u) >> (lane % 2u * 16u);
    slice.scales = unpackHalf2x16(scale).x * vec2(ivec2(bytes << 24, bytes << 16) >> 24);
  }
  return slice;
}

// A byte for each of the group's weights.
uvec4 group_codes(Slice slice, uint group) {
  if (CODE_BITS == 8u) return group == 0u ? slice.first : slice.second;
  uvec4 codes = (slice.first >> (group * 4u)) & 0x0F0F0F0Fu;
  if (CODE_BITS == 5u) codes |= ((uvec4(slice.high.x >> (group * 4u)) >> uvec4(0u, 1u, 2u, 3u)) & 0x01010101u) << 4;
  if (CODE_BITS == 6u) {
    codes |= ((uvec4(group == 0u ? slice.high.x : slice.high.y) >> uvec4(0u, 2u, 4u, 6u)) & 0x03030303u) << 4;
  }
  return codes;
}

float group_scale(Slice slice, uint group) { return group == 0u ? slice.scales.x : slice.scales.y; }

vec4 from_bytes(uint word) {
  if (CODE_BITS == 8u) return vec4(ivec4(uvec4(word) << uvec4(24u, 16u, 8u, 0u)) >> 24);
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
  float shift = scale * float(ZERO) + slice.offset;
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
