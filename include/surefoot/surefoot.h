/* Surefoot's C ABI.
 *
 * Errors.   A call that can fail returns a status, and sf_last_error() then gives the message. No call aborts, exits,
 *           prints (unless SUREFOOT_LOG asks), installs a signal handler or opens a network connection.
 * Versions. A program that is built against one release runs with every later one: see docs/stability.md.
 * Text.     All text and all paths are UTF-8.
 * Options.  Start an options struct from its SF_..._INIT, or pass NULL for the defaults. The call copies what it needs.
 *           Later releases only add fields at the end, and `size` tells the library which ones you know.
 * Results.  Structs that the library hands out grow at the end too, so never copy one by its size.
 * Threads.  Models, tokenizers and cancel flags may be used from several threads at once. A session belongs to one
 *           thread at a time, and a call on it from a second is an error. Callbacks run on the thread of the call that
 *           causes them, and cannot use its session.
 *           The library's own threads take no signals. A model cannot run in a forked child: load it again there.
 * Workers.  Each GPU in use has a child process, surefoot-worker. The library waits for no other child.
 * Handles.  Free them in any order: each keeps alive what it needs, and a call that is under way goes on to its end.
 *           Using one that was freed is an error. Freeing it again, or NULL, does nothing.
 */
#ifndef SUREFOOT_SUREFOOT_H
#define SUREFOOT_SUREFOOT_H

#include <stddef.h>
#include <stdint.h>

#include "surefoot/status.h"

/* Of these headers. sf_version() gives that of the library, which may be later. */
#define SF_VERSION_MAJOR 1
#define SF_VERSION_MINOR 0
#define SF_VERSION_PATCH 0

#if !defined(_WIN32)
#define SF_API __attribute__((visibility("default")))
#elif defined(SUREFOOT_BUILDING_LIBRARY)
#define SF_API __declspec(dllexport)
#else
#define SF_API __declspec(dllimport)
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

/* The message of this thread's latest failed call. Never NULL, and valid until its next failed call. */
SF_API const char* sf_last_error(void);

/* The library's version, such as "1.0.0". */
SF_API const char* sf_version(void);

/* Frees an array or a string that the library allocated for you. */
SF_API void sf_free(void* memory);

/* ---- Progress, events and cancellation ---- */

/* `done` rises to `total`: bytes of weights while a model loads, tokens while a prompt is evaluated, and milliseconds
 * while audio is transcribed. */
typedef void (*sf_progress_callback)(void* user_data, uint64_t done, uint64_t total);

/* A decision that the library took for you. docs/api.md lists the kinds and codes, and later releases add more. */
typedef struct sf_event {
  size_t size;
  const char* kind;   /* "chosen", "placed", "rejected", "fallback", "failover" or "note". */
  const char* code;   /* The cause, as a stable word such as "missing_instructions". */
  const char* device; /* Such as "cpu:avx512". Empty if the event is about no device. */
  const char* reason; /* The cause, for a person. */
} sf_event;

/* The event is valid until the callback returns. */
typedef void (*sf_event_callback)(void* user_data, const sf_event* event);

/* A flag that stops every call whose options name it, within a fraction of a second, with SF_CANCELLED. */
typedef struct sf_cancel sf_cancel;

SF_API sf_status sf_cancel_create(sf_cancel** cancel);
/* Safe from any thread and from a signal handler. The flag stays raised until it is reset. */
SF_API void sf_cancel_raise(sf_cancel* cancel);
SF_API void sf_cancel_reset(sf_cancel* cancel);
SF_API void sf_cancel_free(sf_cancel* cancel);

/* ---- Models ---- */

typedef struct sf_model sf_model;

/* Leaves an option to the library. */
#define SF_DEFAULT (-1)

