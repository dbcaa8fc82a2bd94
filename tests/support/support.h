// What tests of every layer share: public test data, scratch folders and a check for errors.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace surefoot::test {

// The folder of public test data: SUREFOOT_TEST_DATA, or ../shared/data beside the checkout.
std::filesystem::path data_folder();

// Where the build puts the back ends' modules.
std::filesystem::path module_folder();

// Ends the calling test as skipped where the public test data is absent.
#define SUREFOOT_NEEDS_TEST_DATA()                               \
  if (!std::filesystem::exists(::surefoot::test::data_folder())) \
  GTEST_SKIP() << "no test data at " << ::surefoot::test::data_folder() << "; set SUREFOOT_TEST_DATA"

// A new, empty folder that goes away with the object.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // Writes a file, and the folders above it, under a UTF-8 name. Returns its path.
  std::filesystem::path write(std::string_view name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

// Runs `action`, expects an Error with `status`, and returns its message.
std::string error_of(sf_status status, const std::function<void()>& action);

}  // namespace surefoot::test
