/* A streaming chat in C. Run it as `example_chat_c MODEL`, and type a message on each line. */
#include <stdio.h>
#include <string.h>
#include <surefoot/surefoot.h>

int main(int argc, char** argv) {
  sf_model* model = NULL;
  sf_session* session = NULL;
  const sf_chunk* chunk = NULL;
  char line[4096];

  sf_status status = sf_model_load(argc > 1 ? argv[1] : "model.gguf", NULL, &model);
  if (status == SF_OK) status = sf_session_create(model, NULL, &session);
  while (status == SF_OK && fgets(line, sizeof line, stdin)) {
    line[strcspn(line, "\r\n")] = '\0';
    status = sf_session_send(session, line, NULL);
    while (status == SF_OK && (status = sf_session_next(session, &chunk)) == SF_OK && chunk) {
      fputs(chunk->text, stdout);
      fflush(stdout);
    }
    putchar('\n');
  }

  if (status != SF_OK) fprintf(stderr, "%s\n", sf_last_error());
  sf_session_free(session);
  sf_model_free(model);
  return status != SF_OK;
}