/* Where an option is left at its default, the environment may set it: see docs/devices.md. */
typedef struct sf_model_options {
  size_t size;

  /* "auto", or an order of preference such as "vulkan,cpu:avx2". NULL takes SUREFOOT_DEVICE, or else "auto". */
  const char* device;
  /* Non-zero: an error instead of any fallback to a device that `device` does not name, even for a part of the
   * model, unless `gpu_layers` asks for that. */
  int32_t strict;
  /* How many layers run on a GPU, if `device` leads to one. The rest run on the CPU. SF_DEFAULT: as many as fit.
   * 0 means none, and starts no driver. */
  int32_t gpu_layers;
  /* 1: GPU drivers run in this process, where one that crashes or hangs takes the app with it, once. 0: they never do.
   * SF_DEFAULT: they do only if the system lets no worker start, and `strict` is not set. */
  int32_t in_process;
  /* CPU threads. 0 is one for each physical core that the process may use. */
  int32_t threads;
  /* Where the CPU's threads and memory go: "auto", "system", "interleave" or "node:N". NULL is "auto". */
  const char* numa;
  /* The folder for what is learnt about devices. NULL is Surefoot's own in the user's cache, which all apps share. */
  const char* cache_dir;

  /* "q8_0" or "q4_0" converts float weights as they load. The embedding and the output matrix get q8_0 with either.
   * "none" leaves them as they are. NULL is "q8_0" for Whisper, and otherwise "none". */
  const char* quantize;
  /* How a language model's keys and values are kept: "f16", or "q8_0" in 17/32 of the memory. NULL is "f16".
   * "q8_0" needs heads of a multiple of 32 features, and a device that lacks it is passed over. */
  const char* kv_cache;
  /* The context length of sessions that set none, which a GPU leaves room for. 0 is the model's own length, and room
   * for up to 4096 tokens of it. */
  size_t context_length;
  /* The most bytes of the host's memory for weights and KV cache. 0 is what it has available. */
  uint64_t memory;
  /* The most bytes to take on a GPU. 0 is what it has free. */
  uint64_t gpu_memory;

  /* Non-zero: time every op for sf_model_get_profile and sf_model_get_timeline, at some cost in speed. */
  int32_t profile;
  sf_cancel* cancel;
  sf_progress_callback on_progress;
  sf_event_callback on_event;
  void* user_data; /* The callbacks are called only until the call that takes these options returns. */
} sf_model_options;

#define SF_MODEL_OPTIONS_INIT \
  {sizeof(sf_model_options),  \
   NULL,                      \
   0,                         \
   SF_DEFAULT,                \
   SF_DEFAULT,                \
   0,                         \
   NULL,                      \
   NULL,                      \
   NULL,                      \
   NULL,                      \
   0,                         \
   0,                         \
   0,                         \
   0,                         \
   NULL,                      \
   NULL,                      \
   NULL,                      \
   NULL}

typedef struct sf_model_info {
  size_t size;
  const char* name;
  const char* device;      /* Where it is, such as "cpu:avx2", or for a split "vulkan:0+cpu:avx2". */
  const char* reason;      /* Why it is there, for a person: why that device was chosen, or what failed before it. */
  uint64_t weight_bytes;   /* After any conversion. */
  uint32_t context_length; /* The length that it was trained for. */
  uint32_t logit_count;    /* The length of a row of logits. */
  uint32_t threads;
  uint32_t layers;
  uint32_t gpu_layers; /* How many of them run on a GPU. */
  int32_t transcribes; /* Non-zero for Whisper, which takes speech.h's transcribers and no sessions. */
} sf_model_info;

/* Loads a GGUF file (any part of a split one), a ggml-*.bin file of whisper.cpp's, a Hugging Face folder or an ONNX
 * Runtime GenAI folder. The files are read again only if a GPU fails. */
SF_API sf_status sf_model_load(const char* path, const sf_model_options* options, sf_model** model);
/* The result lives as long as the handle, and does not change: after a failover, ask again. */
SF_API sf_status sf_model_get_info(const sf_model* model, const sf_model_info** info);
/* What its GPU has been asked to do so far and, with the option `profile`, the time of each op, as the JSON object of
 * docs/api.md. Free it with sf_free. */
SF_API sf_status sf_model_get_profile(const sf_model* model, char** json);
/* The kernels that were timed, as JSON in Chrome's Trace Event Format. Free it with sf_free. */
SF_API sf_status sf_model_get_timeline(const sf_model* model, char** json);
SF_API void sf_model_free(sf_model* model);

/* Describes a model's files without loading weights, as the JSON object of docs/api.md. Free it with sf_free. */
SF_API sf_status sf_inspect(const char* path, char** json);

/* Lists every device, whether it is usable and why, and the one that would be chosen under `options`, as the JSON
 * object of docs/api.md. With a `path`, which may be NULL, it adds that model's plan, for which it checks and times
 * the devices as a first load would. Free it with sf_free. */
