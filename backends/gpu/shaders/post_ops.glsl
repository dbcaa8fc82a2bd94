// The post-ops of plugin.h. A NaN goes through each.

// The built-in one loses its digits near 0, where this takes the Taylor series, and overflows on some GPUs.
float exact_tanh(float value) {
  float square = value * value;
  float series = 62.0 / 2835.0 + square * (-1382.0 / 155925.0);
  series = -17.0 / 315.0 + square * series;
  series = 2.0 / 15.0 + square * series;
  series = -1.0 / 3.0 + square * series;
  float small = exact_exp(-2.0 * abs(value));
  float far = (1.0 - small) / (1.0 + small);
  return abs(value) < 0.35 ? value + value * square * series : value < 0.0 ? -far : far;
}

#define EACH_OF(v, function) vec4(function(v.x), function(v.y), function(v.z), function(v.w))
#define EACH_PAIR(a, b, function) vec4(function(a.x, b.x), function(a.y, b.y), function(a.z, b.z), function(a.w, b.w))

vec4 after_post_ops(vec4 v) {
  vec4 a = p.post_a;
  vec4 b = p.post_b;
  [[dont_unroll]] for (uint kinds = p.post_kinds; kinds != 0u; kinds >>= 8u) {
    uint kind = (kinds & 0xFFu) - 1u;
    if (kind == 1u) {
      v = EACH_OF(v, gelu);
    } else if (kind == 2u || kind == 3u) {
      v = (kind == 2u ? v : vec4(1.0)) * EACH_OF(v, sigmoid);
    } else if (kind == 4u) {
      v = EACH_OF(v, exact_tanh);
    } else if (kind == 5u) {
      v = a.x * v + b.x;
    } else {
      vec4 low = vec4(kind == 0u ? 0.0 : a.x);
      v = EACH_PAIR(v, low, greatest);
      if (kind == 6u) v = EACH_PAIR(v, b.xxxx, least);
    }
    a = a.yzwx;
    b = b.yzwx;
  }
  return v;
}
