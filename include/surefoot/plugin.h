/* The ABI between Surefoot's core and its back ends. It is internal, and outside the compatibility promise.
 *
 * A back end compiles a run of ops into a program, and replays that for each step. Nothing here could not cross to
 * another process: there are no callbacks, and no pointer is used after the call that it was passed to has returned.
 * Calls on one device come from one thread at a time. Between `run` and the `wait` that ends the step, the only other
 * calls are `wait` and `abandon`.
 */
#ifndef SUREFOOT_PLUGIN_H
#define SUREFOOT_PLUGIN_H

#include "surefoot/status.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { SFP_VERSION = 8, SFP_PAGE_TOKENS = 64, SFP_MAX_DIMENSIONS = 5, SFP_MAX_POST_OPS = 4 };

/* An index into an array of the graph, or a device's name for a weight, a cache, a tensor or a program. */
typedef uint32_t sfp_id;
#define SFP_NONE UINT32_MAX

/* ---- Graphs ---- */

typedef enum sfp_layout_kind {
  SFP_LAYOUT_ROWS,    /* One row after another, in the stored format. */
  SFP_LAYOUT_COLUMNS, /* Floats, one column after another. */
  /* Rows of integers, each weight being (code - zero point) * scale. Two codes of 4 bits fill a byte from its low end.
   * The stored format is what they are joined into. */
  SFP_LAYOUT_CODES,
  SFP_LAYOUT_VARINTS /* A vector of 16-bit floats, the bits of each as one of protobuf's varints. */
} sfp_layout_kind;

/* How a weight lies in its files. */
typedef struct sfp_layout {
  sfp_layout_kind kind;
  uint32_t stride;       /* Bytes from one column to the next, or from one row of codes or varints to the next. */
  uint32_t bits;         /* Of a code: 4 or 8. */
  uint32_t is_signed;    /* Codes of 4 bits, and their zero points, are in two's complement. */
  uint32_t group;        /* How many codes share a scale and a zero point. A row's last group may have fewer. */
  uint32_t scale_format; /* One of the floats. */
  uint32_t zero_stride;  /* Zero points from row to row, packed as the codes are. With 0 they lie as the scales do. */
} sfp_layout;

typedef struct sfp_range {
  const char* path; /* NULL where there is none. */
  uint64_t offset;
} sfp_range;

/* Ranges of files that hold `rows` rows of `columns` weights. Formats have GGUF's type numbers. */
typedef struct sfp_weight {
  const char* path;
  uint64_t offset;
  uint32_t rows;
  uint32_t columns;
  uint32_t stored_format;
  uint32_t format;    /* What to convert it to. Either the stored format, or Q8_0 or Q4_0 from floats. */
  uint32_t is_vector; /* One row that is applied feature by feature, such as a bias. Otherwise a matrix. */
  sfp_layout layout;
  sfp_range scales;
  sfp_range zero_points; /* Without them, it is the code in the middle. */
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
  SFP_OP_EMBED,        /* Row `token` of v, times `scale`. */
  SFP_OP_RMS_NORM,     /* x / sqrt(mean(x^2) + epsilon) * (v + gain_offset) + y. v and y may be absent. */
  SFP_OP_LINEAR,       /* x v^T + w + y, where the bias w and the residual y may be absent. See `gelu`, `cap`. */
  SFP_OP_GATED_LINEAR, /* gating(x v^T) * (x w^T). */
  SFP_OP_GATE,         /* gating(x) * y. */
  SFP_OP_ROPE,         /* x, with each head's pairs of features turned by position * frequency. See `scale`. */
  SFP_OP_KV_WRITE,     /* No result. Stores the keys x and the values y at each row's position. */
  SFP_OP_ATTENTION,    /* The queries x attend to the positions of their own sequence, up to their own. */
  SFP_OP_SELECT,       /* The rows of x that the step names as its outputs. */
  SFP_OP_LAYER_NORM,   /* (x - mean(x)) / sqrt(variance(x) + epsilon) * v + w, with both of v and w or neither. */
  SFP_OP_SOFTMAX,      /* Of each row of x. */
  SFP_OP_MATMUL,       /* x y over the last two dimensions. The others are broadcast. */
  SFP_OP_BINARY,       /* x and y, broadcast, joined element by element. */
  SFP_OP_POSITION,     /* x + row `position` of v. */
  /* What a convolution of width 3 and stride 2 sees, where x and y are a signal's even and odd samples. Columns 3c to
   * 3c + 2 of row t are column c of y[t - 1], x[t] and y[t], with zeros for y[-1]. */
  SFP_OP_TAPS,
  SFP_OP_GAIN /* x * v, feature by feature. */
} sfp_op_kind;

