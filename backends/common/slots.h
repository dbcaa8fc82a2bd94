// What a device keeps under the ids that it hands out. An item never moves, and a freed item's id is used again.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "base/error.h"
#include "surefoot/plugin.h"

namespace surefoot::backend {

template <typename Item>
class Slots {
 public:
  template <typename... Arguments>
  sfp_id add(Arguments&&... arguments) {
    auto item = std::make_unique<Item>(std::forward<Arguments>(arguments)...);
    auto slot = std::ranges::find(items_, nullptr, &std::unique_ptr<Item>::get);
    if (slot == items_.end()) slot = items_.emplace(slot);
    *slot = std::move(item);
    return static_cast<sfp_id>(slot - items_.begin());
  }

  [[nodiscard]] Item& at(sfp_id id) const { return *items_[checked(id)]; }

  void remove(sfp_id id) { items_[checked(id)].reset(); }

 private:
  [[nodiscard]] sfp_id checked(sfp_id id) const {
    if (id >= items_.size() || !items_[id]) fail(SF_ERROR_INTERNAL, "the device holds nothing under the id {}", id);
    return id;
  }

  std::vector<std::unique_ptr<Item>> items_;
};

}  // namespace surefoot::backend
