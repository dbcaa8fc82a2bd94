/* The ABI between Surefoot's core and its back ends. It is internal, and outside the compatibility promise.
 *
 * A back end compiles a run of ops into a program, and replays that for each step. Nothing here could not cross to
 * another process: there are no callbacks, and no pointer is used after the call that it was passed to has returned.
 * Calls on one device come from one thread at a time. Between `run` and the `wait` that ends the step, the only other
 * calls are `wait` and `abandon`.
 */
#ifndef SUREFOOT_PLUGIN_H
#define SUREFOOT_PLUGIN_H

#include "surefoot/surefoot.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { SFP_VERSION = 1, SFP_PAGE_TOKENS = 64 };

/* An index into an array of the graph, or a device's name for a weight, a cache or a program. */
typedef uint32_t sfp_id;
#define SFP_NONE UINT32_MAX

/* ---- Graphs ---- */

/* A range of a file that holds `rows` rows of `columns` weights. Formats have GGUF's type numbers. */
typedef struct sfp_weight {
  const char* path;
  uint64_t offset;
  uint32_t rows;
  uint32_t columns;
  uint32_t stored_format;
  uint32_t format;    /* What to convert it to. Either the stored format, or Q8_0 or Q4_0 from floats. */
  uint32_t is_vector; /* One row that is applied feature by feature, such as a bias. Otherwise a matrix. */
} sfp_weight;

/* A page holds the keys and values of SFP_PAGE_TOKENS positions, for every layer. Its layout is the back end's own. */
typedef struct sfp_cache_layer {
  uint32_t heads;
  uint32_t head_size;
  uint32_t format;
} sfp_cache_layer;

/* Each op's result is a matrix of floats. x and y are its inputs, and v and w its weights. The reference back end
 * spells each one out. */
typedef enum sfp_op_kind {
  SFP_OP_INPUT,        /* Whatever the host last wrote. */
  SFP_OP_EMBED,        /* Row `token` of v. */
  SFP_OP_RMS_NORM,     /* x / sqrt(mean(x^2) + epsilon) * v. */
  SFP_OP_LINEAR,       /* x v^T + w + y, where the bias w and the residual y may be absent. */
  SFP_OP_GATED_LINEAR, /* silu(x v^T) * (x w^T). */
  SFP_OP_GATE,         /* silu(x) * y. */
  SFP_OP_ROPE,         /* x, with each head's pairs of features turned by position * frequency. */
  SFP_OP_KV_WRITE,     /* No result. Stores the keys x and the values y at each row's position. */
  SFP_OP_ATTENTION,    /* The queries x attend to the positions of their own sequence, up to their own. */
  SFP_OP_SELECT        /* The rows of x that the step names as its outputs. */
} sfp_op_kind;

/* Row counts are data of the step, not part of the program. */
typedef enum sfp_rows { SFP_ROW_PER_TOKEN, SFP_ROW_PER_OUTPUT } sfp_rows;

typedef struct sfp_op {
  char name[48];
  sfp_op_kind kind;
  sfp_rows rows;
  uint32_t columns;
  uint32_t is_result; /* The host may read it after the step. Other ops' memory is reused. */
  sfp_id inputs[2];   /* Earlier ops. */
  sfp_id weights[2];

  float epsilon;        /* Norms. */
  uint32_t head_size;   /* Rope. */
  uint32_t pairs;       /* Rope: how many pairs of each head turn. Features from 2 * pairs on are left alone. */
  uint32_t interleaved; /* Rope: pair i is features (2i, 2i + 1), and not (i, i + pairs). */
  uint32_t frequencies; /* Rope: where the pairs' frequencies start in the graph's constants. */
  uint32_t layer;       /* KV write and attention: the layer of the cache. */
  uint32_t window;      /* Attention: how many positions a query sees, its own included. 0 is all. */
  float scale;          /* Attention: multiplies the scores. */
} sfp_op;

typedef struct sfp_graph {
  const sfp_op* ops;
  const sfp_weight* weights;
  const sfp_cache_layer* cache_layers;
  const float* constants;
  uint32_t op_count;
  uint32_t weight_count;
  uint32_t cache_layer_count;
  uint32_t constant_count;
} sfp_graph;