SF_API sf_status sf_devices(const char* path, const sf_model_options* options, char** json);
/* The same, quickly: it reads no weight, and takes a GPU that it knows nothing against to be right and fast. */
SF_API sf_status sf_plan(const char* path, const sf_model_options* options, char** json);
/* Whether `options` lead to a GPU that starts, and did not fail on the last model. A software device counts only if
 * they name it. */
SF_API sf_status sf_has_gpu(const sf_model_options* options, int32_t* has_gpu);
/* Forgets all that has been learnt about this machine's devices in the `cache_dir` of `options`, so that each gets a
 * new chance. */
SF_API sf_status sf_forget_devices(const sf_model_options* options);

/* ---- Tokenizers ---- */

typedef struct sf_tokenizer sf_tokenizer;
typedef int32_t sf_token;

enum {
  SF_TOKENIZE_ADD_BOS = 1,      /* Start with the BOS token, if the model starts its texts with one. */
  SF_TOKENIZE_PARSE_SPECIAL = 2 /* Let the text spell special tokens. Never set this for a user's text. */
};

/* Loads only the tokenizer of a model. A GGUF file with a vocabulary and no tensors will do. */
SF_API sf_status sf_tokenizer_load(const char* path, sf_tokenizer** tokenizer);
/* A new handle to a loaded model's tokenizer. */
SF_API sf_status sf_model_get_tokenizer(const sf_model* model, sf_tokenizer** tokenizer);
/* Free `*tokens` with sf_free. */
SF_API sf_status sf_tokenize(const sf_tokenizer* tokenizer, const char* text, size_t length, uint32_t flags,
                             sf_token** tokens, size_t* count);
/* The text of some tokens, special ones spelled out. Free `*text`, which ends in a NUL, with sf_free. */
SF_API sf_status sf_detokenize(const sf_tokenizer* tokenizer, const sf_token* tokens, size_t count, char** text,
                               size_t* length);
SF_API void sf_tokenizer_free(sf_tokenizer* tokenizer);

/* ---- Sessions ---- */

/* One conversation with a model: its messages, and the KV cache of what has been evaluated.
 * Sessions of one model that are called from different threads share their passes over the weights, and one whose
 * prompt starts as another's did takes that part of its KV cache: see docs/conversations.md. */
typedef struct sf_session sf_session;

typedef struct sf_session_options {
  size_t size;
  const char* system_prompt;
  /* In place of the model's own: Jinja source, or one of the names in docs/chat-templates.md, such as "chatml". */
  const char* chat_template;
  /* The most tokens to hold. 0 leaves it to the model's options. Memory is taken as the conversation grows. */
  size_t context_length;
  sf_event_callback on_event;
  void* user_data; /* Must stay valid for the life of the session. */
  /* Whether a pass over the weights also checks guesses at the next tokens, which does not change the distribution of
   * replies: see docs/drafting.md. 0: never. 1: on any device. SF_DEFAULT: on the devices where it is known to pay, and
   * on any with a `draft_model`. */
  int32_t draft;
  /* NULL, or a much smaller model with the same vocabulary, to make guesses where the text so far suggests none.
   * The session keeps it alive. It is an error with a `draft` of 0. */
  sf_model* draft_model;
  /* Non-zero: no turn is ever dropped. A conversation that outgrows the context is SF_ERROR_CONTEXT_FULL instead, and a
   * reply that fills it ends with "length". */
  int32_t keep_all_turns;
  /* Non-zero: it shares no pass and no KV cache, so not even the rounding of its logits depends on other sessions. */
  int32_t isolated;
} sf_session_options;

#define SF_SESSION_OPTIONS_INIT {sizeof(sf_session_options), NULL, NULL, 0, NULL, NULL, SF_DEFAULT, NULL, 0, 0}

/* A function of the app's that the model may ask to have called: see docs/tools.md. */
typedef struct sf_tool {
  size_t size;
  const char* name;
  const char* description; /* It may be NULL. */
  const char* parameters;  /* The JSON schema of an object. NULL takes no arguments. */
} sf_tool;

#define SF_TOOL_INIT {sizeof(sf_tool), NULL, NULL, NULL}

typedef struct sf_tool_call {
  size_t size;
  const char* id; /* What the message with its result names. */
  const char* name;
  const char* arguments; /* A JSON object. In a reply, it fits the tool's `parameters`. */
} sf_tool_call;

#define SF_TOOL_CALL_INIT {sizeof(sf_tool_call), NULL, NULL, NULL}

