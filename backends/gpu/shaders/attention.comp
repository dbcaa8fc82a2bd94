#version 450
// Attention with a running softmax, and the queries' rope.
//
// A group takes QUERIES queries of one sequence that share a KV head, so that a page is read once for all of them.
// For the scores a thread is a position of the page, and for the values it is 8 features of some queries: both read
// consecutive quads. Where that makes too few groups, as in decode, the grid's z splits the pages, and `merge` joins
// the shares. Memory bandwidth bounds decode, and reads from shared memory bound prefill.
#include "common.glsl"
#include "numbers.glsl"

layout(local_size_x = 64) in;
layout(constant_id = 0) const uint OCTETS = 16u;  // Of a head's features.
layout(constant_id = 1) const uint QUERIES = 16u;
// How the threads of one octet divide the queries and, where those are too few, the positions.
layout(constant_id = 2) const uint QUERY_LANES = 4u;
layout(constant_id = 3) const uint POSITION_LANES = 1u;
layout(constant_id = 4) const uint OVER_FRAMES = 0u;  // All the rows are then one span, and see the same positions.

layout(push_constant) uniform Parameters {
  uint first_group;
  uint turns;
  uint pairs;
  uint interleaved;
  uint heads;
  uint head_size;
  uint sharing;  // Query heads for each KV head.
  uint first_head;
  uint head_quads;
  uint pages;
  uint window;
  float scale;
  uint splits;
  uint rows;
  float cap;  // Of the scores before their scale, or 0.
} p;

layout(binding = 1) restrict readonly buffer Tables { uint tables[]; };
layout(binding = 2) restrict readonly buffer Queries { float x[]; };
layout(binding = 3) restrict readonly buffer Cache { uvec4 cache[]; };
// With splits: [row][head][split], each the head's sums, then their peak and their total weight.
layout(binding = 4) restrict writeonly buffer Result { float result[]; };

#include "rotate.glsl"

const uint OWN = QUERIES / QUERY_LANES;
const uint STRIDE = PAGE_TOKENS + 1u;
const float LOWEST = -1e30;  // It stays finite when `exp` multiplies it by log2(e).

shared vec4 features[POSITION_LANES * QUERIES * OCTETS * 2u];  // The queries, and at the end the sums.
shared float weights[QUERIES * STRIDE];
shared float part_peaks[16u * QUERIES];
shared float peaks[QUERIES];
shared float factors[QUERIES];  // What brings earlier sums to the new peak, and at the end the total weights.

// Queries are counted through the span, row by row and then head by head.
uvec4 span;
uint first_query;
uint last_query;

bool find_queries() {
  uint tile = GROUP_X;
  bool found = false;
  for (uint i = 0u; i < (OVER_FRAMES != 0u ? 1u : header.counts.z) && !found; ++i) {
    span = OVER_FRAMES != 0u ? uvec4(0u, row_count(p.rows), header.frames.x - 1u, header.frames.y) : header.spans[i];
    uint tiles = (span.y * p.sharing + QUERIES - 1u) / QUERIES;
    found = tile < tiles;
    if (!found) tile -= tiles;
  }
  first_query = tile * QUERIES;
  last_query = min(first_query + QUERIES, span.y * p.sharing) - 1u;
  return found;
}

// Of the group's own queries. Those past the span's end repeat its last.
uint span_row_of(uint query) { return min(first_query + query, last_query) / p.sharing; }

// The last position that it sees.
uint position_of(uint query) { return OVER_FRAMES != 0u ? span.z : span.z + span_row_of(query); }

uint head_index_of(uint query) {
  uint head = (p.first_head + gl_WorkGroupID.y) * p.sharing + min(first_query + query, last_query) % p.sharing;
  return (span.x + span_row_of(query)) * p.heads + head;
}

uint first_visible(uint position) { return p.window == 0u || position < p.window ? 0u : position + 1u - p.window; }

void load_queries() {
  for (uint i = THREAD; i < QUERIES * OCTETS * 2u; i += 64u) {
    uint query = i / (OCTETS * 2u);
    vec4 quad = vec4(0.0);
    [[unroll]] for (uint k = 0u; k < 4u; ++k) {
      uint feature = i % (OCTETS * 2u) * 4u + k;
      if (feature < p.head_size) quad[k] = rotated(span.x + span_row_of(query), head_index_of(query) * p.head_size, feature);
    }
    features[i] = quad;
  }
  if (THREAD < QUERIES) peaks[THREAD] = LOWEST;
  barrier();
}

float scores[QUERIES];

void raise_peaks() {
#ifdef SUBGROUPS
  uint parts = gl_NumSubgroups;
  [[unroll]] for (uint q = 0u; q < QUERIES; ++q) {
    float peak = subgroupMax(scores[q]);
    if (subgroupElect()) part_peaks[gl_SubgroupID * QUERIES + q] = peak;
  }
#else
  uint parts = QUERIES > 8u ? 4u : 8u;
  [[unroll]] for (uint q = 0u; q < QUERIES; ++q) weights[q * STRIDE + THREAD] = scores[q];
  barrier();
  if (THREAD < parts * QUERIES) {
    float peak = LOWEST;
    for (uint i = THREAD / QUERIES; i < PAGE_TOKENS; i += parts) peak = max(peak, weights[THREAD % QUERIES * STRIDE + i]);
    part_peaks[THREAD] = peak;
  }
#endif
  barrier();
  if (THREAD < QUERIES) {
    float peak = peaks[THREAD];
    for (uint part = 0u; part < parts; ++part) peak = max(peak, part_peaks[part * QUERIES + THREAD]);
    factors[THREAD] = exp(peaks[THREAD] - peak);
    peaks[THREAD] = peak;
  }
  barrier();
}

