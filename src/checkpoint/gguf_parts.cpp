#include "checkpoint/gguf_parts.h"

#include <algorithm>
#include <string>
#include <system_error>
#include <utility>

#include "base/file_system.h"
#include "checkpoint/bad_file.h"

namespace surefoot {
namespace {

namespace fs = std::filesystem;

StoredFile contents_of(const Gguf& gguf) { return {gguf.path(), gguf.size(), gguf.tensors()}; }

// `index` counts from 0, as "split.no" does. File names count from 1.
Gguf open_part(const fs::path& folder, std::string_view stem, int64_t index, int64_t count) {
  const fs::path path = folder / to_path(formatted("{}-{:05}-of-{:05}.gguf", stem, index + 1, count));
  if (entry_at(path).kind == FolderEntry::kAbsent) {
    refuse(SF_ERROR_NOT_FOUND, path, "part {} of {} is missing; put every part of the model in one folder", index + 1,
           count);
  }
  Gguf part(path);
  if (part.integer("split.no") != index || part.integer("split.count") != count) {
    refuse(SF_ERROR_CORRUPT, path, "the file's header does not say that it is part {} of {}", index + 1, count);
  }
  return part;
}

}  // namespace

std::optional<std::string_view> split_stem(std::string_view file_name) {
  constexpr std::string_view kPattern = "-#####-of-#####.gguf";
  if (file_name.size() < kPattern.size()) return std::nullopt;
  const size_t stem = file_name.size() - kPattern.size();
  const auto fits = [](char wanted, char found) {
    return wanted == '#' ? found >= '0' && found <= '9' : found == wanted;
  };
  if (!std::ranges::equal(kPattern, file_name.substr(stem), fits)) return std::nullopt;
  return file_name.substr(0, stem);
}

GgufParts open_gguf_parts(const fs::path& path) {
  GgufParts parts{.first = Gguf(path)};
  const int64_t count = parts.first.integer("split.count").value_or(1);
  if (count <= 1) {  // A file that was merged from parts says 0.
    parts.files.add(contents_of(parts.first));
    return parts;
  }
  if (std::cmp_greater(count, kMaxModelFiles)) {
    refuse(SF_ERROR_LIMIT, path, "the model has {} parts, past the limit of {}", count, kMaxModelFiles);
  }
  const std::string name = to_utf8(path.filename());
  const std::optional<std::string_view> stem = split_stem(name);
  if (!stem) {
    refuse(SF_ERROR_NOT_FOUND, path,
           "this is one of {0} parts, and the others are found by name; name them NAME-00001-of-{0:05}.gguf and so on",
           count);
  }

  parts.first = open_part(path.parent_path(), *stem, 0, count);
  parts.files.add(contents_of(parts.first));
  size_t tensors = parts.first.tensors().size();
  for (int64_t index = 1; index < count; ++index) {
    const Gguf part = open_part(path.parent_path(), *stem, index, count);
    parts.files.add(contents_of(part));
    tensors += part.tensors().size();
  }
  if (const auto stated = parts.first.integer("split.tensors.count"); stated && !std::cmp_equal(*stated, tensors)) {
    refuse(SF_ERROR_CORRUPT, parts.first.path(),
           "the parts hold {} tensors and not {}; are they all of the same model?", tensors, *stated);
  }
  return parts;
}

}  // namespace surefoot
