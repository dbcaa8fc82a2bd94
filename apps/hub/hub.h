// Gets models from a Hugging Face hub into the standard cache. Any number of processes may do so at once, and any may
// be killed: what was downloaded is kept, and is never mistaken for a whole model.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "hub/common.h"
#include "hub/name.h"
#include "hub/settings.h"

namespace surefoot::hub {

struct CachedModel {
  std::filesystem::path path;  // A folder or a GGUF file, for sf_model_load.
  std::string commit;
  std::vector<std::string> files;
  uint64_t bytes = 0;
  uint64_t downloaded_bytes = 0;
};

// The hub knows no such repository, or hides it from this user.
struct NotFound : Error {
  using Error::Error;
};

// The model, if all of it is in the cache. Makes no network call and writes nothing.
std::optional<CachedModel> find_cached(const Name& name, const Settings& settings);

// Downloads what the cache lacks of the latest commit of the model. Offline, it gives the cached model or throws.
CachedModel pull(const Name& name, const Settings& settings, const Observer& observer);

}  // namespace surefoot::hub
