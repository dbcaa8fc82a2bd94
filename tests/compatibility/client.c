/* An app of release 1.0, which makes each of its calls. It stands for programs that nobody will touch again: never
 * change it to suit a later release.
 *
 * usage: client MODEL WHISPER RECORDING */

#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier) */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "surefoot/compute.h"
#include "surefoot/speech.h"
#include "surefoot/verify.h"

static void require(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "line %d failed; the last error is: %s\n", line, sf_last_error());
  exit(1);
}

#define REQUIRE(claim) require(claim, __LINE__)
#define OK(call) REQUIRE((call) == SF_OK)

/* A copy of a struct at the very end of readable memory, so that a library which knows a longer one faults on it. */
static void* at_the_edge(const void* from, size_t size) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char* start = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(start != MAP_FAILED && mprotect(start + page, page, PROT_NONE) == 0);
  return memcpy(start + page - size, from, size);
}

#define EDGE(value) at_the_edge(&(value), sizeof(value))

static void count_progress(void* calls, uint64_t done, uint64_t total) { *(int*)calls += done <= total; }

static void print_choice(void* user_data, const sf_event* event) {
  (void)user_data;
  if (strcmp(event->kind, "chosen") == 0) printf("chosen: %s %s\n", event->device, event->code);
}

static void print_segment(void* user_data, const sf_segment* segment) {
  (void)user_data;
  printf("segment:%s, of %zu words from%s\n", segment->text, segment->word_count, segment->words[0]->text);
}

static void print_json(const char* name, char* json) {
  printf("%s: ", name);
  for (const char* each = json; *each != '\0'; ++each) putchar(*each == '\n' ? ' ' : *each);
  putchar('\n');
  sf_free(json);
}

static sf_model_options on_the_baseline(void) {
  sf_model_options options = SF_MODEL_OPTIONS_INIT;
  options.device = "cpu:baseline";
  options.strict = 1;
  options.threads = 1;
  return options;
}

static void describe(const char* path) {
  const sf_model_options options = on_the_baseline();
  sf_verify_options verify = SF_VERIFY_OPTIONS_INIT;
  char* json = NULL;
  int32_t answer = 1;
  OK(sf_inspect(path, &json));
  print_json("inspect", json);
  OK(sf_devices(path, EDGE(options), &json));
  print_json("devices", json);
  OK(sf_plan(path, EDGE(options), &json));
  print_json("plan", json);
  OK(sf_has_gpu(EDGE(options), &answer));
  REQUIRE(answer == 0);
  OK(sf_forget_devices(EDGE(options)));
  verify.save_trace = "saved.trace";
  OK(sf_verify(path, EDGE(options), EDGE(verify), NULL, &json));
  print_json("verify", json);
  OK(sf_compare_traces(verify.save_trace, verify.save_trace, &answer, NULL));
  REQUIRE(answer != 0);
}

static void print_reply(sf_session* session) {
  const sf_chunk* chunk = NULL;
  const sf_reply* reply = NULL;
  sf_status status = SF_OK;
  fputs("reply: ", stdout);
  while ((status = sf_session_next(session, &chunk)) == SF_OK && chunk) fwrite(chunk->text, 1, chunk->length, stdout);
  OK(sf_session_get_reply(session, &reply));
  REQUIRE(reply->size >= sizeof *reply);
  printf(" (status %d, %s, %zu tokens, seed %d)\n", status, reply->finish_reason, reply->token_count, (int)reply->seed);
}

static void converse(sf_session* session) {
  sf_message message = SF_MESSAGE_INIT;
  const char* stop[] = {"!"};
  sf_reply_options options = SF_REPLY_OPTIONS_INIT;
  options.temperature = 0;
  options.seed = 7;
  OK(sf_cancel_create(&options.cancel));
  OK(sf_session_send(session, "Hello", EDGE(options)));
  print_reply(session);

  OK(sf_session_send(session, "Hello", EDGE(options)));
  sf_cancel_raise(options.cancel);
  print_reply(session);
  sf_cancel_reset(options.cancel);

  options.stop = stop;
  options.stop_count = 1;
  message.role = "user";
  message.text = "Hello";
  OK(sf_session_clear(session));
  OK(sf_session_append(session, EDGE(message)));
  OK(sf_session_send(session, NULL, EDGE(options)));
  print_reply(session);
  sf_cancel_free(options.cancel);
}

static const sf_reply* whole_reply(sf_session* session) {
  const sf_chunk* chunk = NULL;
  const sf_reply* reply = NULL;
  size_t calls = 0;
  size_t scores = 0;
  for (OK(sf_session_next(session, &chunk)); chunk; OK(sf_session_next(session, &chunk))) {
    calls += chunk->tool_call_count;
    scores += chunk->score_count;
  }
  OK(sf_session_get_reply(session, &reply));
  REQUIRE(calls == reply->tool_call_count && scores == reply->score_count);
  return reply;
}

