// A module for the tests to load.
#include "base/library.h"

extern "C" __attribute__((visibility("default"))) void example_own_folder(std::filesystem::path* folder) {
  *folder = surefoot::own_folder();
}
