#include "hub/cache.h"

#include <algorithm>

#include "hub/blob.h"
#include "hub/files.h"
#include "hub/name.h"

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;

std::string first_word(const fs::path& path) {
  std::string word;
  open_to_read(path) >> word;
  return word;
}

void list_folder(const fs::path& folder, const std::string& prefix, Listing& listing) {
  for (const FolderEntry& entry : entries_of(folder)) {
    const std::string path = prefix + to_utf8(entry.name);
    if (entry.is_folder) {
      list_folder(folder / entry.name, path + '/', listing);
    } else if (const std::optional<uint64_t> size = size_of(folder / entry.name)) {
      listing.push_back({path, *size});
    }
  }
}

}  // namespace

Cache::Cache(const Settings& settings, const std::string& repository) : symbolic_links_(settings.symbolic_links) {
  const std::string name = "models--" + std::string(repository).replace(repository.find('/'), 1, "--");
  folder_ = settings.cache / name;
  locks_ = settings.cache / ".locks" / name;
}

fs::path Cache::snapshot(const std::string& commit) const { return folder_ / "snapshots" / to_path(commit); }

fs::path Cache::place(const std::string& commit, const std::string& path) const {
  return snapshot(commit) / to_path(path).make_preferred();
}

fs::path Cache::tree(const std::string& commit) const { return folder_ / "trees" / to_path(commit + ".json"); }

fs::path Cache::blob(const File& file) const {
  if (!is_hash(file.blob_name(), file.sha256.empty() ? 40 : 64)) {
    throw Error("the hub gave '{:.80}' as the hash of {}, which is not a hash", file.blob_name(), file.path);
  }
  return folder_ / "blobs" / file.blob_name();
}

std::vector<std::string> Cache::commits() const {
  std::vector<FolderEntry> entries = entries_of(folder_ / "snapshots");
  const std::string latest = first_word(folder_ / "refs" / "main");
  std::ranges::sort(entries, std::greater(),
                    [&](const FolderEntry& entry) { return std::pair(to_utf8(entry.name) == latest, entry.written); });
  std::vector<std::string> commits;
  for (const FolderEntry& entry : entries) {
    if (!size_of(folder_ / "snapshots" / entry.name)) commits.push_back(to_utf8(entry.name));
  }
  return commits;
}

Listing Cache::listing(const std::string& commit) const {
  if (std::optional<Listing> saved = read_saved_listing(tree(commit))) return *saved;
  Listing listing;
  list_folder(snapshot(commit), "", listing);
  return listing;
}

bool Cache::has(const std::string& commit, const File& file) const {
  return size_of(place(commit, file.path)) == file.size;
}

std::optional<fs::path> Cache::find_contents(const File& file) const {
  if (size_of(blob(file)) == file.size) return blob(file);
  for (const std::string& commit : commits()) {
    for (const File& other : listing(commit)) {
      if (other.blob_name() == file.blob_name() && other.size == file.size && has(commit, other)) {
        return place(commit, other.path);
      }
    }
  }
  return std::nullopt;
}

uint64_t Cache::missing_bytes(const std::string& commit, const File& file) const {
  if (has(commit, file) || find_contents(file)) return 0;
  return file.size - std::min(file.size, size_of(incomplete_path(blob(file))).value_or(0));
}

void Cache::reserve(uint64_t bytes) const {
  make_folder(folder_ / "blobs");
  if (const uint64_t available = free_bytes(folder_ / "blobs"); bytes > available) {
    throw Error(
        "not enough disk space: the download needs {:.1f} MB, and {} has {:.1f} MB free. Make room, or set "
        "HF_HOME to a folder on another disk",
        bytes / 1e6, to_utf8(folder_.parent_path()), available / 1e6);
  }
}

void Cache::add(const std::string& commit, const File& file, const Observer& observer,
                const std::function<void(const fs::path& blob)>& download) const {
  if (has(commit, file)) return;
  const fs::path contents = blob(file);
  make_folder(locks_);
  const FileLock lock(locks_ / (file.blob_name() + ".lock"), [&] {
    observer.on_message(fmt::format("waiting for another process that is downloading {}", file.path));
  });
  if (has(commit, file)) return;
  const std::optional<fs::path> earlier = find_contents(file);
  if (!earlier) download(contents);
  if (has(commit, file)) return;  // The link was there, and only its blob was lost.

  const fs::path link = place(commit, file.path);
  make_folder(link.parent_path());
  remove_file(link);
  if (symbolic_links_ && size_of(contents) == file.size) {
    try_symbolic_link(contents.lexically_relative(link.parent_path()), link);
    if (has(commit, file)) return;
    remove_file(link);
  }
  // Without symbolic links, as on exFAT and for most users of Windows, the snapshot has the file itself.
  if (!earlier) return move_file(contents, link);
  try_hard_link(*earlier, link);
  if (has(commit, file)) return;
  PendingFile copy(incomplete_path(contents));
  copy.clear();
  read_pieces(*earlier, [&](std::string_view bytes) { copy.append(bytes); });
  copy.publish(link);
  if (!has(commit, file)) throw Error("cannot read {}", to_utf8(*earlier));
}

void Cache::record(const std::string& commit, const Listing& listing) const {
  const fs::path reference = folder_ / "refs" / "main";
  if (first_word(reference) == commit && read_saved_listing(tree(commit))) return;

  make_folder(locks_);
  const FileLock lock(locks_ / "refs.lock", [] {});
  for (const auto& [path, text] :
       {std::pair(tree(commit), saved_listing_text(listing)), std::pair(reference, commit)}) {
    make_folder(path.parent_path());
    // Not beside the reference, where every file counts as a branch.
    PendingFile file(folder_ / "trees" / "record.incomplete");
    file.clear();
    file.append(text);
    file.publish(path);
  }
}

}  // namespace surefoot::hub
