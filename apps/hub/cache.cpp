#include "hub/cache.h"

#include <algorithm>
#include <fstream>

#include "hub/blob.h"
#include "hub/name.h"
#include "hub/posix_file.h"

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;

std::optional<uint64_t> size_of(const fs::path& path) {
  std::error_code error;
  const uint64_t size = fs::file_size(path, error);
  return error ? std::nullopt : std::optional(size);
}

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw Error("cannot create {}: {}. HF_HOME sets where models are kept", path.string(), error.message());
}

std::string first_word(const fs::path& path) {
  std::string word;
  std::ifstream(path) >> word;
  return word;
}

}  // namespace

Cache::Cache(const Settings& settings, const std::string& repository) : symbolic_links_(settings.symbolic_links) {
  const std::string name = "models--" + std::string(repository).replace(repository.find('/'), 1, "--");
  folder_ = settings.cache / name;
  locks_ = settings.cache / ".locks" / name;
}

fs::path Cache::snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }

fs::path Cache::blob(const File& file) const {
  if (!is_hash(file.blob_name(), file.sha256.empty() ? 40 : 64)) {
    throw Error("the hub gave '{:.80}' as the hash of {}, which is not a hash", file.blob_name(), file.path);
  }
  return folder_ / "blobs" / file.blob_name();
}

std::vector<std::string> Cache::commits() const {
  std::vector<std::string> commits;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_ / "snapshots", absent)) {
    if (entry.is_directory()) commits.push_back(entry.path().filename().string());
  }
  const std::string latest = first_word(folder_ / "refs" / "main");
  std::ranges::sort(commits, std::greater(), [&](const std::string& commit) {
    return std::pair(commit == latest, fs::last_write_time(snapshot(commit)));
  });
  return commits;
}

Listing Cache::listing(const std::string& commit) const {
  if (std::optional<Listing> saved = read_saved_listing(folder_ / "trees" / (commit + ".json"))) return *saved;
  Listing listing;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(snapshot(commit))) {
    if (const std::optional<uint64_t> size = size_of(entry.path())) {
      listing.push_back({entry.path().lexically_relative(snapshot(commit)).generic_string(), *size});
    }
  }
  return listing;
}

bool Cache::has(const std::string& commit, const File& file) const {
  return size_of(snapshot(commit) / file.path) == file.size;
}

uint64_t Cache::missing_bytes(const std::string& commit, const File& file) const {
  if (has(commit, file) || size_of(blob(file)) == file.size) return 0;
  return file.size - std::min(file.size, size_of(incomplete_path(blob(file))).value_or(0));
}

void Cache::reserve(uint64_t bytes) const {
  make_folder(folder_ / "blobs");
  if (const uint64_t available = fs::space(folder_ / "blobs").available; bytes > available) {
    throw Error(
        "not enough disk space: the download needs {:.1f} MB, and {} has {:.1f} MB free. Make room, or set "
        "HF_HOME to a folder on another disk",
        bytes / 1e6, folder_.parent_path().string(), available / 1e6);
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
  const bool fresh = size_of(contents) != file.size;
  if (fresh) download(contents);
  if (has(commit, file)) return;  // The link was there, and only its blob was lost.

  const fs::path link = snapshot(commit) / file.path;
  make_folder(link.parent_path());
  fs::remove(link);
  std::error_code unsupported;
  if (symbolic_links_) fs::create_symlink(contents.lexically_relative(link.parent_path()), link, unsupported);
  if (symbolic_links_ && !unsupported) return;
  // On a disk without links, such as exFAT, the layout has the file itself in the snapshot.
  if (fresh) {
    fs::rename(contents, link);
  } else {
    fs::copy_file(contents, link);  // Another snapshot may link to this blob.
  }
}

void Cache::record(const std::string& commit, const Listing& listing) const {
  const fs::path tree = folder_ / "trees" / (commit + ".json");
  const fs::path reference = folder_ / "refs" / "main";
  if (first_word(reference) == commit && read_saved_listing(tree)) return;

  make_folder(locks_);
  const FileLock lock(locks_ / "refs.lock", [] {});
  for (const auto& [path, text] : {std::pair(tree, saved_listing_text(listing)), std::pair(reference, commit)}) {
    make_folder(path.parent_path());
    // Not beside the reference, where every file counts as a branch.
    PendingFile file(folder_ / "trees" / "record.incomplete");
    file.clear();
    file.append(text);
    file.publish(path);
  }
}

}  // namespace surefoot::hub
