#include "gpu/kernel_store.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"

namespace surefoot::gpu {
namespace {

// Kernels of earlier versions pile up, so past this the store starts afresh.
constexpr uint64_t kMostStoredBytes = uint64_t{64} << 20;

}  // namespace

KernelStore::KernelStore(const char* folder, std::string_view name, std::string key) : key_(std::move(key)) {
  if (folder != nullptr && folder[0] != '\0') path_ = to_path(folder) / to_path(name);
}

std::string KernelStore::seal_for(std::string_view data) const {
  const std::hash<std::string_view> hash;
  const uint64_t seal = hash(key_) ^ hash(data);
  return {reinterpret_cast<const char*>(&seal), sizeof seal};
}

std::string KernelStore::load() {
  if (path_.empty()) return {};
  try {
    const std::string file = read_file(path_, kMostStoredBytes);
    std::string data = file.substr(std::min(file.size(), sizeof(uint64_t)));
    if (!file.starts_with(seal_for(data))) return {};
    seal_ = seal_for(data);
    return data;
  } catch (const Error&) {
    return {};
  }
}

void KernelStore::save(std::string_view data) {
  if (path_.empty() || seal_for(data) == seal_) return;
  seal_ = seal_for(data);
  replace_file(path_, seal_ + std::string(data));
}

}  // namespace surefoot::gpu
