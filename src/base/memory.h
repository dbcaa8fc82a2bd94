// Large blocks of memory, straight from the operating system, and how much of it there is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

namespace surefoot {

// Zeroed, page-aligned memory that becomes resident as it is touched. Blocks of 2 MiB and more are aligned to, and
// ask for, huge pages where the system gives those without privileges.
class Pages {
 public:
  Pages() = default;
  // Fails with SF_ERROR_OUT_OF_MEMORY. The pages lie on that NUMA node as far as it has room and the system agrees.
  explicit Pages(size_t size, std::optional<uint32_t> node = std::nullopt);
  ~Pages();
  Pages(Pages&& other) noexcept : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  Pages& operator=(Pages&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] size_t size() const { return size_; }

 private:
  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

// The bytes that this process could still take without swapping or being killed: the least of what the system has
// available, what its control group or job allows, and its address-space limit.
uint64_t available_memory();

}  // namespace surefoot