void store_results() {
  for (uint i = THREAD; i < (last_query + 1u - first_query) * p.head_size; i += 64u) {
    uint query = i / p.head_size;
    uint feature = i % p.head_size;
    float sum = 0.0;
    for (uint lane = 0u; lane < POSITION_LANES; ++lane) {
      vec4 quad = features[(lane * QUERIES + query) * OCTETS * 2u + feature / 4u];
      sum += quad[feature % 4u];
    }
    if (p.splits == 1u) {
      result[head_index_of(query) * p.head_size + feature] = sum / factors[query];
    } else {
      uint at = (head_index_of(query) * p.splits + gl_WorkGroupID.z) * (p.head_size + 2u);
      result[at + feature] = sum;
      if (feature == 0u) {
        result[at + p.head_size] = peaks[query];
        result[at + p.head_size + 1u] = factors[query];
      }
    }
  }
}

void main() {
  if (!find_queries()) return;
  load_queries();

  uint last_position = position_of(QUERIES - 1u);
  uint first_page = first_visible(position_of(0u)) / PAGE_TOKENS;
  uint pages_each = (last_position / PAGE_TOKENS - first_page) / p.splits + 1u;
  first_page += gl_WorkGroupID.z * pages_each;
  uint end_page = min(first_page + pages_each, last_position / PAGE_TOKENS + 1u);

  uint octet = THREAD % OCTETS;
  uint first_own = THREAD / OCTETS % QUERY_LANES * OWN;
  uint position_lane = THREAD / OCTETS / QUERY_LANES;
  uint positions[QUERIES];
  float totals[QUERIES];  // This thread's position's share.
  vec4 sums[OWN * 2u];
  [[unroll]] for (uint q = 0u; q < QUERIES; ++q) {
    positions[q] = position_of(q);
    totals[q] = 0.0;
  }
  [[unroll]] for (uint i = 0u; i < OWN * 2u; ++i) sums[i] = vec4(0.0);

  for (uint page = first_page; page < end_page; ++page) {
    uint keys = gl_WorkGroupID.y * p.head_quads + tables[p.pages + span.w + page] * 2u * PAGE_TOKENS * OCTETS;
    uint position = page * PAGE_TOKENS + THREAD;

    [[unroll]] for (uint q = 0u; q < QUERIES; ++q) scores[q] = 0.0;
    if (position <= last_position) {
      for (uint i = 0u; i < OCTETS; ++i) {
        uvec4 halves = cache[keys + i * PAGE_TOKENS + THREAD];
        vec4 a = from_halves(halves.xy);
        vec4 b = from_halves(halves.zw);
        [[unroll]] for (uint q = 0u; q < QUERIES; ++q) {
          scores[q] += dot(a, features[(q * OCTETS + i) * 2u]) + dot(b, features[(q * OCTETS + i) * 2u + 1u]);
        }
      }
    }
    if (p.cap != 0.0) {
      [[unroll]] for (uint q = 0u; q < QUERIES; ++q) scores[q] = capped(scores[q], p.cap);
    }
    [[unroll]] for (uint q = 0u; q < QUERIES; ++q) {
      scores[q] = position <= positions[q] && position >= first_visible(positions[q]) ? scores[q] * p.scale : LOWEST;
    }
    raise_peaks();
    [[unroll]] for (uint q = 0u; q < QUERIES; ++q) {
      float weight = scores[q] == LOWEST ? 0.0 : exp(scores[q] - peaks[q]);
      weights[q * STRIDE + THREAD] = weight;
      totals[q] = totals[q] * factors[q] + weight;
    }
    barrier();

    // What lies past the last position may be anything, and so cannot be given a weight of zero instead.
    uint filled = position_lane < POSITION_LANES ? min(PAGE_TOKENS, last_position + 1u - page * PAGE_TOKENS) : 0u;
    [[unroll]] for (uint i = 0u; i < OWN * 2u; ++i) sums[i] *= factors[first_own + i / 2u];
    for (uint first = position_lane; first < filled; first += 4u * POSITION_LANES) {
      uvec4 halves[4];
      [[unroll]] for (uint k = 0u; k < 4u; ++k) {
        halves[k] = cache[keys + (PAGE_TOKENS + min(first + k * POSITION_LANES, filled - 1u)) * OCTETS + octet];
      }
      [[unroll]] for (uint k = 0u; k < 4u; ++k) {
        vec4 a = from_halves(halves[k].xy);
        vec4 b = from_halves(halves[k].zw);
        [[unroll]] for (uint q = 0u; q < OWN; ++q) {
          float weight = weights[(first_own + q) * STRIDE + first + k * POSITION_LANES];
          sums[q * 2u] += weight * a;
          sums[q * 2u + 1u] += weight * b;
        }
      }
    }
    barrier();
  }

  [[unroll]] for (uint q = 0u; q < QUERIES; ++q) weights[q * STRIDE + THREAD] = totals[q];
  if (position_lane < POSITION_LANES) {
    [[unroll]] for (uint i = 0u; i < OWN * 2u; ++i) {
      features[((position_lane * QUERIES + first_own + i / 2u) * OCTETS + octet) * 2u + i % 2u] = sums[i];
    }
  }
  barrier();
  if (THREAD < QUERIES) {
    float total = 0.0;
    for (uint i = 0u; i < PAGE_TOKENS; ++i) total += weights[THREAD * STRIDE + i];
    factors[THREAD] = total;
  }
  barrier();
  store_results();
}
