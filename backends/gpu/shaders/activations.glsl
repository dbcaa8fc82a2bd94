// Reads the rows that a matrix is multiplied by, with the gains of a norm that was folded into the multiply. The
// includer declares `x` and `vectors` as arrays of vec4, WHOLE_QUADS, and the push constants `columns` and `gains`.

// Columns 4 * quad and on, and zeros past the row's end. Adds their squares, before the gains, to `squares`.
vec4 activations(uint row, uint quad, inout float squares) {
  vec4 values = vec4(0.0);
  if (quad * 4u >= p.columns) return values;
  if (WHOLE_QUADS != 0u) {
    values = x[row * (p.columns / 4u) + quad];
  } else {
    [[unroll]] for (uint i = 0u; i < 4u; ++i) {
      uint at = row * p.columns + quad * 4u + i;
      if (quad * 4u + i < p.columns) values[i] = x[at / 4u][at % 4u];
    }
  }
  if (p.gains == NONE) return values;
  squares += dot(values, values);
  return values * vectors[p.gains / 4u + quad];
}

// An epsilon below zero asks for the gains alone.
float norm_scale(float squares) { return p.epsilon < 0.0 ? 1.0 : inversesqrt(squares / float(p.columns) + p.epsilon); }