typedef enum sfp_gating {
  SFP_GATING_SILU,
  SFP_GATING_TANH_GELU /* x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3))). */
} sfp_gating;

typedef enum sfp_binary {
  SFP_BINARY_ADD,
  SFP_BINARY_SUBTRACT,
  SFP_BINARY_MULTIPLY,
  SFP_BINARY_DIVIDE,
  SFP_BINARY_MINIMUM,
  SFP_BINARY_MAXIMUM
} sfp_binary;

typedef enum sfp_post_op_kind {
  SFP_POST_RELU,
  SFP_POST_GELU, /* The exact one, with erf. */
  SFP_POST_SILU,
  SFP_POST_SIGMOID,
  SFP_POST_TANH,
  SFP_POST_AFFINE, /* a x + b. */
  SFP_POST_CLAMP   /* To [a, b]. */
} sfp_post_op_kind;

/* Applied to each element of a result before it is stored. */
typedef struct sfp_post_op {
  sfp_post_op_kind kind;
  float a;
  float b;
} sfp_post_op;

/* A model's row counts are data of the step, not part of the program. Fixed rows are the product of an op's `outer`. */
typedef enum sfp_rows { SFP_ROW_PER_TOKEN, SFP_ROW_PER_OUTPUT, SFP_ROWS_FIXED, SFP_ROW_PER_FRAME } sfp_rows;

typedef struct sfp_op {
  char name[48];
  sfp_op_kind kind;
  sfp_rows rows;
  uint32_t columns;
  uint32_t is_result; /* The host may read it after the step. Other ops' memory is reused. */
  sfp_id inputs[2];   /* Earlier ops. */
  sfp_id weights[2];

  float epsilon;             /* Norms. */
  float gain_offset;         /* RMS norm with gains. */
  uint32_t head_size;        /* Rope. RMS norm with gains: unless 0, each head is normed by itself, with all of v. */
  uint32_t pairs;            /* Rope: how many pairs of each head turn. Features from 2 * pairs on are left alone. */
  uint32_t interleaved;      /* Rope: pair i is features (2i, 2i + 1), and not (i, i + pairs). */
  uint32_t frequencies;      /* Rope: where the pairs' frequencies start in the graph's constants. */
  uint32_t long_frequencies; /* Rope: the same for a step's long spans. */
  uint32_t layer;            /* KV write and attention: the layer of the cache. */
  uint32_t window;           /* Attention: how many positions a query sees, its own included. 0 is all. */
  float scale;               /* Embed. Attention: multiplies the scores. Rope: multiplies the features that turn. */
  float cap;                 /* Unless 0, attention's scaled scores or a linear's sums s become cap tanh(s / cap). */
  uint32_t over_frames;      /* Attention: each query sees all of the step's frames instead. */
  uint32_t gelu;             /* Linear, with no residual: the result goes through the exact GELU. */
  sfp_gating gating;         /* Gate and gated linear. */

  uint32_t outer[SFP_MAX_DIMENSIONS - 1]; /* Fixed rows: the dimensions before `columns`, outermost first. */
  uint32_t format;                        /* F32, or F16 for a result that lies in a tensor. */
  uint32_t transposed;                    /* Matmul: bit i swaps the last two dimensions of input i. */
  sfp_binary binary;
  uint32_t post_op_count; /* Matmul and binary. */
  sfp_post_op post_ops[SFP_MAX_POST_OPS];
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
  /* NULL, or for each op the tensor that holds its result, or SFP_NONE. An input op reads its tensor and any other op
   * writes it. No tensor is both read and written. */
  const sfp_id* tensors;
  uint32_t max_frames;
} sfp_binding;

/* ---- Steps ---- */

/* Consecutive rows that are consecutive positions of one sequence. A step's spans cover its rows in order. */
typedef struct sfp_span {
  uint32_t first_row;
  uint32_t rows;
  uint32_t first_position;
  uint32_t page_table; /* Position p lies in page pages[page_table + p / SFP_PAGE_TOKENS] of the step. */
} sfp_span;

/* What an encoder made of a stretch of audio: a sequence in the cache, which all of a step's queries may attend to.
 * Frame i has position i. */
typedef struct sfp_frames {
  uint32_t count;
  uint32_t page_table; /* As a span's. */
  uint32_t encoded;    /* Non-zero: this step computes them. Otherwise ops with a row for each frame have no rows. */
} sfp_frames;

