/* Tensor work for apps, on the devices and with the ops that run Surefoot's models. The conventions of surefoot.h hold
 * here too, and docs/compute.md is the manual.
 *
 * Layout.   A tensor is dense, and its last dimension is the one whose elements are adjacent, as in a C array.
 * Types.    The tensors of one call may differ in type. Arithmetic is in F32, and a result is rounded once.
 * Results.  `out` has the result's shape, leading dimensions of 1 aside. It may be any of the inputs, or share memory
 *           with them. A call returns once its result is complete.
 * Failure.  A call that fails has changed none of its inputs, `out` included if it is one, so it is safe to repeat.
 *           Any other `out` may hold anything. The exception is a GPU that is lost: the values that it alone held go
 *           with it, and calls that need them fail until they are written again.
 * Threads.  A context and its tensors may be used from several threads at once, and the calls take turns. The event
 *           callback must not use them.
 */
#ifndef SUREFOOT_COMPUTE_H
#define SUREFOOT_COMPUTE_H

#include "surefoot/surefoot.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Contexts ---- */

/* A device, and the tensors on it. */
typedef struct sf_compute sf_compute;

typedef struct sf_compute_options {
  size_t size;
  /* An order of preference such as "vulkan,cpu:avx2". NULL takes SUREFOOT_DEVICE, or else "auto", which here is the
   * CPU: whether a GPU pays depends on the calls. */
  const char* device;
  /* CPU threads. 0 is one for each physical core that the process may use. */
  int32_t threads;
  /* Non-zero: an error where the CPU would otherwise stand in for the device, as a whole or for one call. */
  int32_t strict;
  sf_event_callback on_event;
  void* user_data; /* Must stay valid until the context and its tensors are freed. */
  /* As in sf_model_options. */
  int32_t in_process;
  const char* cache_dir;
} sf_compute_options;

#define SF_COMPUTE_OPTIONS_INIT {sizeof(sf_compute_options), NULL, 0, 0, NULL, NULL, SF_DEFAULT, NULL}

typedef struct sf_compute_info {
  size_t size;
  const char* device; /* The one that was chosen, such as "vulkan:0". Events tell of calls that ran elsewhere. */
} sf_compute_info;

SF_API sf_status sf_compute_create(const sf_compute_options* options, sf_compute** compute);
/* The result lives as long as the handle. */
SF_API sf_status sf_compute_get_info(const sf_compute* compute, const sf_compute_info** info);
SF_API void sf_compute_free(sf_compute* compute);

/* ---- Tensors ---- */

typedef struct sf_tensor sf_tensor;

typedef int32_t sf_type;
enum {
  SF_TYPE_F32 = 0,
  SF_TYPE_F16 = 1 /* IEEE 754 binary16. */
};

/* A tensor of zeros that stays on the device between calls. `shape` holds `rank` sizes, outermost first: at most five,
 * and none for a scalar. */
SF_API sf_status sf_tensor_create(sf_compute* compute, sf_type type, const size_t* shape, size_t rank,
                                  sf_tensor** tensor);
/* A tensor whose values are your memory, which needs no alignment. Each call reads it afresh if it is an input, and
 * writes it only if it is `out`. Between calls it is yours. */
SF_API sf_status sf_tensor_wrap(sf_compute* compute, sf_type type, const size_t* shape, size_t rank, void* data,
                                sf_tensor** tensor);
/* The same for memory that is only to be read. It cannot be `out`, or be written to. */
SF_API sf_status sf_tensor_wrap_const(sf_compute* compute, sf_type type, const size_t* shape, size_t rank,
                                      const void* data, sf_tensor** tensor);
/* These copy all the values, in the tensor's own type. `bytes` must be the tensor's size. */
SF_API sf_status sf_tensor_write(sf_tensor* tensor, const void* from, size_t bytes);
SF_API sf_status sf_tensor_read(const sf_tensor* tensor, void* into, size_t bytes);
SF_API void sf_tensor_free(sf_tensor* tensor);

/* ---- Ops ---- */

typedef int32_t sf_post_op_kind;
enum {
  SF_POST_RELU = 1,
  SF_POST_GELU = 2, /* The exact one, with erf. */
  SF_POST_SILU = 3,
  SF_POST_SIGMOID = 4,
  SF_POST_TANH = 5,
  SF_POST_AFFINE = 6, /* a x + b. */
  SF_POST_CLAMP = 7   /* To [a, b]. */
};

/* Applied to each element of a result before it is stored. A call takes up to four, and applies them in order.
 * This struct has no `size`, and never grows. */
typedef struct sf_post_op {
  sf_post_op_kind kind;
  float a;
  float b;
} sf_post_op;

typedef int32_t sf_binary_op;
enum {
  SF_BINARY_ADD = 0,
  SF_BINARY_SUBTRACT = 1,
  SF_BINARY_MULTIPLY = 2,
  SF_BINARY_DIVIDE = 3,
  SF_BINARY_MINIMUM = 4,
  SF_BINARY_MAXIMUM = 5
};

/* Joins `a` and `b` element by element. They are broadcast as in NumPy: shapes are lined up at their last dimension,
 * and a dimension that is 1 or missing is repeated. */
SF_API sf_status sf_binary(sf_binary_op op, const sf_tensor* a, const sf_tensor* b, const sf_post_op* post_ops,
                           size_t post_op_count, sf_tensor* out);

enum { SF_MATMUL_TRANSPOSE_A = 1, SF_MATMUL_TRANSPOSE_B = 2 };

/* [..., M, K] times [..., K, N] is [..., M, N], with the leading dimensions broadcast. A flag says that an operand is
 * stored with its last two dimensions swapped. */
SF_API sf_status sf_matmul(const sf_tensor* a, const sf_tensor* b, uint32_t flags, const sf_post_op* post_ops,
                           size_t post_op_count, sf_tensor* out);

/* Along the last dimension. An element of minus infinity gets exactly 0, but a row of nothing else is NaN. */
SF_API sf_status sf_softmax(const sf_tensor* x, sf_tensor* out);

/* (x - mean(x)) / sqrt(variance(x) + epsilon) * gains + bias, along the last dimension. `gains` and `bias` may each be
 * NULL, and are broadcast to the shape of x. */
SF_API sf_status sf_layer_norm(const sf_tensor* x, const sf_tensor* gains, const sf_tensor* bias, float epsilon,
                               sf_tensor* out);
/* x / sqrt(mean(x^2) + epsilon) * gains + bias, likewise. */
SF_API sf_status sf_rms_norm(const sf_tensor* x, const sf_tensor* gains, const sf_tensor* bias, float epsilon,
                             sf_tensor* out);

#ifdef __cplusplus
}
#endif

#endif /* SUREFOOT_COMPUTE_H */
