#include "checkpoint/safetensors.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include "base/file.h"
#include "base/file_system.h"
#include "checkpoint/bad_file.h"
#include "checkpoint/json_file.h"
#include "checkpoint/location.h"

namespace surefoot {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // The format's own limit.
constexpr uint64_t kMaxOffset = uint64_t{1} << 60;

[[noreturn]] void refuse_field(const fs::path& file, std::string_view tensor, std::string_view field) {
  refuse(SF_ERROR_CORRUPT, file, "tensor {} has no valid \"{}\"", in_quotes(tensor), field);
}

std::vector<uint64_t> read_lengths(const json& entry, const char* field, std::string_view name, const fs::path& file) {
  const auto list = entry.find(field);
  if (list == entry.end() || !list->is_array() || list->size() > kMaxTensorRank) refuse_field(file, name, field);
  std::vector<uint64_t> lengths;
  for (const json& length : *list) {
    if (!length.is_number_unsigned()) refuse_field(file, name, field);
    lengths.push_back(length.get<uint64_t>());
  }
  return lengths;
}

// The offset is still relative to the start of the data.
StoredTensor read_tensor(const std::string& name, const json& entry, const fs::path& file) {
  if (name.size() > kMaxNameBytes) {
    refuse(SF_ERROR_LIMIT, file, "tensor {} has a name past the limit of {} bytes", in_quotes(name), kMaxNameBytes);
  }
  const auto type = entry.find("dtype");
  if (type == entry.end() || !type->is_string()) refuse_field(file, name, "dtype");
  StoredTensor tensor{.name = name, .format_name = type->get<std::string>()};
  tensor.shape = read_lengths(entry, "shape", name, file);
  tensor.weights = count_weights(tensor.shape, name, file);

  const std::vector<uint64_t> range = read_lengths(entry, "data_offsets", name, file);
  if (range.size() != 2 || range[0] > range[1] || range[1] > kMaxOffset) refuse_field(file, name, "data_offsets");
  tensor.offset = range[0];
  tensor.bytes = range[1] - range[0];

  // Both containers spell the float formats alike.
  for (const FormatInfo& known : all_formats()) {
    if (!known.is_float() || known.name != tensor.format_name) continue;
    tensor.format = known.format;
    if (tensor.bytes != known.bytes_for(tensor.weights)) {
      refuse(SF_ERROR_CORRUPT, file, "tensor {} has {} bytes, but its shape and type need {}", in_quotes(name),
             tensor.bytes, known.bytes_for(tensor.weights));
    }
  }
  return tensor;
}

StoredFile open_file(const fs::path& path) { return parse_safetensors(MappedFile(path).bytes(), path); }

fs::path shard_path(const fs::path& index, const std::string& name) {
  if (!stays_in_folder(name)) {
    refuse(SF_ERROR_CORRUPT, index, "shard {} is not a file in the model's folder", in_quotes(name));
  }
  return index.parent_path() / to_path(name);
}

StoredFiles open_shards(const fs::path& path) {
  const json index = read_json_file(path);
  const auto map = index.find("weight_map");
  if (map == index.end() || !map->is_object()) refuse(SF_ERROR_CORRUPT, path, "weight_map is missing");
  std::set<std::string> names;
  for (const auto& [tensor, shard] : map->get_ref<const json::object_t&>()) {
    if (!shard.is_string()) refuse_field(path, tensor, "weight_map");
    names.insert(shard.get<std::string>());
    if (names.size() > kMaxModelFiles) {
      refuse(SF_ERROR_LIMIT, path, "the model has more than the limit of {} shards", kMaxModelFiles);
    }
  }

  StoredFiles files;
  for (const std::string& name : names) {
    const fs::path shard = shard_path(path, name);
    if (entry_at(shard).kind == FolderEntry::kAbsent) {
      refuse(SF_ERROR_NOT_FOUND, path, "shard {} is missing; download it too", in_quotes(name));
    }
    files.add(open_file(shard));
  }
  for (const auto& [tensor, shard] : map->get_ref<const json::object_t&>()) {
    if (files.home_of(tensor) == nullptr) {
      refuse(SF_ERROR_CORRUPT, path, "tensor {} is not in shard {}", in_quotes(tensor),
             in_quotes(shard.get<std::string>()));
    }
  }
  return files;
}

}  // namespace

StoredFile parse_safetensors(std::span<const std::byte> contents, const fs::path& path) {
  refuse_lookalike(as_text(contents), path);
  uint64_t header_bytes = 0;
  if (contents.size() < sizeof header_bytes) refuse_cut(path, sizeof header_bytes, contents.size());
  std::memcpy(&header_bytes, contents.data(), sizeof header_bytes);
  if (header_bytes > kMaxHeaderBytes) {
    refuse(SF_ERROR_CORRUPT, path,
           "this is not a safetensors file: it starts with {}, which as a header's length is "
           "past the limit of {} bytes",
           in_quotes(as_text(contents).substr(0, 8)), kMaxHeaderBytes);
  }
  const uint64_t data_start = sizeof header_bytes + header_bytes;
  if (data_start > contents.size()) refuse_cut(path, data_start, contents.size());
  json header = parse_json(as_text(contents).substr(sizeof header_bytes, header_bytes), path);
  header.erase("__metadata__");
  if (header.size() > kMaxTensors) {
    refuse(SF_ERROR_LIMIT, path, "the file has {} tensors, past the limit of {}", header.size(), kMaxTensors);
  }

  StoredFile file{.path = path, .bytes = contents.size()};
  uint64_t end = data_start;
  for (const auto& [name, entry] : header.get_ref<const json::object_t&>()) {
    StoredTensor& tensor = file.tensors.emplace_back(read_tensor(name, entry, path));
    tensor.offset += data_start;
    end = std::max(end, tensor.offset + tensor.bytes);
  }
  if (end > file.bytes) refuse_cut(path, end, file.bytes);
  check_disjoint(file.tensors, path);

  // A name that appears twice shows here too: the parser keeps one entry, and the other's bytes are left over.
  uint64_t spare = file.bytes - data_start;
  for (const StoredTensor& tensor : file.tensors) spare -= tensor.bytes;
  if (spare > 0) refuse(SF_ERROR_CORRUPT, path, "{} bytes of the file belong to no tensor", spare);
  return file;
}

StoredFiles open_safetensors(const fs::path& path) {
  if (path.extension() == ".json") return open_shards(path);
  StoredFiles files;
  files.add(open_file(path));
  return files;
}

}  // namespace surefoot
