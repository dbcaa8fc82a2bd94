/* Speech to text in C. Run it as `example_transcribe MODEL AUDIO`. */
#include <stdio.h>
#include <surefoot/speech.h>

static void print_segment(void* stream, const sf_segment* segment) {
  fprintf(stream, "[%.2f - %.2f]%s\n", segment->start, segment->end, segment->text);
  fflush(stream);
}

int main(int argc, char** argv) {
  sf_model* model = NULL;
  sf_transcriber* transcriber = NULL;
  sf_transcriber_options options = SF_TRANSCRIBER_OPTIONS_INIT;
  options.on_segment = print_segment;
  options.user_data = stdout;

  sf_status status = sf_model_load(argc > 1 ? argv[1] : "ggml-base.bin", NULL, &model);
  if (status == SF_OK) status = sf_transcriber_create(model, &options, &transcriber);
  /* A recorder would call sf_transcriber_push with each buffer instead. */
  if (status == SF_OK) status = sf_transcriber_push_file(transcriber, argc > 2 ? argv[2] : "speech.wav");
  if (status == SF_OK) status = sf_transcriber_flush(transcriber);

  if (status != SF_OK) fprintf(stderr, "%s\n", sf_last_error());
  sf_transcriber_free(transcriber);
  sf_model_free(model);
  return status != SF_OK;
}
