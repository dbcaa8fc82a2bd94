// What must hold of the hub client's parsers for any text. The fuzzer and a seeded test both check it.
#pragma once

#include <algorithm>
#include <filesystem>
#include <sstream>
#include <string>

#include "hub/common.h"
#include "hub/listing.h"
#include "hub/name.h"
#include "hub/selection.h"
#include "hub/url.h"

namespace surefoot::hub {

// A file for each line.
inline Listing listing_of(const std::string& lines) {
  Listing listing;
  std::istringstream stream(lines);
  for (std::string path; std::getline(stream, path);) listing.push_back({path});
  return listing;
}

// Reads the text as a name, a Link header, a redirect, a list of paths and a page of the API.
inline bool parsers_keep_their_promises(const std::string& text) {
  const auto stays_inside = [](const std::string& path) {
    return (std::filesystem::path("/cache") / path).lexically_normal().generic_string().starts_with("/cache/");
  };
  const auto is_safe = [&](const File& file) { return !is_contained_path(file.path) || stays_inside(file.path); };
  const Listing listing = listing_of(text);
  const std::optional<Name> name = parse_name(text.substr(0, text.find('\n')));
  if (name && (escape_path(name->repository) != name->repository || !stays_inside(name->repository))) return false;
  if (name && !name->folder.empty() && !stays_inside(name->folder)) return false;
  if (text.find(next_link(text)) == std::string::npos || !std::ranges::all_of(listing, is_safe)) return false;
  const std::string base = "https://hub/a?b";
  if (!is_same_origin(resolve_url(base, "/a" + text), base)) return false;
  try {
    if (text.starts_with('[')) return std::ranges::all_of(parse_tree_page(text), stays_inside, &File::path);
    const Selection selection = select_files(name.value_or(Name{}), listing);
    const auto is_in_entry = [&](const File& file) { return file.path.starts_with(selection.entry); };
    return !selection.files.empty() && is_in_entry(selection.files.front());
  } catch (const Error&) {
    return true;
  }
}

}  // namespace surefoot::hub
