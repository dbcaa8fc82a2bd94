// An implicit Vulkan layer that crashes as it is loaded, as some games' overlays do.

#include <signal.h>

__attribute__((constructor, no_sanitize("undefined"))) static void crash(void) {
  static volatile int* volatile nowhere;
  signal(SIGSEGV, SIG_DFL);
  *nowhere = 1;
}
