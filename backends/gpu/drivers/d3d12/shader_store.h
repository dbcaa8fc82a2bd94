// Shaders' bytecode by their source, kept in the cache folder. It suits every GPU, so all share one file.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "gpu/kernel_store.h"

namespace surefoot::gpu::d3d12 {

class ShaderStore {
 public:
  // `settings` stands for whatever else decides the bytecode.
  ShaderStore(const char* folder, std::string settings);

  // Empty if there is none.
  [[nodiscard]] std::string find(std::string_view source) const;
  // Saves at once, beside what other processes have added meanwhile, so that one which is ended early loses nothing.
  void add(std::string_view source, std::string bytecode);

 private:
  void take_in_file();

  KernelStore file_;
  std::map<uint64_t, std::string> bytecodes_;
};

}  // namespace surefoot::gpu::d3d12