enum {
  SF_TOOL_CHOICE_AUTO = 0,    /* The model answers or calls, as it likes. */
  SF_TOOL_CHOICE_NONE = 1,    /* It is shown the tools, but answers. */
  SF_TOOL_CHOICE_REQUIRED = 2 /* It calls at least one. */
};

/* This one never grows, so it comes in plain arrays. */
typedef struct sf_logit_bias {
  sf_token token;
  float bias; /* Added to the token's logit. -INFINITY bans it. */
} sf_logit_bias;

/* For a sampling option, SF_DEFAULT is what the model's files recommend, or else the default in brackets. */
typedef struct sf_reply_options {
  size_t size;
  int32_t max_tokens;         /* SF_DEFAULT: until the model stops or the context is full. */
  int32_t top_k;              /* 0 is off. [40] */
  float temperature;          /* 0 always takes the likeliest token. [0.7] */
  float top_p;                /* 1 is off. [0.95] */
  float min_p;                /* 0 is off. [0.05] */
  float repetition_penalty;   /* 1 is off. [1] */
  int32_t repetition_window;  /* The latest tokens that the penalty counts. 0 is all. [64] */
  int32_t ignore_stop_tokens; /* Non-zero: go on past the model's own stop tokens. */
  int32_t think;              /* 0 asks a model that can think first not to, and 1 to. SF_DEFAULT: as it is used to. */
  int64_t seed;               /* SF_DEFAULT: a new one for each reply. */
  const char* const* stop;    /* The reply ends before the first of these strings in its answer. */
  size_t stop_count;
  sf_cancel* cancel;
  sf_progress_callback on_progress;
  void* user_data; /* Must stay valid until the reply ends. */

  float presence_penalty;  /* Taken from the logit of each token that the reply already holds. */
  float frequency_penalty; /* The same, for each time that it holds it. */
  const sf_logit_bias* logit_biases;
  size_t logit_bias_count;
  int32_t log_probabilities; /* Non-zero: chunks and the reply give `scores`. */
  int32_t alternatives;      /* How many of the likeliest tokens each score lists, up to 20. */

  /* NULL, or a JSON schema that the answer fits if it ends with "stop". A keyword that cannot be enforced is
   * SF_ERROR_UNSUPPORTED, and the message names it: see docs/structured-output.md. */
  const char* json_schema;
  const sf_tool* const* tools; /* Not for sf_session_complete. */
  size_t tool_count;
  const char* required_tool; /* NULL, or the name of the one tool that the reply must call. */
  int32_t tool_choice;
  int32_t max_tool_calls; /* In one reply. 0 is as many as the model's template can show, or 1 of a required_tool. */
} sf_reply_options;

#define SF_REPLY_OPTIONS_INIT \
  {sizeof(sf_reply_options),  \
   SF_DEFAULT,                \
   SF_DEFAULT,                \
   SF_DEFAULT,                \
   SF_DEFAULT,                \
   SF_DEFAULT,                \
   SF_DEFAULT,                \
   SF_DEFAULT,                \
   0,                         \
   SF_DEFAULT,                \
   SF_DEFAULT,                \
   NULL,                      \
   0,                         \
   NULL,                      \
   NULL,                      \
   NULL,                      \
   0.0F,                      \
   0.0F,                      \
   NULL,                      \
   0,                         \
   0,                         \
   0,                         \
   NULL,                      \
   NULL,                      \
   0,                         \
   NULL,                      \
   SF_TOOL_CHOICE_AUTO,       \
   0}

typedef struct sf_message {
  size_t size;
  const char* role;                      /* "system", "user", "assistant" or "tool". */
  const char* text;                      /* It may be NULL where there are tool calls. */
  const sf_tool_call* const* tool_calls; /* An assistant's. */
  size_t tool_call_count;
  const char* tool_call_id; /* For the role "tool": the call whose result `text` is. */
  const char* thinking;     /* NULL, or what an assistant thought before its `tool_calls`. Without any it is dropped. */
} sf_message;

#define SF_MESSAGE_INIT {sizeof(sf_message), NULL, NULL, NULL, 0, NULL, NULL}

