// SHA-1 and SHA-256, from the system's library.
#pragma once

#include <string_view>
#include <vector>

#include "hub/common.h"

namespace surefoot::hub {

class Sha {
 public:
  enum class Kind { k1, k256 };

  explicit Sha(Kind kind);

  void add(std::string_view bytes);
  // Nothing may follow this.
  std::vector<unsigned char> finish();

 private:
  Handle state_{nullptr, nullptr};
};

}  // namespace surefoot::hub
