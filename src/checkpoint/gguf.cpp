#include "checkpoint/gguf.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <set>
#include <string>
#include <type_traits>
#include <utility>

#include "checkpoint/bad_file.h"
#include "checkpoint/gguf_formats.h"

namespace surefoot {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int64_t kDefaultAlignment = 32;
constexpr int64_t kMaxAlignment = int64_t{1} << 30;
constexpr uint64_t kMaxOffset = uint64_t{1} << 60;  // Leaves room to add a header and a tensor without overflow.

struct TypeInfo {
  std::string_view name;
  uint32_t bytes;  // 0 where it varies.
};

constexpr std::array<TypeInfo, 13> kTypes = {{{"uint8", 1},
                                              {"int8", 1},
                                              {"uint16", 2},
                                              {"int16", 2},
                                              {"uint32", 4},
                                              {"int32", 4},
                                              {"float32", 4},
                                              {"bool", 1},
                                              {"string", 0},
                                              {"array", 0},
                                              {"uint64", 8},
                                              {"int64", 8},
                                              {"float64", 8}}};

// Walks over the header's encoding, never past the end of the file.
class Cursor {
 public:
  Cursor(std::span<const std::byte> bytes, const std::filesystem::path& file) : bytes_(bytes), file_(&file) {}

  [[nodiscard]] const std::filesystem::path& file() const { return *file_; }
  [[nodiscard]] uint64_t position() const { return position_; }

  template <typename Number>
  Number read() {
    Number number{};
    std::memcpy(&number, take(sizeof number).data(), sizeof number);
    return number;
  }

  template <typename Number = uint64_t>
  uint64_t count(std::string_view what, uint64_t limit) {
    const uint64_t stored = read<Number>();
    if (stored > limit) {
      refuse(SF_ERROR_LIMIT, file(), "{} is {}, past the limit of {}; the file is probably corrupt", what, stored,
             limit);
    }
    return stored;
  }

  std::string_view name() { return as_text(take(count("a name's length", kMaxNameBytes))); }
  std::string_view string() { return as_text(take(count("a string's length", kMaxGgufStringBytes))); }

  GgufType type() {
    const auto number = read<uint32_t>();
    if (number >= kTypes.size()) {
      refuse(SF_ERROR_CORRUPT, file(), "the header is corrupt: unknown value type {} at byte {}", number,
             position_ - sizeof number);
    }
    return static_cast<GgufType>(number);
  }

  GgufValue value(GgufType of, int depth = 0) {
    switch (of) {
      case GgufType::kUint8:
        return int64_t{read<uint8_t>()};
      case GgufType::kInt8:
        return int64_t{read<int8_t>()};
      case GgufType::kUint16:
        return int64_t{read<uint16_t>()};
      case GgufType::kInt16:
        return int64_t{read<int16_t>()};
      case GgufType::kUint32:
        return int64_t{read<uint32_t>()};
      case GgufType::kInt32:
        return int64_t{read<int32_t>()};
      case GgufType::kInt64:
        return read<int64_t>();
      case GgufType::kUint64: {
        const auto number = read<uint64_t>();
        return std::in_range<int64_t>(number) ? GgufValue(static_cast<int64_t>(number)) : GgufValue(number);
      }
      case GgufType::kFloat32:
        return double{read<float>()};
      case GgufType::kFloat64:
        return read<double>();
      case GgufType::kBool:
        return read<uint8_t>() != 0;
      case GgufType::kString:
        return string();
      case GgufType::kArray:
        break;
    }
    return array(depth + 1);
  }

 private:
  std::span<const std::byte> take(uint64_t length) {
    if (length > bytes_.size() - position_) refuse_cut(file(), position_ + length, bytes_.size());
    position_ += length;
    return bytes_.subspan(position_ - length, length);
  }

