// What every shader starts with.
//
// Binding 0 is the step's header. Storage buffers follow from 1, those that are read before those that are written.
// The first push constant is `first_group`, since the engine may cut a grid along x into several dispatches.
//
// A base shader needs no feature, at most 128 threads and 16 KiB of shared memory, and must pass Direct3D's compiler.
// That one lets only the group's id, push constants and the header decide whether a barrier is reached.

#extension GL_EXT_control_flow_attributes : require
#ifdef SUBGROUPS
#extension GL_KHR_shader_subgroup_arithmetic : require
#endif
#ifdef INTEGER_DOT
#extension GL_EXT_spirv_intrinsics : require
#endif
#ifdef FP16
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif

const uint NONE = 0xFFFFFFFFu;
const uint PAGE_TOKENS = 64u;

layout(std140, binding = 0) uniform Header {
  uvec4 counts;      // Rows, outputs, spans, and rows for frames.
  uvec4 frames;      // As sfp_frames.
  uvec4 spans[256];  // As sfp_span.
} header;

const uint PER_TOKEN = NONE;
const uint PER_OUTPUT = NONE - 1u;
const uint PER_FRAME = NONE - 2u;

// `rows` is a count, or one of those codes for the step's own counts.
uint row_count(uint rows) {
  return rows == PER_TOKEN ? header.counts.x : rows == PER_OUTPUT ? header.counts.y : rows == PER_FRAME ? header.counts.w : rows;
}

#define GROUP_X (gl_WorkGroupID.x + p.first_group)
#define THREAD gl_LocalInvocationID.x

#ifdef INTEGER_DOT
// OpSDot on four packed bytes, spelled out for compilers that lack GL_EXT_integer_dot_product.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450)
int packed_dot(uint a, uint b, spirv_literal int format);

int dot16(uvec4 a, uvec4 b, int sum) {
  return sum + packed_dot(a.x, b.x, 0) + packed_dot(a.y, b.y, 0) + packed_dot(a.z, b.z, 0) + packed_dot(a.w, b.w, 0);
}
#endif

#ifdef FP16
uvec4 to_halves(vec4 a, vec4 b) {
  return uvec4(packFloat2x16(f16vec2(a.xy)), packFloat2x16(f16vec2(a.zw)), packFloat2x16(f16vec2(b.xy)),
               packFloat2x16(f16vec2(b.zw)));
}
#endif

vec4 from_halves(uvec2 bits) { return vec4(unpackHalf2x16(bits.x), unpackHalf2x16(bits.y)); }

float sum_of(vec4 v) { return (v.x + v.y) + (v.z + v.w); }
