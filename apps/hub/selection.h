// Which of a repository's files make up the model that a name asks for.
#pragma once

#include <string>
#include <vector>

#include "hub/listing.h"
#include "hub/name.h"

namespace surefoot::hub {

struct Selection {
  // Weights come last, so that a download that was cut short never looks whole.
  std::vector<File> files;
  // What to load, relative to the snapshot: a GGUF or ggml file, a folder, or "" for the snapshot itself.
  std::string entry;
  // Whether the last of `files` is a safetensors index, and the shards that it names are needed as well.
  bool sharded = false;
};

// Throws an Error that lists the choices if the name fits no model, or several.
Selection select_files(const Name& name, const Listing& listing);

// The names are relative to the index, whose folder is the selection's entry. Throws if the listing lacks one of them.
std::vector<File> select_shards(const Name& name, const Listing& listing, const std::string& folder,
                                const std::vector<std::string>& shard_names);

}  // namespace surefoot::hub