/* How likely the model found a token, before any penalty, bias, temperature or schema. */
typedef struct sf_score {
  size_t size;
  sf_token token;
  float log_probability; /* Natural. */
  const char* bytes;     /* The token's, followed by a NUL. They need not be whole characters. */
  size_t length;
  const struct sf_score* const* alternatives; /* The likeliest tokens in its place, in falling order. They have none. */
  size_t alternative_count;
} sf_score;

/* The next stretch of a reply, which is never all empty. Both texts are whole UTF-8 characters followed by a NUL. */
typedef struct sf_chunk {
  size_t size;
  const char* text; /* Of the answer. */
  size_t length;
  const char* thinking; /* Of what a model such as Qwen3 thinks before it answers. */
  size_t thinking_length;
  const sf_tool_call* const* tool_calls; /* Each comes once, when it is whole. */
  size_t tool_call_count;
  const sf_score* const* scores; /* Of the tokens since the last chunk. */
  size_t score_count;
} sf_chunk;

typedef struct sf_reply {
  size_t size;
  const char* text; /* The answer. */
  size_t length;
  const char* thinking; /* Empty if there was none. Later turns see it only if it led to tool calls. */
  size_t thinking_length;
  /* "stop" (a stop token or string), "tool_calls" (the same, after calls), "length" (max_tokens, or a full context),
   * "cancelled" or "error". NULL while the reply goes on. */
  const char* finish_reason;
  const char* device; /* Where the last step ran, as in sf_model_info. */
  const sf_token* prompt_tokens;
  size_t prompt_token_count;
  size_t reused_token_count; /* How many of the prompt's tokens were in the KV cache already. */
  const sf_token* tokens;    /* What was generated, without the stop token. */
  size_t token_count;
  int64_t seed;
  double prompt_seconds;
  double generation_seconds;
  size_t drafted_token_count;  /* Guesses that the model checked. */
  size_t accepted_token_count; /* Those that are among `tokens`. */
  const sf_tool_call* const* tool_calls;
  size_t tool_call_count;
  const sf_score* const* scores; /* One for each of `tokens`, if they were asked for. */
  size_t score_count;
} sf_reply;

SF_API sf_status sf_session_create(sf_model* model, const sf_session_options* options, sf_session** session);

/* Adds a message to the conversation without replying. */
SF_API sf_status sf_session_append(sf_session* session, const sf_message* message);

/* Adds a user's message, unless `text` is NULL, and begins the reply, which sf_session_next then computes. A reply
 * still under way ends first, as cancelled. When the context is full, the oldest turns are dropped, the system prompt
 * is kept, and an event says so. If this call fails, it has neither added a message nor dropped one. */
SF_API sf_status sf_session_send(sf_session* session, const char* text, const sf_reply_options* options);

/* Begins a continuation of tokens from sf_tokenize, with no chat template. The conversation's messages play no part. */
SF_API sf_status sf_session_complete(sf_session* session, const sf_token* tokens, size_t count,
                                     const sf_reply_options* options);

/* Computes the next chunk, valid until the session's next call. At the reply's end `*chunk` is NULL.
 * Any status but SF_OK ends the reply too. What was streamed of the answer stays in the conversation; if a reply is
 * cut off before any was, its user's message is taken out again, so that sending it once more reuses the work done. */
SF_API sf_status sf_session_next(sf_session* session, const sf_chunk** chunk);

/* Ends the reply under way, if there is one, as cancelled. To stop a call that another thread is in, raise its flag. */
SF_API sf_status sf_session_stop(sf_session* session);

/* The latest reply so far, valid until the session's next call. */
SF_API sf_status sf_session_get_reply(sf_session* session, const sf_reply** reply);

/* Runs the model over `tokens`, a whole sequence from its start, and fills `logits` from its last positions. `floats`
 * is the length of `logits`: a whole number of rows of the model's logit_count, which may be none. What the KV cache
 * shares with the sequence's start is not evaluated again. Of `options`, only `cancel`, `on_progress` and `user_data`
 * count. The conversation's messages are left alone. */
SF_API sf_status sf_session_evaluate(sf_session* session, const sf_token* tokens, size_t count,
                                     const sf_reply_options* options, float* logits, size_t floats);

/* Forgets every message but the options' system prompt. The KV cache stays, for whatever the next prompt shares. */
SF_API sf_status sf_session_clear(sf_session* session);

/* Gives the memory of its KV cache back to the system. */
SF_API void sf_session_free(sf_session* session);

#ifdef __cplusplus
}
#endif

#endif /* SUREFOOT_SUREFOOT_H */