/* All that the host needs of the program's last op, which has a row for each output: the `best` largest of each row's
 * first `among` columns. A back end may ignore it. */
typedef struct sfp_shortlist {
  uint32_t best; /* 0 asks for whole rows. */
  uint32_t among;
} sfp_shortlist;

typedef struct sfp_pick {
  uint32_t place; /* In the op's result, row by row. */
  float value;
} sfp_pick;

typedef struct sfp_step {
  const int32_t* tokens; /* One for each row. */
  const sfp_span* spans;
  const uint32_t* pages;
  const uint32_t* outputs; /* Rows. There may be none. */
  uint32_t row_count;
  uint32_t span_count;
  uint32_t page_count;
  uint32_t output_count;
  uint32_t timed; /* Non-zero: keep the times of its kernels, at some cost in speed. */
  sfp_frames frames;
  sfp_shortlist shortlist;
  uint32_t long_spans; /* How many of the spans, from the first, turn by rope's long frequencies. */
} sfp_step;

/* One kernel of a timed step. */
typedef struct sfp_timing {
  char kernel[48];
  sfp_id ops[4];     /* What it computed, or helped to. SFP_NONE fills the rest. */
  uint64_t start_ns; /* From the start of the step, by the device's clock. */
  uint64_t duration_ns;
} sfp_timing;

/* What a GPU has been asked to do since it was opened. */
typedef struct sfp_counters {
  uint64_t submissions;
  uint64_t dispatches;
  uint64_t allocations;
  uint64_t recordings;        /* Of a program's commands, for a size of step. */
  uint64_t weight_bytes_read; /* By the dispatches, each counted as reading its matrices once for each tile of rows. */
} sfp_counters;

/* ---- The table ---- */

typedef struct sfp_device sfp_device;

typedef enum sfp_device_kind {
  SFP_DEVICE_CPU,
  SFP_DEVICE_DISCRETE,
  SFP_DEVICE_INTEGRATED, /* Its memory is the host's. */
  SFP_DEVICE_SOFTWARE    /* A GPU's API, run on the CPU. */
} sfp_device_kind;

/* What a GPU's faster kernel variants need. */
enum {
  SFP_FEATURE_SUBGROUPS = 1,
  SFP_FEATURE_INTEGER_DOT = 2,        /* Activations are then rounded to 8 bits, in groups of up to 32. */
  SFP_FEATURE_FP16 = 4,               /* Steps of many rows may then multiply in halves, and sum 16 products so. */
  SFP_FEATURE_COOPERATIVE_MATRIX = 8, /* Steps of many rows may then round the factors of any product to halves. */
  SFP_FEATURE_UNIFIED_MEMORY = 16,    /* Weights are written in place, with no staging. */
  SFP_FEATURE_EARLY_LAUNCH = 32       /* A kernel starts, and asks for its weights, while the one before it runs. */
};

typedef struct sfp_device_info {
  char name[256];
  char driver[128];
  char objection[256];         /* Why it cannot be opened. Empty if it can. */
  uint32_t objection_may_pass; /* Non-zero: it is an error of the moment, and is not remembered. */
  sfp_device_kind kind;
  uint32_t features; /* Those that the device has and this build has kernels for. */
  uint32_t subgroup_size;
  uint64_t free_bytes;
  uint64_t total_bytes;
  uint32_t vendor; /* Its PCI id, or Khronos' for a vendor that has none. */
  /* The same for one card under every API and driver: "pci:" and its address, or else "luid:" or "uuid:" and that
   * in hexadecimal. Empty if the driver does not say. */
  char card[64];
} sfp_device_info;

typedef struct sfp_device_options {
  uint32_t threads;
  uint32_t features_off;    /* Features not to use. */
  uint64_t memory_limit;    /* A GPU's allocations fail with SF_ERROR_OUT_OF_MEMORY past this. 0 is no limit. */
  uint64_t binding_limit;   /* Lowers the most that a GPU binds at once, for tests. 0 is the device's own. */
  const char* cache_folder; /* Where a GPU may keep compiled kernels. It need not exist. NULL or empty is nowhere. */
  uint64_t places_by_node;  /* Non-zero: a CPU may keep threads, and the weights that they read, on NUMA nodes. */
} sfp_device_options;

/* Filled in by a call that does not return SF_OK. */
typedef struct sfp_reason {
  char text[1024];
} sfp_reason;

