#include "base/memory.h"

#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <limits>
#include <vector>

#include "base/error.h"
#include "base/posix/system_files.h"

namespace surefoot {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

size_t rounded_up(size_t value, size_t step) { return (value + step - 1) / step * step; }

// Where this is refused, as in a container, a page lies on the node of the thread that first writes to it.
void prefer_node(void* start, size_t length, uint32_t node) {
  std::vector<unsigned long> nodes((node / 64) + 1);
  nodes.back() = 1UL << (node % 64);
  // The kernel reads one bit fewer than it is told.
  syscall(SYS_mbind, start, length, long{MPOL_PREFERRED}, nodes.data(), (nodes.size() * 64) + 1, 0UL);
}

}  // namespace

Pages::Pages(size_t size, std::optional<uint32_t> node) {
  if (size == 0) return;
  // mmap aligns to small pages only, so a large block is cut out of a larger one.
  const size_t slack = size >= kHugePage ? kHugePage : 0;
  const size_t length = rounded_up(size, static_cast<size_t>(sysconf(_SC_PAGESIZE)));
  void* mapped = size > std::numeric_limits<size_t>::max() / 2
                     ? MAP_FAILED
                     : mmap(nullptr, length + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) fail(SF_ERROR_OUT_OF_MEMORY, "cannot allocate {} of memory", formatted_bytes(size));
  data_ = static_cast<std::byte*>(mapped);
  size_ = size;
  if (node) prefer_node(mapped, length + slack, *node);
  if (slack == 0) return;

  const auto address = reinterpret_cast<uintptr_t>(mapped);
  const size_t head = rounded_up(address, kHugePage) - address;
  if (head != 0) munmap(mapped, head);
  data_ += head;
  munmap(data_ + length, slack - head);
  madvise(data_, length, MADV_HUGEPAGE);
}

Pages::~Pages() {
  if (data_ != nullptr) munmap(data_, size_);
}

uint64_t available_memory() {
  static const SystemFiles system("/");
  rlimit address_space = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  return system.available_memory(address_space.rlim_cur);
}

}  // namespace surefoot
