#include "base/file.h"

#include <fstream>
#include <random>

#include "base/error.h"
#include "base/file_system.h"
#include "base/path.h"

namespace surefoot {

void File::read(uint64_t offset, std::span<std::byte> into) const {
  const uint64_t end = offset + into.size();
  while (!into.empty()) {
    const size_t count = offset < size_ ? read_some(offset, into) : 0;
    if (count == 0) fail(SF_ERROR_IO, "{} ends before byte {}", to_utf8(path_), end);
    offset += count;
    into = into.subspan(count);
  }
}

std::string read_file(const std::filesystem::path& path, uint64_t limit) {
  const File file(path);
  if (file.size() > limit) {
    fail(SF_ERROR_LIMIT, "{} holds {}, and the limit is {}", to_utf8(path), formatted_bytes(file.size()),
         formatted_bytes(limit));
  }
  std::string contents(file.size(), '\0');
  file.read(0, std::as_writable_bytes(std::span(contents)));
  return contents;
}

bool replace_file(const std::filesystem::path& path, std::string_view contents) {
  std::filesystem::path draft = path;
  draft += formatted(".{:x}", std::random_device()());
  make_folder(path.parent_path());
  std::ofstream file(system_path(draft), std::ios::binary);
  file << contents;
  file.close();
  if (file && !move_file(draft, path)) return true;
  discard_file(draft);
  return false;
}

}  // namespace surefoot
