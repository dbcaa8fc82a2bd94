// Reads `x` through a rope. The cosines and sines come from the host, since a GPU's own are good to 11 bits, and only
// near zero. The includer declares `x`, `tables` and the push constants `turns`, `pairs` and `interleaved`.

// A feature of the head that starts at `head`. With no pairs, it is x's own.
float rotated(uint row, uint head, uint feature) {
  float value = x[head + feature];
  if (feature >= 2u * p.pairs) return value;
  bool is_second = p.interleaved != 0u ? feature % 2u != 0u : feature >= p.pairs;
  uint apart = p.interleaved != 0u ? 1u : p.pairs;
  uint first = is_second ? feature - apart : feature;
  uint turn = p.turns + (row * p.pairs + (p.interleaved != 0u ? first / 2u : first)) * 2u;
  float other = x[head + (is_second ? first : first + apart)];
  return value * uintBitsToFloat(tables[turn]) + (is_second ? other : -other) * uintBitsToFloat(tables[turn + 1u]);
}
