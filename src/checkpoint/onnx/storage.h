// Where a graph's constants lie: in its own file, or in data files beside it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/checkpoint.h"
#include "checkpoint/onnx/messages.h"

namespace surefoot::onnx {

std::optional<Format> float_format_of(Type type);
std::string name_of(Type type);  // "F16", "U8".
uint64_t bytes_of(const Constant& constant);

class Storage {
 public:
  // `bytes` are those of `file`, and must outlive this. It fails if the data file of any of `initializers` is missing,
  // cut or outside the folder.
  Storage(std::string_view bytes, std::filesystem::path file, std::span<const Constant> initializers);

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

  // Fails unless all of its elements lie there.
  FileRange locate(const Constant& constant);
  // Some elements of a constant of floats, or of integers of 32 or 64 bits. They must be among those that it has.
  std::vector<double> read(const Constant& constant, uint64_t first, size_t count);

 private:
  std::filesystem::path require_data(std::string_view location, uint64_t end);

  std::string_view bytes_;
  std::filesystem::path file_;
  std::map<std::string_view, uint64_t> sizes_;  // Of the data files, by location.
};

}  // namespace surefoot::onnx