  GgufArray array(int depth) {
    if (depth > kMaxGgufArrayDepth) {
      refuse(SF_ERROR_LIMIT, file(), "arrays nest deeper than the limit of {} levels", kMaxGgufArrayDepth);
    }
    const GgufType element = type();
    const uint64_t length = count("an array's length", kMaxGgufArrayLength);
    const uint64_t start = position_;
    if (const uint32_t bytes = kTypes[static_cast<size_t>(element)].bytes; bytes > 0) {
      take(length * bytes);
    } else if (element == GgufType::kString) {
      for (uint64_t i = 0; i < length; ++i) string();
    } else {
      for (uint64_t i = 0; i < length; ++i) value(element, depth);
    }
    return {element, length, bytes_.subspan(start, position_ - start)};
  }

  std::span<const std::byte> bytes_;
  const std::filesystem::path* file_;
  uint64_t position_ = 0;
};

uint32_t read_version(Cursor& cursor) {
  const auto version = cursor.read<uint32_t>();
  if (version == 2 || version == 3) return version;
  if (version != 0 && (version & 0xffffffU) == 0) {
    refuse(SF_ERROR_UNSUPPORTED, cursor.file(), "this GGUF file is big-endian; download the little-endian one");
  }
  refuse(SF_ERROR_UNSUPPORTED, cursor.file(), "GGUF version {} is not supported; Surefoot reads versions 2 and 3",
         version);
}

// The offset is still relative to the start of the data.
StoredTensor read_tensor(Cursor& cursor, std::set<std::string_view>& names) {
  const std::string_view name = cursor.name();
  if (!names.insert(name).second) refuse(SF_ERROR_CORRUPT, cursor.file(), "tensor {} appears twice", in_quotes(name));
  StoredTensor tensor{.name = std::string(name)};
  tensor.shape.resize(cursor.count<uint32_t>("a tensor's number of dimensions", kMaxTensorRank));
  for (uint64_t& length : tensor.shape) length = cursor.read<uint64_t>();
  std::ranges::reverse(tensor.shape);  // GGUF lists the innermost first.
  tensor.weights = count_weights(tensor.shape, name, cursor.file());

  const auto type = cursor.read<uint32_t>();
  tensor.offset = cursor.count("a tensor's offset", kMaxOffset);
  tensor.format = format_numbered(type);
  const std::optional<GgufFormat> layout = gguf_format(type);
  if (!layout) {
    tensor.format_name = formatted("type {}", type);
    return tensor;
  }
  tensor.format_name = layout->name;
  if (const uint64_t row = tensor.shape.empty() ? 1 : tensor.shape.back(); row % layout->block_weights != 0) {
    refuse(SF_ERROR_CORRUPT, cursor.file(), "tensor {} has rows of {} weights, which are not whole {} blocks of {}",
           in_quotes(name), row, layout->name, layout->block_weights);
  }
  tensor.bytes = tensor.weights / layout->block_weights * layout->block_bytes;
  return tensor;
}

template <typename Wanted>
Wanted convert(const GgufValue& value, const Gguf& gguf, std::string_view key, std::string_view kind) {
  if (const auto* held = std::get_if<Wanted>(&value)) return *held;
  if constexpr (std::is_same_v<Wanted, double>) {
    if (const auto* whole = std::get_if<int64_t>(&value)) return static_cast<double>(*whole);
  }
  refuse(SF_ERROR_CORRUPT, gguf.path(), "{} must be {}", in_quotes(key), kind);
}

template <typename Wanted>
std::optional<Wanted> look_up(const Gguf& gguf, std::string_view key, std::string_view kind) {
  const auto found = gguf.metadata().find(key);
  if (found == gguf.metadata().end()) return std::nullopt;
  return convert<Wanted>(found->second, gguf, key, kind);
}

template <typename Wanted>
std::optional<std::vector<Wanted>> look_up_array(const Gguf& gguf, std::string_view key, std::string_view kind) {
  const std::optional<GgufArray> array = look_up<GgufArray>(gguf, key, kind);
  if (!array) return std::nullopt;
  Cursor cursor(array->stored, gguf.path());
  std::vector<Wanted> elements;
  elements.reserve(array->length);
  if constexpr (std::is_same_v<Wanted, std::string_view>) {
    // A vocabulary has some 400,000 of them, which need not each pass through a GgufValue.
    while (array->element == GgufType::kString && elements.size() < array->length) elements.push_back(cursor.string());
  }
  while (elements.size() < array->length) {
    elements.push_back(convert<Wanted>(cursor.value(array->element), gguf, key, kind));
  }
  return elements;
}

}  // namespace