static void score_and_constrain(sf_session* session) {
  const sf_logit_bias bias = {'z' + 3, 1000};
  sf_reply_options options = SF_REPLY_OPTIONS_INIT;
  options.temperature = 0;
  options.max_tokens = 2;
  options.presence_penalty = options.frequency_penalty = 500;
  options.logit_biases = EDGE(bias);
  options.logit_bias_count = 1;
  options.log_probabilities = 1;
  options.alternatives = 2;
  OK(sf_session_send(session, "Hello", EDGE(options)));
  const sf_reply* reply = whole_reply(session);
  const sf_score* first = reply->scores[0];
  REQUIRE(first->token == bias.token && first->length == 1 && first->alternative_count == 2);
  REQUIRE(first->log_probability < first->alternatives[0]->log_probability);
  printf("scored: %s, with %s in place of %s\n", reply->text, first->bytes, first->alternatives[0]->bytes);

  options.max_tokens = SF_DEFAULT;
  options.json_schema = "{\"enum\": [\"y\", \"z\"]}";
  OK(sf_session_send(session, "Hello", EDGE(options)));
  REQUIRE(strstr(whole_reply(session)->text, "\"z\"") != NULL);
}

static void call_a_tool(sf_session* session) {
  const sf_tool tool = {sizeof tool, "ring", "Rings a bell", "{\"type\": \"object\", \"additionalProperties\": false}"};
  const sf_tool_call earlier = {sizeof earlier, "1", "ring", "{}"};
  const sf_tool* tools[] = {EDGE(tool)};
  const sf_tool_call* calls[] = {EDGE(earlier)};
  sf_message asking = SF_MESSAGE_INIT;
  sf_message result = SF_MESSAGE_INIT;
  sf_reply_options options = SF_REPLY_OPTIONS_INIT;
  asking.role = "assistant";
  asking.tool_calls = calls;
  asking.tool_call_count = 1;
  result.role = "tool";
  result.text = "Nobody came.";
  result.tool_call_id = earlier.id;
  options.temperature = 0;
  options.tools = tools;
  options.tool_count = 1;
  options.tool_choice = SF_TOOL_CHOICE_REQUIRED;
  options.required_tool = tool.name;
  options.max_tool_calls = 1;
  OK(sf_session_clear(session));
  OK(sf_session_append(session, EDGE(asking)));
  OK(sf_session_append(session, EDGE(result)));
  OK(sf_session_send(session, "Again", EDGE(options)));
  const sf_reply* reply = whole_reply(session);
  REQUIRE(reply->tool_call_count == 1 && reply->tool_calls[0]->id[0] != '\0' &&
          reply->tool_calls[0]->arguments[0] == '{');
  printf("called: %s (%s)\n", reply->tool_calls[0]->name, reply->finish_reason);
}

static void continue_a_text(const char* path, const sf_model* model, sf_session* session, size_t logit_count) {
  sf_tokenizer* alone = NULL;
  sf_tokenizer* own = NULL;
  sf_token* tokens = NULL;
  char* text = NULL;
  size_t count = 0;
  size_t length = 0;
  OK(sf_tokenizer_load(path, &alone));
  OK(sf_model_get_tokenizer(model, &own));
  OK(sf_tokenize(alone, "Hi", 2, SF_TOKENIZE_ADD_BOS, &tokens, &count));
  OK(sf_session_complete(session, tokens, count, NULL));
  OK(sf_session_stop(session));

  float* logits = calloc(logit_count, sizeof *logits);
  sf_token likeliest = 0;
  OK(sf_session_evaluate(session, tokens, count - 1, NULL, logits, logit_count));
  for (sf_token each = 0; (size_t)each < logit_count; ++each) {
    if (logits[each] > logits[likeliest]) likeliest = each;
  }
  OK(sf_detokenize(own, &likeliest, 1, &text, &length));
  printf("after H: %s\n", text);
  free(logits);
  sf_free(text);
  sf_free(tokens);
  sf_tokenizer_free(alone);
  sf_tokenizer_free(own);
}

