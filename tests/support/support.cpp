#include "support/support.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <random>

#include "base/path.h"

namespace surefoot::test {

std::filesystem::path data_folder() {
  const char* chosen = std::getenv("SUREFOOT_TEST_DATA");
  return chosen != nullptr ? to_path(chosen) : to_path(SUREFOOT_SOURCE_DIR) / "../shared/data";
}

std::filesystem::path module_folder() {
  const char* chosen = std::getenv("SUREFOOT_MODULE_DIR");
  return to_path(chosen != nullptr ? chosen : SUREFOOT_MODULE_DIR);
}

ScratchFolder::ScratchFolder() {
  std::random_device random;
  do {
    path_ = std::filesystem::temp_directory_path() / formatted("surefoot-test-{:x}", random());
  } while (!std::filesystem::create_directory(path_));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path ScratchFolder::write(std::string_view name, std::string_view bytes) const {
  std::filesystem::path file = path_ / to_path(name);
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

std::string error_of(sf_status status, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), status) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "no error was raised";
  return {};
}

}  // namespace surefoot::test