typedef struct sfp_backend {
  uint32_t version;

  /* Describes up to `capacity` devices, and sets `*count` to how many there are. Where there is no loader or no
   * driver, it fails with SF_ERROR_DEVICE and says which. */
  sf_status (*list_devices)(sfp_device_info* devices, uint32_t capacity, uint32_t* count, sfp_reason* reason);
  sf_status (*open)(uint32_t index, const sfp_device_options* options, sfp_device** device, sfp_reason* reason);
  /* Frees the device's weights, caches, tensors and programs too. */
  void (*close)(sfp_device* device);

  /* SF_ERROR_UNSUPPORTED, with what is lacking, if `compile` would refuse this op. */
  sf_status (*supports)(sfp_device* device, const sfp_graph* graph, sfp_id op, sfp_reason* reason);
  sf_status (*load_weight)(sfp_device* device, const sfp_weight* weight, sfp_id* id, sfp_reason* reason);
  /* Free the programs that use a weight or a tensor before it. */
  sf_status (*free_weight)(sfp_device* device, sfp_id weight, sfp_reason* reason);

  /* A tensor is memory that outlasts programs. Reads and writes are of its first `bytes`. */
  sf_status (*create_tensor)(sfp_device* device, uint64_t bytes, sfp_id* id, sfp_reason* reason);
  sf_status (*write_tensor)(sfp_device* device, sfp_id tensor, const void* from, uint64_t bytes, sfp_reason* reason);
  sf_status (*read_tensor)(sfp_device* device, sfp_id tensor, void* into, uint64_t bytes, sfp_reason* reason);
  sf_status (*free_tensor)(sfp_device* device, sfp_id tensor, sfp_reason* reason);

  /* A cache starts with no pages, and the host numbers those that it adds, densely. */
  sf_status (*create_cache)(sfp_device* device, const sfp_graph* graph, sfp_id* id, sfp_reason* reason);
  sf_status (*add_page)(sfp_device* device, sfp_id cache, uint32_t page, sfp_reason* reason);
  sf_status (*remove_page)(sfp_device* device, sfp_id cache, uint32_t page, sfp_reason* reason);
  sf_status (*copy_page)(sfp_device* device, sfp_id cache, uint32_t from, uint32_t to, sfp_reason* reason);

  sf_status (*compile)(sfp_device* device, const sfp_graph* graph, const sfp_binding* binding, sfp_id* id,
                       sfp_reason* reason);
  sf_status (*free_program)(sfp_device* device, sfp_id program, sfp_reason* reason);
  /* Sets the first `count` floats of an input op, row by row. */
  sf_status (*write)(sfp_device* device, sfp_id program, sfp_id op, const float* from, uint64_t count,
                     sfp_reason* reason);
  /* Starts a step and returns at once. */
  sf_status (*run)(sfp_device* device, sfp_id program, const sfp_step* step, sfp_reason* reason);
  /* Sets `*ended` once the step is over, or clears it when the time is up. */
  sf_status (*wait)(sfp_device* device, uint32_t milliseconds, uint32_t* ended, sfp_reason* reason);
  /* Asks for the step to end early. Its results, and the cache at its rows' positions, are then undefined. */
  sf_status (*abandon)(sfp_device* device, sfp_reason* reason);
  /* Gets `count` floats of an op with `is_result`, row by row, after skipping `first`. */
  sf_status (*read)(sfp_device* device, sfp_id program, sfp_id op, uint64_t first, float* into, uint64_t count,
                    sfp_reason* reason);
  /* Gives up to `capacity` picks of the latest step's shortlist, in any order, and sets `*count` to how many there are.
   * They are finite, and larger than all that they leave out of their rows. With none, the host reads the op after
   * all, which it may do until it next compiles or runs a program. */
  sf_status (*get_picks)(sfp_device* device, sfp_pick* picks, uint32_t capacity, uint32_t* count, sfp_reason* reason);

  /* Gives up to `capacity` timings of the latest step, which was timed, and sets `*count` to how many there are. */
  sf_status (*get_timings)(sfp_device* device, sfp_timing* timings, uint32_t capacity, uint32_t* count,
                           sfp_reason* reason);
  sf_status (*get_counters)(sfp_device* device, sfp_counters* counters, sfp_reason* reason);
} sfp_backend;

/* A module exports this one function, under the name "sfp_get_backend". */
typedef const sfp_backend* (*sfp_entry_point)(void);

#ifdef __cplusplus
}
#endif

#endif /* SUREFOOT_PLUGIN_H */