static void chat(const char* path) {
  sf_model_options options = on_the_baseline();
  sf_session_options session_options = SF_SESSION_OPTIONS_INIT;
  sf_model* model = NULL;
  sf_session* session = NULL;
  const sf_model_info* info = NULL;
  char* json = NULL;
  int progress_calls = 0;
  options.profile = 1;
  options.on_progress = count_progress;
  options.on_event = print_choice;
  options.user_data = &progress_calls;
  REQUIRE(sf_model_load("no such file", NULL, &model) == SF_ERROR_NOT_FOUND);
  OK(sf_model_load(path, EDGE(options), &model));
  OK(sf_model_get_info(model, &info));
  REQUIRE(progress_calls > 0 && info->size >= sizeof *info && info->reason[0] != '\0');
  printf("model: %s on %s with %u thread\n", info->name, info->device, info->threads);

  session_options.system_prompt = "Greet.";
  session_options.keep_all_turns = 1;
  session_options.isolated = 1;
  OK(sf_session_create(model, EDGE(session_options), &session));
  converse(session);
  score_and_constrain(session);
  call_a_tool(session);
  continue_a_text(path, model, session, info->logit_count);
  OK(sf_model_get_profile(model, &json));
  print_json("profile", json);
  OK(sf_model_get_timeline(model, &json));
  print_json("timeline", json);
  sf_model_free(model);
  sf_session_free(session);
}

static void transcribe(const char* path, const char* recording) {
  const sf_model_options model_options = on_the_baseline();
  const sf_audio_file_options file_options = SF_AUDIO_FILE_OPTIONS_INIT;
  sf_transcriber_options options = SF_TRANSCRIBER_OPTIONS_INIT;
  sf_model* model = NULL;
  sf_transcriber* transcriber = NULL;
  sf_audio_file* file = NULL;
  const sf_audio* block = NULL;
  const sf_transcriber_info* info = NULL;
  options.timestamps = SF_TIMESTAMPS_WORDS;
  options.on_segment = print_segment;
  OK(sf_model_load(path, EDGE(model_options), &model));
  OK(sf_transcriber_create(model, EDGE(options), &transcriber));
  OK(sf_audio_file_open(recording, EDGE(file_options), &file));
  while (sf_audio_file_read(file, &block) == SF_OK && block) {
    sf_audio audio = SF_AUDIO_INIT;
    audio.samples = block->samples;
    audio.frames = block->frames;
    audio.sample_rate = block->sample_rate;
    audio.channels = block->channels;
    OK(sf_transcriber_push(transcriber, EDGE(audio)));
  }
  OK(sf_transcriber_evaluate(transcriber, NULL, 0, NULL, 0));
  OK(sf_transcriber_flush(transcriber));
  OK(sf_transcriber_push_file(transcriber, recording));
  OK(sf_transcriber_get_info(transcriber, &info));
  printf("heard: %.0f seconds of %s\n", info->audio_seconds, info->language);
  sf_audio_file_free(file);
  sf_transcriber_free(transcriber);
  sf_model_free(model);
}

static void print_row(const char* name, const sf_tensor* tensor) {
  float values[4];
  OK(sf_tensor_read(tensor, values, sizeof values));
  printf("%s: %.2f %.2f\n", name, values[0], values[1]);
}

static void compute(void) {
  const sf_compute_options options = SF_COMPUTE_OPTIONS_INIT;
  const size_t shape[] = {2, 2};
  const float given[] = {3, 4, 1, 0};
  float written[4] = {0};
  const sf_post_op clamp = {SF_POST_CLAMP, 0, 10};
  sf_compute* context = NULL;
  const sf_compute_info* info = NULL;
  sf_tensor* a = NULL;
  sf_tensor* b = NULL;
  sf_tensor* out = NULL;
  OK(sf_compute_create(EDGE(options), &context));
  OK(sf_compute_get_info(context, &info));
  REQUIRE(strncmp(info->device, "cpu:", 4) == 0);
  OK(sf_tensor_wrap_const(context, SF_TYPE_F32, shape, 2, given, &a));
  OK(sf_tensor_create(context, SF_TYPE_F32, shape, 2, &b));
  OK(sf_tensor_write(b, given, sizeof given));
  OK(sf_tensor_wrap(context, SF_TYPE_F32, shape, 2, written, &out));
  OK(sf_binary(SF_BINARY_MULTIPLY, a, b, &clamp, 1, out));
  print_row("binary", out);
  OK(sf_matmul(a, b, SF_MATMUL_TRANSPOSE_B, NULL, 0, out));
  print_row("matmul", out);
  OK(sf_softmax(a, out));
  print_row("softmax", out);
  OK(sf_layer_norm(a, b, NULL, 0, out));
  print_row("layer_norm", out);
  OK(sf_rms_norm(a, NULL, b, 0, out));
  print_row("rms_norm", out);
  sf_tensor_free(a);
  sf_tensor_free(b);
  sf_tensor_free(out);
  sf_compute_free(context);
}

int main(int argc, char** argv) {
  REQUIRE(argc == 4 && strtol(sf_version(), NULL, 10) == SF_VERSION_MAJOR);
  describe(argv[1]);
  chat(argv[1]);
  transcribe(argv[2], argv[3]);
  compute();
  return 0;
}
