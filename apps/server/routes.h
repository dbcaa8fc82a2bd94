// The routes that do the work, a file each. They throw Failure, or whatever the library throws.
#pragma once

#include <optional>
#include <string>

#include "server/catalog.h"
#include "server/http.h"

namespace surefoot::server {

// Each is given the request's body.
Response answer_chat(Catalog& catalog, const Request& request, std::string body);
Response answer_completion(Catalog& catalog, const Request& request, std::string body);
Response answer_transcription(Catalog& catalog, const Request& request, std::string body);
Response answer_translation(Catalog& catalog, const Request& request, std::string body);

// The built-in page's file of that path, if there is one.
std::optional<Response> page_file(const std::string& path);

}  // namespace surefoot::server
