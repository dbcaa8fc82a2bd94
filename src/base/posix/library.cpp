#include "base/library.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <climits>

#include "base/error.h"
#include "base/path.h"

namespace surefoot {
namespace {

// The file that this code was loaded from, perhaps by way of a symbolic link.
std::filesystem::path own_file() {
  static const char anchor = 0;
  Dl_info symbol = {};
  void* module = nullptr;
  if (dladdr1(&anchor, &symbol, &module, RTLD_DL_LINKMAP) == 0) fail(SF_ERROR_IO, "cannot find the library's own file");
  std::filesystem::path name = static_cast<const link_map*>(module)->l_name;
  if (name.empty()) return "/proc/self/exe";  // The program itself has no name in the loader's list.
  if (name.is_absolute()) return name;

  // The loader made the origin absolute against the working directory of the time.
  std::array<char, PATH_MAX> origin = {};
  if (dlinfo(module, RTLD_DI_ORIGIN, origin.data()) != 0) fail(SF_ERROR_IO, "cannot find {}", to_utf8(name));
  return origin.data() / name.filename();
}

}  // namespace

Library::Library(const std::filesystem::path& path) : handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) {
    const std::string reason = dlerror();
    fail(SF_ERROR_DEVICE, "cannot load {}: {}", to_utf8(path.filename()), reason);
  }
}

Library::~Library() { dlclose(handle_); }

void* Library::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) fail(SF_ERROR_DEVICE, "the module has no symbol {}", name);
  return address;
}

std::filesystem::path own_folder() { return std::filesystem::weakly_canonical(own_file()).parent_path(); }

void pin_own_library() { dlopen(own_file().c_str(), RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE); }

std::filesystem::path module_file_name(std::string_view name) { return to_path(formatted("surefoot-{}.so", name)); }

std::filesystem::path program_file_name(std::string_view name) { return to_path(formatted("surefoot-{}", name)); }

}  // namespace surefoot
