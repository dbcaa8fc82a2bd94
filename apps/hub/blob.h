// Downloads one file's contents, resuming where an earlier attempt or process stopped.
#pragma once

#include <filesystem>
#include <string>

#include "hub/common.h"
#include "hub/http.h"
#include "hub/listing.h"

namespace surefoot::hub {

// Where the bytes of `blob` lie until they are all there.
std::filesystem::path incomplete_path(const std::filesystem::path& blob);

// `blob` appears only once its size and hash are those of `file`. The caller holds the blob's lock.
void download_blob(HttpClient& http, const std::string& url, const File& file, const std::filesystem::path& blob,
                   const Observer& observer);

}  // namespace surefoot::hub
