// Sums and maxima over a work group of THREADS threads, a power of two. Every thread calls them and gets the result.

shared float reduce_scratch[THREADS];

float group_reduce(float value, bool is_sum) {
#ifdef SUBGROUPS
  value = is_sum ? subgroupAdd(value) : subgroupMax(value);
  if (subgroupElect()) reduce_scratch[gl_SubgroupID] = value;
  barrier();
  value = reduce_scratch[0];
  for (uint i = 1u; i < gl_NumSubgroups; ++i) value = is_sum ? value + reduce_scratch[i] : max(value, reduce_scratch[i]);
#else
  reduce_scratch[THREAD] = value;
  barrier();
  if (THREAD < 8u) {
    for (uint i = THREAD + 8u; i < THREADS; i += 8u) {
      value = is_sum ? value + reduce_scratch[i] : max(value, reduce_scratch[i]);
    }
    reduce_scratch[THREAD] = value;
  }
  barrier();
  value = reduce_scratch[0];
  for (uint i = 1u; i < 8u; ++i) value = is_sum ? value + reduce_scratch[i] : max(value, reduce_scratch[i]);
#endif
  barrier();
  return value;
}

float group_sum(float value) { return group_reduce(value, true); }

// It may drop a NaN.
float group_max(float value) { return group_reduce(value, false); }