std::string_view name_of(GgufType type) { return kTypes.at(static_cast<size_t>(type)).name; }

Gguf::Gguf(const std::filesystem::path& path) : path_(path), mapping_(std::make_unique<MappedFile>(path)) {
  parse(mapping_->bytes());
}

Gguf::Gguf(std::span<const std::byte> contents, std::filesystem::path path) : path_(std::move(path)) {
  parse(contents);
}

void Gguf::parse(std::span<const std::byte> contents) {
  size_ = contents.size();
  refuse_lookalike(as_text(contents), path_);
  if (!std::string_view("GGUF").starts_with(as_text(contents).substr(0, 4))) {
    refuse(SF_ERROR_CORRUPT, path_, "this is not a GGUF file: it starts with {}",
           in_quotes(as_text(contents).substr(0, 24)));
  }
  Cursor cursor(contents, path_);
  cursor.read<uint32_t>();
  version_ = read_version(cursor);
  const uint64_t tensor_count = cursor.count("the number of tensors", kMaxTensors);
  const uint64_t key_count = cursor.count("the number of metadata keys", kMaxGgufKeys);

  for (uint64_t i = 0; i < key_count; ++i) {
    const std::string_view key = cursor.name();
    if (!metadata_.emplace(key, cursor.value(cursor.type())).second) {
      refuse(SF_ERROR_CORRUPT, path_, "key {} appears twice", in_quotes(key));
    }
  }
  std::set<std::string_view> names;
  for (uint64_t i = 0; i < tensor_count; ++i) tensors_.push_back(read_tensor(cursor, names));

  const int64_t stated_alignment = integer("general.alignment").value_or(kDefaultAlignment);
  if (stated_alignment < 1 || stated_alignment > kMaxAlignment) {
    refuse(SF_ERROR_CORRUPT, path_, "general.alignment is {}, outside 1 to {}", stated_alignment, kMaxAlignment);
  }
  const auto alignment = static_cast<uint64_t>(stated_alignment);
  const uint64_t data_start = (cursor.position() + alignment - 1) / alignment * alignment;
  uint64_t end = 0;
  for (StoredTensor& tensor : tensors_) {
    if (tensor.offset % alignment != 0) {
      refuse(SF_ERROR_CORRUPT, path_, "tensor {} is at offset {}, which is not a multiple of the alignment, {}",
             in_quotes(tensor.name), tensor.offset, alignment);
    }
    tensor.offset += data_start;
    end = std::max(end, tensor.offset + tensor.bytes);
  }
  if (end > size_) refuse_cut(path_, end, size_);
  check_disjoint(tensors_, path_);
}

std::optional<std::string_view> Gguf::string(std::string_view key) const {
  return look_up<std::string_view>(*this, key, "a string");
}

std::optional<int64_t> Gguf::integer(std::string_view key) const { return look_up<int64_t>(*this, key, "an integer"); }

std::optional<double> Gguf::number(std::string_view key) const { return look_up<double>(*this, key, "a number"); }

std::optional<bool> Gguf::flag(std::string_view key) const { return look_up<bool>(*this, key, "true or false"); }

std::optional<std::vector<std::string_view>> Gguf::strings(std::string_view key) const {
  return look_up_array<std::string_view>(*this, key, "an array of strings");
}

std::optional<std::vector<int64_t>> Gguf::integers(std::string_view key) const {
  return look_up_array<int64_t>(*this, key, "an array of integers");
}

std::optional<std::vector<double>> Gguf::numbers(std::string_view key) const {
  return look_up_array<double>(*this, key, "an array of numbers");
}

}  // namespace surefoot
