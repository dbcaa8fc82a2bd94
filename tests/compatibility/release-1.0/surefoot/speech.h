/* Speech to text, with a Whisper model from sf_model_load. The rules at the top of surefoot.h hold here too.
 *
 * Threads.  A transcriber and an audio file belong to one thread at a time. Several transcribers may share a model.
 * Times.    They are in seconds from the start of the recording. They never run backwards, nor past its end.
 */
#ifndef SUREFOOT_SPEECH_H
#define SUREFOOT_SPEECH_H

#include "surefoot/surefoot.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Audio ---- */

enum {
  SF_SAMPLES_F32 = 0, /* float, with full scale at 1. */
  SF_SAMPLES_S16 = 1,
  SF_SAMPLES_S32 = 2
};

typedef struct sf_audio {
  size_t size;
  const void* samples; /* Interleaved: frames * channels of them. */
  size_t frames;
  uint32_t sample_rate; /* From 1,000 to 768,000. */
  uint32_t channels;    /* From 1 to 256. They are mixed into one. */
  int32_t format;
  int32_t reserved; /* 0. */
} sf_audio;

#define SF_AUDIO_INIT {sizeof(sf_audio), NULL, 0, 16000, 1, SF_SAMPLES_F32, 0}

/* ---- Transcribers ---- */

/* One recording on its way to text. Its memory does not grow with the recording's length. */
typedef struct sf_transcriber sf_transcriber;

typedef struct sf_word {
  size_t size;
  double start;
  double end;
  const char* text; /* With the space before it and the punctuation around it. */
  double probability;
} sf_word;

typedef struct sf_segment {
  size_t size;
  double start;
  double end;
  const char* text; /* Valid UTF-8, with the space before it, so that the segments add up to the transcript. */
  const sf_word* const* words; /* With SF_TIMESTAMPS_WORDS. They add up to `text`. */
  size_t word_count;
  /* These three are of the window of up to 30 seconds that it comes from. */
  double mean_log_probability;
  double no_speech_probability;
  double temperature;
} sf_segment;

/* The segment is final, and valid until the callback returns. The callback may call sf_transcriber_get_info. */
typedef void (*sf_segment_callback)(void* user_data, const sf_segment* segment);

enum {
  SF_TIMESTAMPS_SEGMENTS = 0,
  SF_TIMESTAMPS_WORDS = 1,
  SF_TIMESTAMPS_NONE = 2 /* Each window is one segment, and a word on the line between two may be lost. */
};

/* docs/speech.md says how these work together. */
typedef struct sf_transcriber_options {
  size_t size;
  /* A code such as "de", a locale such as "de-AT" or an English name. NULL or "auto" detects it in the first speech. */
  const char* language;
  const char* prompt; /* Text that is taken to come before the recording, for its names and its style. */
  int32_t translate;  /* Non-zero: into English. */
  int32_t timestamps;
  int32_t beam_size; /* At temperature 0, from 1 to 16. 1 is greedy. */
  int32_t best_of;   /* How many samples to take above it, from 1 to 16. */
  float temperature; /* To start at, from 0 to 1. */
  /* A window is read again, so much hotter and up to 1, while its text compresses more than `compression_threshold`
   * times or its mean log probability is under `log_probability_threshold`. 0 is never, and otherwise 0.05 at least. */
  float temperature_step;
  float compression_threshold;
  float log_probability_threshold;
  /* A window that fails either of those gives no text if no speech is likelier than this. */
  float no_speech_threshold;
  int32_t hear_silence;        /* Non-zero: silence, steady noise and tones reach the model too. */
  int32_t independent_windows; /* Non-zero: a window's text is not the next one's prompt. */
  int32_t keep_annotations;    /* Non-zero: let it write brackets, notes and the like, as in "[applause]". */
  int32_t max_segment_length;  /* In characters. Longer segments are cut between words. 0 is no limit. */
  int64_t seed;                /* For the samples. SF_DEFAULT: a new one for each transcriber. */
  sf_cancel* cancel;
  sf_segment_callback on_segment;
  sf_progress_callback on_progress; /* `total` may grow as audio is pushed. */
  sf_event_callback on_event;
  void* user_data; /* Must stay valid for the life of the transcriber. */
} sf_transcriber_options;

