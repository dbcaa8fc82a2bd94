#include "gpu/drivers/d3d12/shader_store.h"

#include <cstring>

namespace surefoot::gpu::d3d12 {
namespace {

// In the file, one of these comes before each shader.
struct StoredShader {
  uint64_t source_hash;
  uint64_t bytes;
};

}  // namespace

ShaderStore::ShaderStore(const char* folder, std::string settings)
    : file_(folder, "d3d12.shaders", std::move(settings)) {
  take_in_file();
}

void ShaderStore::take_in_file() {
  const std::string data = file_.load();
  for (std::string_view rest = data; rest.size() >= sizeof(StoredShader);) {
    StoredShader stored = {};
    std::memcpy(&stored, rest.data(), sizeof stored);
    rest.remove_prefix(sizeof stored);
    if (stored.bytes > rest.size()) return;
    bytecodes_.try_emplace(stored.source_hash, rest.substr(0, stored.bytes));
    rest.remove_prefix(stored.bytes);
  }
}

std::string ShaderStore::find(std::string_view source) const {
  const auto found = bytecodes_.find(std::hash<std::string_view>()(source));
  return found == bytecodes_.end() ? std::string() : found->second;
}

void ShaderStore::add(std::string_view source, std::string bytecode) {
  bytecodes_[std::hash<std::string_view>()(source)] = std::move(bytecode);
  take_in_file();
  std::string data;
  for (const auto& [hash, each] : bytecodes_) {
    const StoredShader stored = {hash, each.size()};
    data.append(reinterpret_cast<const char*>(&stored), sizeof stored).append(each);
  }
  file_.save(data);
}

}  // namespace surefoot::gpu::d3d12
