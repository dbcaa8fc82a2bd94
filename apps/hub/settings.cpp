#include "hub/settings.h"

#include <algorithm>
#include <cstdlib>

#include "hub/common.h"
#include "hub/environment.h"
#include "hub/files.h"

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;

bool is_on(std::initializer_list<const char*> names) {
  const std::string value = ascii_upper(variable(names));
  return value == "1" || value == "ON" || value == "YES" || value == "TRUE";
}

// A "~" reaches us unexpanded from .env files and service definitions.
fs::path expand_home(const std::string& path) {
  if (path.empty() || *to_path(path).begin() != "~") return to_path(path);
  const std::string home = home_folder();
  if (home.empty()) throw Error("there is no home folder to keep models in; set HF_HOME");
  return to_path(home + path.substr(1));
}

// A path that its own variable may set, and that otherwise lies in Hugging Face's folder.
fs::path location(std::initializer_list<const char*> names, const char* default_name) {
  if (const std::string path = variable(names); !path.empty()) return expand_home(path);
  if (const std::string home = variable({"HF_HOME"}); !home.empty()) return expand_home(home) / default_name;
  const std::string caches = variable({"XDG_CACHE_HOME"});
  return expand_home(caches.empty() ? "~/.cache" : caches) / "huggingface" / default_name;
}

std::string read_token() {
  if (is_on({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) return "";
  std::string token = variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  if (token.empty() && !(variable({"HF_TOKEN_PATH", "HF_HOME", "XDG_CACHE_HOME"}) + home_folder()).empty()) {
    open_to_read(location({"HF_TOKEN_PATH"}, "token")) >> token;
  }
  // A token is printable ASCII. The rest is what an editor added, and a line end would start a header of its own.
  std::erase_if(token, [](unsigned char c) { return c <= ' ' || c > '~'; });
  return token;
}

std::chrono::seconds timeout(const char* name) {
  constexpr double kStandard = 10;
  constexpr double kLongest = 24 * 60 * 60;  // The transports count milliseconds in an int.
  const std::string text = variable({name});
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  if (*end != '\0' || !(seconds >= 0)) throw Error("{} must be a number of seconds, not '{}'", name, text);
  return std::chrono::seconds(static_cast<int>(seconds == 0 ? kStandard : std::clamp(seconds, 1.0, kLongest)));
}

std::string endpoint() {
  std::string url = variable({"HF_ENDPOINT"});
  if (url.empty()) return "https://huggingface.co";
  if (!url.starts_with("https://") && !url.starts_with("http://")) {
    throw Error("HF_ENDPOINT must begin with https:// or http://, but is '{}'", url);
  }
  url.erase(url.find_last_not_of('/') + 1);
  return url;
}

}  // namespace

Settings Settings::from_environment() {
  return {
      .cache = absolute_path(location({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, "hub")),
      .endpoint = hub::endpoint(),
      .token = read_token(),
      .certificate_file = variable({"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}),
      .certificate_folder = variable({"SSL_CERT_DIR"}),
      .listing_timeout = timeout("HF_HUB_ETAG_TIMEOUT"),
      .download_timeout = timeout("HF_HUB_DOWNLOAD_TIMEOUT"),
      .offline = is_on({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}),
      .progress_bars = !is_on({"HF_HUB_DISABLE_PROGRESS_BARS"}),
      .symbolic_links = !is_on({"HF_HUB_DISABLE_SYMLINKS"}),
  };
}

}  // namespace surefoot::hub
