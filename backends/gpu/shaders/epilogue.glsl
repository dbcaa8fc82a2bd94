// Stores a product. The includer declares `vectors`, `y`, `result` and the push constants `combine` and `cap`.

const uint ADD_Y = 1u;
const uint GATE_BY_Y = 2u;
const uint GELU = 3u;
const uint GELU_GATE_BY_Y = 4u;
const uint CAP = 5u;

// `target` is the matrix's count of outputs, the result's row length, its first column, and where its bias lies.
void store_product(uvec4 target, uint row, uint column, float value) {
  if (column >= target.x) return;
  uint at = row * target.y + target.z + column;
  uint bias = target.w + column;
  if (target.w != NONE) value += vectors[bias / 4u][bias % 4u];
  if (p.combine == ADD_Y) value += y[at];
  if (p.combine == GATE_BY_Y || p.combine == GELU_GATE_BY_Y) value *= opened(y[at], p.combine == GELU_GATE_BY_Y);
  if (p.combine == GELU) value = gelu(value);
  if (p.combine == CAP) value = capped(value, p.cap);
  result[at] = value;
}
