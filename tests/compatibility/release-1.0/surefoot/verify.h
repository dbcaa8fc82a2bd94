/* Checking that a device computes a model's numbers rightly. surefoot.h states the rules for errors, text and options,
 * and docs/verify.md describes the checks, the report and the traces. Any thread may make these calls. */
#ifndef SUREFOOT_VERIFY_H
#define SUREFOOT_VERIFY_H

#include "surefoot/surefoot.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sf_verify_options {
  size_t size;
  const char* against;       /* The device to compare with. NULL is the reference. */
  const char* against_trace; /* A saved trace to compare with, in place of a device. It brings its own prompt. */
  const char* prompt;        /* At most 256 tokens. NULL is a built-in text. */
  const char* save_trace;    /* Where to save a trace of the device's results. NULL is nowhere. */
} sf_verify_options;

#define SF_VERIFY_OPTIONS_INIT {sizeof(sf_verify_options), NULL, NULL, NULL, NULL}

/* Runs each op of the model at `path` on the first device of `model_options`, and compares the results. It never
 * falls back to another device, whatever `strict` says. Progress counts bytes of weights.
 *
 * SF_OK means that the checks ran: `*passed` is then non-zero if no tensor is wrong and the device lacks no op, and
 * `*json` is the report, to be freed with sf_free. Either of the two may be NULL. */
SF_API sf_status sf_verify(const char* path, const sf_model_options* model_options, const sf_verify_options* options,
                           int32_t* passed, char** json);

/* Compares two saved traces of one model, with the results of sf_verify. It needs neither the model nor a device. */
SF_API sf_status sf_compare_traces(const char* trace, const char* against_trace, int32_t* passed, char** json);

#ifdef __cplusplus
}
#endif

#endif /* SUREFOOT_VERIFY_H */
