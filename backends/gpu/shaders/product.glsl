// Where the operands of a product of tensors lie. Both are seen as lines along the depth: x's rows and y's columns.

uint line_count(uint side) { return side == X_SIDE ? p.rows : p.columns; }

// `p.kind` has a bit for each side whose lines' elements are adjacent.
bool lies_along_depth(uint side) { return ((p.kind >> side) & 1u) != 0u; }
uint line_stride(uint side) { return lies_along_depth(side) ? p.depth : 1u; }
uint depth_stride(uint side) { return lies_along_depth(side) ? 1u : line_count(side); }

uint matrix_start(uint side, uint matrix) { return broadcast(side, matrix) * line_count(side) * p.depth; }
