/* The ABI between Surefoot's core and the modules that decode audio files. It is internal, and outside the
 * compatibility promise.
 *
 * A module is given bytes and never a name, so nothing in a file can lead it to another file or to a URL.
 */
#ifndef SUREFOOT_AUDIO_PLUGIN_H
#define SUREFOOT_AUDIO_PLUGIN_H

#include "surefoot/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { SFA_VERSION = 1 };

/* A module may call it from any thread, and at any time until the stream is closed. */
typedef struct sfa_source {
  void* self;
  int64_t size; /* -1 for a pipe, which cannot seek. */
  /* How many bytes it read, which is 0 at the end. */
  int64_t (*read)(void* self, void* into, int64_t bytes);
  /* Non-zero if the next read starts at `position`. */
  int32_t (*seek)(void* self, int64_t position);
} sfa_source;

typedef struct sfa_block {
  const float* samples; /* Interleaved, and valid until the next call. */
  uint64_t frames;      /* 0 at the end. */
  uint32_t rate;
  uint32_t channels;
  double stated_seconds; /* The whole length by the file's header, or a guess at it, or 0. */
  uint32_t is_guessed;
  uint32_t is_damaged; /* Some of the file so far could not be decoded, and was passed over. */
} sfa_block;

typedef struct sfa_stream sfa_stream;

typedef struct sfa_decoder {
  uint32_t version;
  /* The source must outlive the stream. */
  sf_status (*open)(const sfa_source* source, sfa_stream** stream, sfp_reason* reason);
  sf_status (*read)(sfa_stream* stream, sfa_block* block, sfp_reason* reason);
  void (*close)(sfa_stream* stream);
} sfa_decoder;

/* A module exports this one function, under the name "sfa_get_decoder". */
typedef const sfa_decoder* (*sfa_entry_point)(void);

#ifdef __cplusplus
}
#endif

#endif /* SUREFOOT_AUDIO_PLUGIN_H */