/* What a program runs on, and the largest step that it takes. */
typedef struct sfp_binding {
  const sfp_id* weights; /* The device's name for each of the graph's weights. */
  sfp_id cache;
  uint32_t max_rows;
  uint32_t max_outputs;
} sfp_binding;

/* ---- Steps ---- */

/* Consecutive rows that are consecutive positions of one sequence. A step's spans cover its rows in order. */
typedef struct sfp_span {
  uint32_t first_row;
  uint32_t rows;
  uint32_t first_position;
  uint32_t page_table; /* Position p lies in page pages[page_table + p / SFP_PAGE_TOKENS] of the step. */
} sfp_span;

typedef struct sfp_step {
  const int32_t* tokens; /* One for each row. */
  const sfp_span* spans;
  const uint32_t* pages;
  const uint32_t* outputs; /* Rows. There may be none. */
  uint32_t row_count;
  uint32_t span_count;
  uint32_t page_count;
  uint32_t output_count;
} sfp_step;

/* ---- The table ---- */

typedef struct sfp_device sfp_device;

typedef struct sfp_device_info {
  char name[128];
  uint64_t free_bytes;
} sfp_device_info;

typedef struct sfp_device_options {
  uint32_t threads;
} sfp_device_options;

/* Filled in by a call that does not return SF_OK. */
typedef struct sfp_reason {
  char text[1024];
} sfp_reason;

typedef struct sfp_backend {
  uint32_t version;

  /* Describes up to `capacity` devices, and sets `*count` to how many there are. */
  sf_status (*list_devices)(sfp_device_info* devices, uint32_t capacity, uint32_t* count, sfp_reason* reason);
  sf_status (*open)(uint32_t index, const sfp_device_options* options, sfp_device** device, sfp_reason* reason);
  /* Frees the device's weights, caches and programs too. */
  void (*close)(sfp_device* device);

  /* SF_ERROR_UNSUPPORTED, with what is lacking, if `compile` would refuse this op. */
  sf_status (*supports)(sfp_device* device, const sfp_graph* graph, sfp_id op, sfp_reason* reason);
  sf_status (*load_weight)(sfp_device* device, const sfp_weight* weight, sfp_id* id, sfp_reason* reason);

  /* A cache starts with no pages, and the host numbers those that it adds, densely. No page ever moves. */
  sf_status (*create_cache)(sfp_device* device, const sfp_graph* graph, sfp_id* id, sfp_reason* reason);
  sf_status (*add_page)(sfp_device* device, sfp_id cache, uint32_t page, sfp_reason* reason);
  sf_status (*remove_page)(sfp_device* device, sfp_id cache, uint32_t page, sfp_reason* reason);
  sf_status (*copy_page)(sfp_device* device, sfp_id cache, uint32_t from, uint32_t to, sfp_reason* reason);

  sf_status (*compile)(sfp_device* device, const sfp_graph* graph, const sfp_binding* binding, sfp_id* id,
                       sfp_reason* reason);
  /* Sets the first `count` floats of an input op, row by row. */
  sf_status (*write)(sfp_device* device, sfp_id program, sfp_id op, const float* from, uint64_t count,
                     sfp_reason* reason);
  /* Starts a step and returns at once. */
  sf_status (*run)(sfp_device* device, sfp_id program, const sfp_step* step, sfp_reason* reason);
  /* Sets `*ended` once the step is over, or clears it when the time is up. */
  sf_status (*wait)(sfp_device* device, uint32_t milliseconds, uint32_t* ended, sfp_reason* reason);
  /* Asks for the step to end early. Its results, and the cache at its rows' positions, are then undefined. */
  sf_status (*abandon)(sfp_device* device, sfp_reason* reason);
  /* Gets the first `count` floats of an op with `is_result`, row by row. */
  sf_status (*read)(sfp_device* device, sfp_id program, sfp_id op, float* into, uint64_t count, sfp_reason* reason);
} sfp_backend;

/* A module exports this one function, under the name "sfp_get_backend". */
typedef const sfp_backend* (*sfp_entry_point)(void);

#ifdef __cplusplus
}
#endif

#endif /* SUREFOOT_PLUGIN_H */
