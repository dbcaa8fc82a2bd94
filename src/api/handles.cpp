#include "api/handles.h"

#include <array>
#include <cstdint>

namespace surefoot::api {

// A handle is a mark, its slot's generation and its slot's index. A slot's state is that generation, two flags, and a
// count of leases. Each object gets the next generation, so a slot's handles come round only after 2^32 of them.
struct HandleSlot {
  std::atomic<uint64_t> state;
  void* object;
  const HandleKind* kind;
  uint32_t index;
};

namespace {

constexpr int kIndexBits = 20;
constexpr uint64_t kMostHandles = uint64_t{1} << kIndexBits;
constexpr uint64_t kMark = uint64_t{1} << 62;  // No address has this bit, so no garbage collector takes it for one.

constexpr uint64_t kTaken = uint64_t{1} << 31;
constexpr uint64_t kLive = uint64_t{1} << 30;
constexpr uint64_t kLeases = kLive - 1;

static_assert(sizeof(void*) == sizeof(uint64_t) && std::atomic<uint64_t>::is_always_lock_free);

// Slots are never freed, so any number can be looked up at any time. The first are static, so that unloading the
// library leaves nothing behind in most apps.
using Shelf = std::array<HandleSlot, 1024>;
constexpr size_t kShelfSlots = std::tuple_size_v<Shelf>;
constinit Shelf first_shelf{};
constinit std::array<std::atomic<Shelf*>, kMostHandles / kShelfSlots> shelves{&first_shelf};
constinit std::atomic<uint32_t> first_to_try;  // A hint.

uint64_t handle_number(uint64_t state, uint64_t index) { return kMark | (state >> 32 << kIndexBits) | index; }

HandleSlot& slot_made(uint32_t index) {
  std::atomic<Shelf*>& place = shelves[index / kShelfSlots];
  if (place == nullptr) {
    auto added = std::make_unique<Shelf>();
    if (Shelf* none = nullptr; place.compare_exchange_strong(none, added.get())) std::ignore = added.release();
  }
  return (*place)[index % kShelfSlots];
}

}  // namespace

void* number_object(void* object, const HandleKind& kind) {
  for (uint64_t tried = 0, first = first_to_try; tried < kMostHandles; ++tried) {
    const auto index = static_cast<uint32_t>((first + tried) % kMostHandles);
    HandleSlot& slot = slot_made(index);
    uint64_t state = slot.state;
    if ((state & kTaken) != 0 || !slot.state.compare_exchange_strong(state, state | kTaken)) continue;
    first_to_try = index + 1;
    slot.object = object;
    slot.kind = &kind;
    slot.index = index;
    slot.state = state | kTaken | kLive;
    return reinterpret_cast<void*>(handle_number(state, index));  // NOLINT(performance-no-int-to-ptr)
  }
  fail(SF_ERROR_LIMIT, "the process holds the limit of {} handles; free some", kMostHandles);
}

Lease::Lease(const void* handle, const HandleKind& kind) noexcept {
  const auto number = reinterpret_cast<uintptr_t>(handle);
  const uint64_t index = number % kMostHandles;
  Shelf* shelf = shelves[index / kShelfSlots];
  if (shelf == nullptr) return;
  HandleSlot& slot = (*shelf)[index % kShelfSlots];
  for (uint64_t state = slot.state; (state & kLive) != 0 && handle_number(state, index) == number;) {
    if (!slot.state.compare_exchange_weak(state, state + 1)) continue;
    slot_ = &slot;
    if (slot.kind == &kind) object_ = slot.object;
    return;
  }
}

Lease::~Lease() {
  if (slot_ == nullptr) return;
  const uint64_t state = --slot_->state;
  if ((state & (kLive | kLeases)) != 0) return;
  slot_->kind->destroy(slot_->object);
  if (slot_->index < first_to_try) first_to_try = slot_->index;
  slot_->state = ((state >> 32) + 1) << 32;
}

void Lease::retire() const {
  if (object_ != nullptr) slot_->state &= ~kLive;
}

}  // namespace surefoot::api
