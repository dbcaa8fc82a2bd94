// The built-in page, whose files are those of the folder `page`.

#include <algorithm>
#include <array>

#include "server/routes.h"

namespace surefoot::server {
namespace {

struct PageFile {
  std::string_view path;
  const char* type;
  const char* text;
};

constexpr std::array kPageFiles{
    PageFile{
        "/",
        "text/html; charset=utf-8",
#include "page/index.html.inc"
    },
    PageFile{
        "/page.css",
        "text/css; charset=utf-8",
#include "page/page.css.inc"
    },
    PageFile{
        "/page.js",
        "text/javascript; charset=utf-8",
#include "page/page.js.inc"
    },
    PageFile{
        "/icon.svg",
        "image/svg+xml",
#include "page/icon.svg.inc"
    },
};

// With trusted types required and no policy allowed, the browser refuses to make markup of any string.
constexpr const char* kPagePolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

}  // namespace

std::optional<Response> page_file(const std::string& path) {
  const auto file = std::ranges::find(kPageFiles, path, &PageFile::path);
  if (file == kPageFiles.end()) return std::nullopt;
  Response response{200, file->text, file->type};
  response.headers = {{"Content-Security-Policy", kPagePolicy}, {"Referrer-Policy", "no-referrer"}};
  return response;
}

}  // namespace surefoot::server
