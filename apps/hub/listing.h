// The files of one commit of a repository, and every JSON document that the client reads or writes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace surefoot::hub {

// The most bytes of one JSON document.
constexpr size_t kMaxDocumentBytes = size_t{32} << 20;

struct File {
  std::string path;  // Satisfies is_contained_path.
  uint64_t size = 0;
  // The hashes are as the server sent them, unchecked.
  std::string git_sha1;
  std::string sha256;  // Only for a file in large-file storage.
  std::string xet_hash;

  // What the cache calls the file's contents.
  [[nodiscard]] const std::string& blob_name() const { return sha256.empty() ? git_sha1 : sha256; }
};

using Listing = std::vector<File>;

// The commit's hash in an answer from /api/models/REPOSITORY/revision/REVISION.
std::string parse_commit(std::string_view answer);

// The files in one page from /api/models/REPOSITORY/tree/COMMIT, but those whose paths are not contained.
Listing parse_tree_page(std::string_view answer);

// A listing as the cache keeps it in trees/COMMIT.json. Reading gives nothing if it is absent or not understood.
std::optional<Listing> read_saved_listing(const std::filesystem::path& path);
std::string saved_listing_text(const Listing& listing);

// The files that a model.safetensors.index.json names, each once.
std::vector<std::string> read_shard_names(const std::filesystem::path& index);

}  // namespace surefoot::hub
