#include "checkpoint/onnx/storage.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/file.h"
#include "base/file_system.h"
#include "checkpoint/bad_file.h"
#include "checkpoint/location.h"
#include "checkpoint/stored_tensor.h"
#include "quant/block.h"

namespace surefoot::onnx {
namespace {

struct TypeInfo {
  std::string_view name;
  uint64_t bits = 0;
};

TypeInfo info_of(Type type) {
  // By number, under the names that safetensors has for them.
  static constexpr std::array<TypeInfo, 24> kTypes{
      {{},           {"F32", 32},    {"U8", 8},   {"I8", 8},      {"U16", 16}, {"I16", 16}, {"I32", 32}, {"I64", 64},
       {},           {"BOOL", 8},    {"F16", 16}, {"F64", 64},    {"U32", 32}, {"U64", 64}, {},          {},
       {"BF16", 16}, {"F8_E4M3", 8}, {},          {"F8_E5M2", 8}, {},          {"U4", 4},   {"I4", 4},   {"F4", 4}}};
  const auto number = static_cast<size_t>(type);
  return number < kTypes.size() ? kTypes[number] : TypeInfo{};
}

double number_at(const std::byte* bytes, Type type) {
  if (type == Type::kInt32) return load_unaligned<int32_t>(bytes);
  if (type == Type::kInt64) return static_cast<double>(load_unaligned<int64_t>(bytes));
  if (type == Type::kFloat16) return to_float(load_unaligned<Half>(bytes));
  return type == Type::kBFloat16 ? to_float(load_unaligned<BFloat16>(bytes)) : load_unaligned<float>(bytes);
}

}  // namespace

std::optional<Format> float_format_of(Type type) {
  if (type == Type::kFloat) return Format::kF32;
  if (type == Type::kFloat16) return Format::kF16;
  if (type == Type::kBFloat16) return Format::kBF16;
  return std::nullopt;
}

std::string name_of(Type type) {
  const std::string_view name = info_of(type).name;
  return name.empty() ? formatted("type {}", static_cast<int32_t>(type)) : std::string(name);
}

uint64_t bytes_of(const Constant& constant) { return ((constant.elements * info_of(constant.type).bits) + 7) / 8; }

Storage::Storage(std::string_view bytes, std::filesystem::path file, std::span<const Constant> initializers)
    : bytes_(bytes), file_(std::move(file)) {
  std::map<std::string_view, uint64_t> ends;
  for (const Constant& constant : initializers) {
    if (!constant.is_external) continue;
    uint64_t& end = ends[constant.location];
    end = std::max(end, constant.offset + bytes_of(constant));
  }
  for (const auto& [location, end] : ends) check_data(location, end);
}

std::filesystem::path Storage::check_data(std::string_view location, uint64_t end) {
  if (!stays_in_folder(location)) {
    refuse(SF_ERROR_CORRUPT, file_, "the data file {} is not a file in the model's folder", in_quotes(location));
  }
  std::filesystem::path path = file_.parent_path() / to_path(location);
  if (!sizes_.contains(location)) {
    if (sizes_.size() >= kMaxModelFiles) {
      refuse(SF_ERROR_LIMIT, file_, "the model has more than the limit of {} files", kMaxModelFiles);
    }
    const bool is_missing = entry_at(path).kind == FolderEntry::kAbsent;
    sizes_.emplace(location, is_missing ? std::nullopt : std::optional(File(path).size()));
  }
  if (const uint64_t size = sizes_.at(location).value_or(end); size < end) {
    // Weights may start with any bytes, so only a file that is too short is asked what else it might be.
    std::array<std::byte, 256> buffer{};
    const std::span<std::byte> start = std::span(buffer).first(std::min<uint64_t>(size, buffer.size()));
    File(path).read(0, start);
    if (size > 0 && start[0] != std::byte{0}) refuse_lookalike(as_text(start), path);
    refuse_cut(path, end, size);
  }
  return path;
}

bool Storage::is_present(const Constant& constant) {
  if (!constant.is_external) return true;
  check_data(constant.location, 0);
  return sizes_.at(constant.location).has_value();
}

void Storage::require_all_present() const {
  for (const auto& [location, size] : sizes_) {
    if (!size) refuse(SF_ERROR_NOT_FOUND, file_, "the data file {} is missing; download it too", in_quotes(location));
  }
}

FileRange Storage::range_of(std::string_view part) const {
  return {file_, static_cast<uint64_t>(part.data() - bytes_.data())};
}

const VarintList& Storage::list_of(const Constant& constant) {
  const VarintList& list = lists_.try_emplace(constant.listed.data(), constant.listed).first->second;
  if (list.size() != constant.elements || list.size() == 0) {
    refuse(SF_ERROR_CORRUPT, file_, "tensor {} lists {} numbers for its {} elements", in_quotes(constant.name),
           list.size(), constant.elements);
  }
  return list;
}

FileRange Storage::locate_list(const Constant& constant) {
  list_of(constant);
  return range_of(constant.listed);
}

FileRange Storage::locate(const Constant& constant) {
  if (!constant.listed.empty()) {
    refuse(SF_ERROR_UNSUPPORTED, file_, "tensor {} is stored as a list of numbers, and not as raw data",
           in_quotes(constant.name));
  }
  const uint64_t needed = bytes_of(constant);
  const uint64_t stored = constant.is_external ? constant.length.value_or(needed) : constant.raw.size();
  if (stored != needed || needed == 0) {
    refuse(SF_ERROR_CORRUPT, file_, "tensor {} has {} bytes for its {} elements of {}", in_quotes(constant.name),
           stored, constant.elements, name_of(constant.type));
  }
  if (constant.is_external) return {check_data(constant.location, constant.offset + needed), constant.offset};
  return range_of(constant.raw);
}

std::vector<double> Storage::read(const Constant& constant, uint64_t first, size_t count) {
  const Type type = constant.type;
  if (!float_format_of(type) && type != Type::kInt32 && type != Type::kInt64) {
    refuse(SF_ERROR_UNSUPPORTED, file_, "tensor {} is of {}, which is not supported there", in_quotes(constant.name),
           name_of(type));
  }
  const size_t size = info_of(type).bits / 8;
  if (count == 0) return {};
  std::vector<std::byte> bytes(count * size);
  if (!constant.listed.empty()) {
    const std::optional<std::vector<uint64_t>> listed = list_of(constant).read(first, count);
    if (!listed) refuse(SF_ERROR_CORRUPT, file_, "tensor {} lists a damaged number", in_quotes(constant.name));
    for (size_t i = 0; i < count; ++i) std::memcpy(&bytes[i * size], &(*listed)[i], size);
  } else if (const FileRange range = locate(constant); constant.is_external) {
    if (!is_present(constant)) require_all_present();
    File(range.file).read(range.offset + (first * size), bytes);
  } else {
    std::ranges::copy(std::as_bytes(std::span(constant.raw)).subspan(first * size, bytes.size()), bytes.begin());
  }
  std::vector<double> numbers(count);
  for (size_t i = 0; i < count; ++i) numbers[i] = number_at(&bytes[i * size], type);
  return numbers;
}

}  // namespace surefoot::onnx
