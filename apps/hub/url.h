// The little that the client must know of URLs. The transports parse the rest.
#pragma once

#include <string>
#include <string_view>

namespace surefoot::hub {

// Percent-encodes all of a path but its slashes.
std::string escape_path(std::string_view path);

// Where a Location or Link header leads from the absolute URL `base`.
std::string resolve_url(std::string_view base, std::string_view reference);

// Whether two absolute URLs have one scheme, host and port.
bool is_same_origin(std::string_view first, std::string_view second);

// The target of rel="next" in a Link header, or "".
std::string next_link(std::string_view header);

}  // namespace surefoot::hub
