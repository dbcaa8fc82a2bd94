#include "hub/listing.h"

#include <nlohmann/json.hpp>
#include <set>

#include "hub/common.h"
#include "hub/files.h"
#include "hub/name.h"

namespace surefoot::hub {
namespace {

using nlohmann::json;

constexpr int kSavedListingVersion = 1;

// Gives `read` the parsed document, and turns any complaint about its syntax or its shape into one message.
template <class Input, class Read>
auto read_document(Input&& input, std::string_view what, const Read& read) {
  try {
    return read(json::parse(std::forward<Input>(input)));
  } catch (const json::exception& error) {
    throw Error("{} is not the JSON that was expected: {:.200}", what, error.what());
  }
}

template <class Read>
auto read_document_file(const std::filesystem::path& path, const Read& read) {
  const std::optional<uint64_t> size = size_of(path);
  if (!size) throw Error("cannot read {}: it is missing, or not for this user to read", to_utf8(path));
  if (*size > kMaxDocumentBytes) throw Error("{} is larger than {} bytes", to_utf8(path), kMaxDocumentBytes);
  return read_document(open_to_read(path), to_utf8(path), read);
}

// The member's text, or "" if it is absent or null.
std::string optional_text(const json& object, const char* key) {
  return object.contains(key) && !object[key].is_null() ? object[key].get<std::string>() : "";
}

}  // namespace

std::string parse_commit(std::string_view answer) {
  std::string commit =
      read_document(answer, "the hub's answer", [](const json& model) { return model.at("sha").get<std::string>(); });
  if (!is_hash(commit, 40)) throw Error("the hub gave '{:.80}' as a commit, which is not a hash", commit);
  return commit;
}

Listing parse_tree_page(std::string_view answer) {
  return read_document(answer, "the hub's list of files", [](const json& entries) {
    Listing listing;
    for (const json& entry : entries) {
      if (entry.at("type") != "file") continue;
      const bool large = entry.contains("lfs") && !entry["lfs"].is_null();
      File file{entry.at("path"), entry.at("size"), entry.at("oid"),
                large ? entry["lfs"].at("oid").get<std::string>() : "", optional_text(entry, "xetHash")};
      if (is_contained_path(file.path)) listing.push_back(std::move(file));
    }
    return listing;
  });
}

std::optional<Listing> read_saved_listing(const std::filesystem::path& path) try {
  return read_document_file(path, [](const json& saved) -> std::optional<Listing> {
    if (saved.at("format_version") != kSavedListingVersion) return std::nullopt;
    Listing listing;
    for (const auto& [name, entry] : saved.at("files").items()) {
      if (!is_contained_path(name)) continue;
      listing.push_back({name, entry.at("size"), entry.at("blob_id"), optional_text(entry, "lfs_sha256"),
                         optional_text(entry, "xet_hash")});
    }
    return listing;
  });
} catch (const Error&) {
  return std::nullopt;
}

std::string saved_listing_text(const Listing& listing) {
  json saved{{"format_version", kSavedListingVersion}};
  for (const File& file : listing) {
    json& entry = saved["files"][file.path];
    entry["size"] = file.size;
    entry["blob_id"] = file.git_sha1;
    if (!file.sha256.empty()) {
      entry["lfs_sha256"] = file.sha256;
      entry["lfs_size"] = file.size;
    }
    if (!file.xet_hash.empty()) entry["xet_hash"] = file.xet_hash;
  }
  return saved.dump(1);
}

std::vector<std::string> read_shard_names(const std::filesystem::path& index) {
  return read_document_file(index, [&](const json& document) {
    std::set<std::string> names;
    for (const json& name : document.at("weight_map")) names.insert(name.get<std::string>());
    if (names.empty()) throw Error("{} names no files", to_utf8(index));
    return std::vector(names.begin(), names.end());
  });
}

}  // namespace surefoot::hub
