// Meters the work, memory and depth of a render.
//
// The budget belongs to the thread, so that every string and list pays through its allocator and no operation can
// forget to. Outside a render nothing is charged.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "text/jinja/limits.h"

namespace surefoot::jinja {

// Meters this thread for as long as it lives.
class Budget {
 public:
  explicit Budget(Allowance allowance);
  ~Budget();
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
};

void charge(size_t steps);
inline void charge_bytes(size_t bytes) { charge(1 + bytes / kBytesPerStep); }
void hold_memory(size_t bytes);
void release_memory(size_t bytes) noexcept;

// One step, and one level of recursion for as long as it lives.
class Descent {
 public:
  Descent();
  ~Descent();
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
};

template <typename Item>
struct Metered {
  using value_type = Item;

  Metered() = default;
  template <typename Other>
  Metered(const Metered<Other>& /*other*/) noexcept {}

  Item* allocate(size_t count) {
    hold_memory(count * sizeof(Item));
    return std::allocator<Item>().allocate(count);
  }
  void deallocate(Item* items, size_t count) noexcept {
    release_memory(count * sizeof(Item));
    std::allocator<Item>().deallocate(items, count);
  }
  bool operator==(const Metered&) const = default;
};

template <typename Item>
using Vector = std::vector<Item, Metered<Item>>;

template <typename Item, typename... Parts>
std::shared_ptr<Item> make_metered(Parts&&... parts) {
  return std::allocate_shared<Item>(Metered<Item>(), std::forward<Parts>(parts)...);
}

}  // namespace surefoot::jinja
