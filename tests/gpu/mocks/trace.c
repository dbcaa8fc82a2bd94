#include "trace.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef _WIN32
#define O_CLOEXEC O_NOINHERIT
#endif

static int trace_file = -1;

// A command buffer is recorded by one thread at a time, so the lock guards only the list.
static struct recording {
  VkCommandBuffer commands;
  uint64_t dispatches;
  struct recording* next;
}* recordings;
static pthread_mutex_t recordings_lock = PTHREAD_MUTEX_INITIALIZER;

static struct recording* recording_of(VkCommandBuffer commands) {
  pthread_mutex_lock(&recordings_lock);
  struct recording* found = recordings;
  while (found && found->commands != commands) found = found->next;
  if (!found) {
    found = malloc(sizeof *found);
    if (!found) abort();
    *found = (struct recording){commands, 0, recordings};
    recordings = found;
  }
  pthread_mutex_unlock(&recordings_lock);
  return found;
}

bool trace_open(const char* path) {
  trace_file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  return trace_file >= 0;
}

void trace_call(const char* name, uint64_t number) {
  if (trace_file < 0) return;
  char line[64];
  if (write(trace_file, line, snprintf(line, sizeof line, "%s %" PRIu64 "\n", name, number)) < 0) abort();
}

void trace_recording(VkCommandBuffer commands) {
  trace_call("record", 1);
  if (trace_file >= 0) recording_of(commands)->dispatches = 0;
}

void trace_dispatch(VkCommandBuffer commands) {
  if (trace_file >= 0) ++recording_of(commands)->dispatches;
}

uint64_t traced_dispatches(VkCommandBuffer commands) {
  return trace_file >= 0 ? recording_of(commands)->dispatches : 0;
}
