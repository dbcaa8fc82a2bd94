// One repository's folder in the cache that Surefoot shares with huggingface_hub:
//
//   models--OWNER--REPO/blobs/HASH              the contents of a file; HASH.incomplete while they arrive
//   models--OWNER--REPO/snapshots/COMMIT/PATH   a relative link to a blob, or where there are no links the file itself
//   models--OWNER--REPO/trees/COMMIT.json       every file of that commit, downloaded or not
//   models--OWNER--REPO/refs/main               the latest commit
//   .locks/models--OWNER--REPO/HASH.lock        held by the process that writes that blob
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hub/common.h"
#include "hub/listing.h"
#include "hub/settings.h"

namespace surefoot::hub {

class Cache {
 public:
  Cache(const Settings& settings, const std::string& repository);

  [[nodiscard]] std::filesystem::path snapshot(const std::string& commit) const;
  // Of a file in that snapshot.
  [[nodiscard]] std::filesystem::path place(const std::string& commit, const std::string& path) const;

  // The commits that have snapshots: that of refs/main, then the others from the newest.
  [[nodiscard]] std::vector<std::string> commits() const;

  // What the commit holds, as far as the cache knows: its saved listing, or else the files in its snapshot.
  [[nodiscard]] Listing listing(const std::string& commit) const;

  // Whether the snapshot has the file, at its full size.
  [[nodiscard]] bool has(const std::string& commit, const File& file) const;

  // How much of the file is yet to be downloaded. Throws if its hash is no fit name for a blob.
  [[nodiscard]] uint64_t missing_bytes(const std::string& commit, const File& file) const;

  // Makes the folders, and throws unless their disk has this much free.
  void reserve(uint64_t bytes) const;

  // Puts the file in the snapshot. `download` is called, under the blob's lock, unless the cache has the contents.
  void add(const std::string& commit, const File& file, const Observer& observer,
           const std::function<void(const std::filesystem::path& blob)>& download) const;

  // Saves the commit's listing, and makes it the latest.
  void record(const std::string& commit, const Listing& listing) const;

 private:
  [[nodiscard]] std::filesystem::path blob(const File& file) const;
  [[nodiscard]] std::filesystem::path tree(const std::string& commit) const;
  // The blob, or else a file with the same hash in any snapshot.
  [[nodiscard]] std::optional<std::filesystem::path> find_contents(const File& file) const;

  std::filesystem::path folder_;
  std::filesystem::path locks_;
  bool symbolic_links_;
};

}  // namespace surefoot::hub
