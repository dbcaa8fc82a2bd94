// The header of one GGUF file, version 2 or 3: its metadata and its list of tensors.
//
// The whole header is checked when it is opened, and so is that every tensor lies inside the file. Nothing is copied:
// strings and arrays point into the mapped file, and are valid as long as the Gguf.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "base/file.h"
#include "checkpoint/stored_tensor.h"

namespace surefoot {

inline constexpr uint64_t kMaxGgufKeys = 65536;
inline constexpr uint64_t kMaxGgufArrayLength = uint64_t{1} << 24;
inline constexpr uint64_t kMaxGgufStringBytes = uint64_t{64} << 20;
inline constexpr int kMaxGgufArrayDepth = 8;

// The values are the format's own.
enum class GgufType : uint32_t {
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kUint32,
  kInt32,
  kFloat32,
  kBool,
  kString,
  kArray,
  kUint64,
  kInt64,
  kFloat64,
};

// Such as "uint32".
std::string_view name_of(GgufType type);

struct GgufArray {
  GgufType element;
  uint64_t length;
  std::span<const std::byte> stored;
};

// Integers of every width are int64_t, but for those too large for it.
using GgufValue = std::variant<int64_t, uint64_t, double, bool, std::string_view, GgufArray>;

class Gguf {
 public:
  explicit Gguf(const std::filesystem::path& path);
  // A file that is in memory already. `contents` must outlive the object, and `path` serves for messages.
  Gguf(std::span<const std::byte> contents, std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] uint32_t version() const { return version_; }
  [[nodiscard]] const std::map<std::string_view, GgufValue>& metadata() const { return metadata_; }
  [[nodiscard]] const std::vector<StoredTensor>& tensors() const { return tensors_; }

  // Each is empty if the key is absent, and fails with SF_ERROR_CORRUPT if it holds another kind of value. Any width
  // will do, and an integer will do as a number. Strings are as stored, which need not be UTF-8.
  [[nodiscard]] std::optional<std::string_view> string(std::string_view key) const;
  [[nodiscard]] std::optional<int64_t> integer(std::string_view key) const;
  [[nodiscard]] std::optional<double> number(std::string_view key) const;
  [[nodiscard]] std::optional<bool> flag(std::string_view key) const;
  [[nodiscard]] std::optional<std::vector<std::string_view>> strings(std::string_view key) const;
  [[nodiscard]] std::optional<std::vector<int64_t>> integers(std::string_view key) const;
  [[nodiscard]] std::optional<std::vector<double>> numbers(std::string_view key) const;

 private:
  void parse(std::span<const std::byte> contents);

  std::filesystem::path path_;
  std::unique_ptr<MappedFile> mapping_;
  uint64_t size_ = 0;
  uint32_t version_ = 0;
  std::map<std::string_view, GgufValue> metadata_;
  std::vector<StoredTensor> tensors_;
};

}  // namespace surefoot
