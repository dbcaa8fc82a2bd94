// A tensor as a container's header lists it, before anything asks whether Surefoot can run it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "quant/format.h"

namespace surefoot {

inline constexpr size_t kMaxModelFiles = 4096;
inline constexpr size_t kMaxTensors = 65536;  // In a model, over all of its files.
inline constexpr size_t kMaxTensorRank = 8;
inline constexpr size_t kMaxNameBytes = 1024;  // Of a tensor, or of a metadata key.
inline constexpr uint64_t kMaxTensorWeights = uint64_t{1} << 40;

struct StoredTensor {
  std::string name;
  std::string format_name;       // "Q4_K", "IQ2_XS", "F8_E4M3".
  std::optional<Format> format;  // Empty for one that Surefoot cannot decode.
  std::vector<uint64_t> shape;   // Outermost first.
  uint64_t weights = 0;
  uint64_t offset = 0;  // From the start of the file.
  uint64_t bytes = 0;   // 0 for a GGUF type whose layout is unknown.
};

struct StoredFile {
  std::filesystem::path path;
  uint64_t bytes = 0;
  std::vector<StoredTensor> tensors;
};

// The product of `shape`. Fails for one past kMaxTensorWeights, however large.
uint64_t count_weights(std::span<const uint64_t> shape, std::string_view name, const std::filesystem::path& file);

// Fails if any two of a file's tensors share a byte.
void check_disjoint(std::span<const StoredTensor> tensors, const std::filesystem::path& file);

// Gathers the files of one model. Fails once they hold more than kMaxTensors, or one name twice.
class StoredFiles {
 public:
  void add(StoredFile file);

  [[nodiscard]] const std::vector<StoredFile>& list() const { return files_; }
  // The file that holds a tensor, or null.
  [[nodiscard]] const StoredFile* home_of(std::string_view tensor) const;

 private:
  std::vector<StoredFile> files_;
  std::map<std::string, size_t, std::less<>> homes_;
};

}  // namespace surefoot