#define SF_TRANSCRIBER_OPTIONS_INIT \
  {sizeof(sf_transcriber_options),  \
   NULL,                            \
   NULL,                            \
   0,                               \
   0,                               \
   1,                               \
   5,                               \
   0.0F,                            \
   0.2F,                            \
   2.4F,                            \
   -1.0F,                           \
   0.6F,                            \
   0,                               \
   0,                               \
   0,                               \
   0,                               \
   0,                               \
   NULL,                            \
   NULL,                            \
   NULL,                            \
   NULL,                            \
   NULL}

typedef struct sf_transcriber_info {
  size_t size;
  const char* language; /* Its code. NULL until there has been speech. One that was unsure may change. */
  double language_probability;
  const char* device;   /* Where the last step ran, as in sf_model_info. */
  double audio_seconds; /* That have been pushed. */
  uint64_t windows;     /* That the model has heard. */
  double encoder_seconds;
  double decoder_seconds;
} sf_transcriber_info;

SF_API sf_status sf_transcriber_create(sf_model* model, const sf_transcriber_options* options,
                                       sf_transcriber** transcriber);

/* Adds audio, all at once or as it is recorded, and transcribes each window of 30 seconds that it fills. The result
 * does not depend on how the audio is cut. The format may change from call to call.
 *
 * If this call or the next two fail in the middle of their audio, the segments so far stand, and the transcriber takes
 * no more. */
SF_API sf_status sf_transcriber_push(sf_transcriber* transcriber, const sf_audio* audio);

/* Pushes all of a file or a pipe. One that is only partly readable gives what is there, and an event with the code
 * "audio_damaged". */
SF_API sf_status sf_transcriber_push_file(sf_transcriber* transcriber, const char* path);

/* Transcribes all that waits. Call it at the end, and at any pause after which you want the text at once. */
SF_API sf_status sf_transcriber_flush(sf_transcriber* transcriber);

/* The result is valid until this is called again, or the transcriber is freed. Its callbacks may call this alone. */
SF_API sf_status sf_transcriber_get_info(sf_transcriber* transcriber, const sf_transcriber_info** info);

/* Runs the model over the audio that waits and over `tokens`, a whole sequence from its start, and fills `logits` as
 * sf_session_evaluate does, with at least one row. With no tokens and no rows it only encodes. It transcribes nothing,
 * and does not repeat what the last call did. */
SF_API sf_status sf_transcriber_evaluate(sf_transcriber* transcriber, const sf_token* tokens, size_t count,
                                         float* logits, size_t floats);

SF_API void sf_transcriber_free(sf_transcriber* transcriber);

/* ---- Audio files ---- */

/* For an app that wants the samples too. docs/audio.md lists the formats. */
typedef struct sf_audio_file sf_audio_file;

typedef struct sf_audio_file_options {
  size_t size;
  sf_cancel* cancel; /* For the opening, which may copy a whole pipe, and for each read. */
} sf_audio_file_options;

#define SF_AUDIO_FILE_OPTIONS_INIT {sizeof(sf_audio_file_options), NULL}

/* A file or a pipe. Fails unless it holds some audio. */
SF_API sf_status sf_audio_file_open(const char* path, const sf_audio_file_options* options, sf_audio_file** file);

/* The next block, in SF_SAMPLES_F32 and valid until the next call. At the end `*audio` is NULL, and the status is
 * SF_ERROR_CORRUPT if some of the file could not be read. */
SF_API sf_status sf_audio_file_read(sf_audio_file* file, const sf_audio** audio);

SF_API void sf_audio_file_free(sf_audio_file* file);

#ifdef __cplusplus
}
#endif

#endif /* SUREFOOT_SPEECH_H */
