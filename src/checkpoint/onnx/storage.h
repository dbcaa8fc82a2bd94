// Where a graph's constants lie: in its own file, or in data files beside it.
//
// A missing data file is put up with for as long as possible, so that a graph can be judged before its data has been
// downloaded.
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
#include "checkpoint/onnx/varint_list.h"

namespace surefoot::onnx {

std::optional<Format> float_format_of(Type type);
std::string name_of(Type type);  // "F16", "U8".
uint64_t bytes_of(const Constant& constant);

class Storage {
 public:
  // `bytes` are those of `file`, and must outlive this. It fails if the data file of any of `initializers` is cut or
  // outside the folder.
  Storage(std::string_view bytes, std::filesystem::path file, std::span<const Constant> initializers);

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

  // False if its data file is missing.
  bool is_present(const Constant& constant);
  void require_all_present() const;

  // Fails unless all of its elements lie there as raw data, or the file is missing.
  FileRange locate(const Constant& constant);
  // The same, for one whose elements are listed.
  FileRange locate_list(const Constant& constant);
  // Some elements of a constant of floats, or of integers of 32 or 64 bits. They must be among those that it has.
  std::vector<double> read(const Constant& constant, uint64_t first, size_t count);

 private:
  std::filesystem::path check_data(std::string_view location, uint64_t end);
  const VarintList& list_of(const Constant& constant);
  [[nodiscard]] FileRange range_of(std::string_view part) const;

  std::string_view bytes_;
  std::filesystem::path file_;
  std::map<std::string_view, std::optional<uint64_t>> sizes_;  // Of the data files that are there, by location.
  std::map<const char*, VarintList> lists_;                    // By where they start.
};

}  // namespace surefoot::onnx
