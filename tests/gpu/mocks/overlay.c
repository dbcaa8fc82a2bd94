// An implicit Vulkan layer that crashes as it is loaded, as some games' overlays do. If OVERLAY_SPARES names a file,
// it spares the process that makes that file, so that a driver lists its devices and crashes only later.

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>

__attribute__((constructor, no_sanitize("undefined"))) static void crash(void) {
  const char* first = getenv("OVERLAY_SPARES");
  if (first != NULL && open(first, O_CREAT | O_EXCL, 0600) >= 0) setenv("OVERLAY_SPARED", "1", 1);
  if (getenv("OVERLAY_SPARED") != NULL) return;
  static volatile int* volatile nowhere;
  signal(SIGSEGV, SIG_DFL);
  *nowhere = 1;
}
