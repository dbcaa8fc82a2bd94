// Shared libraries loaded at run time.
#pragma once

#include <filesystem>
#include <string_view>

namespace surefoot {

class Library {
 public:
  // Loads the file at an absolute path, or for a bare name the system's own library, and keeps its symbols to itself.
  // Fails with SF_ERROR_DEVICE and the reason.
  explicit Library(const std::filesystem::path& path);
  ~Library();
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  // Fails with SF_ERROR_DEVICE if there is no such symbol.
  [[nodiscard]] void* symbol(const char* name) const;

 private:
  void* handle_ = nullptr;
};

// The absolute path of the folder with the library or program that this code is linked into. It does not depend on
// the working directory, even where that has changed since the library was loaded.
std::filesystem::path own_folder();

// Keeps the library that this code is linked into loaded for the rest of the process.
void pin_own_library();

// The platform's file name for a module: "surefoot-NAME.so" or "surefoot-NAME.dll".
std::filesystem::path module_file_name(std::string_view name);
// And for a program: "surefoot-NAME" or "surefoot-NAME.exe".
std::filesystem::path program_file_name(std::string_view name);

}  // namespace surefoot
