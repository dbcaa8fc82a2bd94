#include "checkpoint/bad_file.h"

#include <array>

namespace surefoot {
namespace {

using namespace std::string_view_literals;

struct Lookalike {
  std::string_view start;
  sf_status status;
  std::string_view cause;
};

constexpr std::string_view kWebPage =
    "this is a web page, not a model's file; download it again from a link to the file itself";
constexpr std::string_view kOldGgml =
    "this is an old GGML file, from before GGUF; download the model's GGUF version instead";
constexpr std::string_view kPickle =
    "this is a ZIP archive or a PyTorch pickle, which Surefoot does not read; use safetensors or GGUF files";

constexpr std::array kLookalikes = {
    Lookalike{"version https://git-lfs", SF_ERROR_CORRUPT,
              "this is a Git LFS pointer, not the file itself; run `git lfs pull`, or use `surefoot pull`"},
    Lookalike{"<!DOCTYPE", SF_ERROR_CORRUPT, kWebPage},
    Lookalike{"<!doctype", SF_ERROR_CORRUPT, kWebPage},
    Lookalike{"<html", SF_ERROR_CORRUPT, kWebPage},
    Lookalike{"<HTML", SF_ERROR_CORRUPT, kWebPage},
    Lookalike{"<?xml", SF_ERROR_CORRUPT, kWebPage},
    Lookalike{"\0\0\0\0\0\0\0\0"sv, SF_ERROR_CORRUPT,
              "the file starts with zeros, as an unfinished download does; download it again"},
    // "ggml", "ggmf" and "ggjt", as little-endian words.
    Lookalike{"lmgg", SF_ERROR_UNSUPPORTED, kOldGgml},
    Lookalike{"fmgg", SF_ERROR_UNSUPPORTED, kOldGgml},
    Lookalike{"tjgg", SF_ERROR_UNSUPPORTED, kOldGgml},
    Lookalike{"PK\3\4", SF_ERROR_UNSUPPORTED, kPickle},
    Lookalike{"\x80\x02\x8a\x0a", SF_ERROR_UNSUPPORTED, kPickle},
};

}  // namespace

std::string in_quotes(std::string_view text) {
  constexpr size_t kLongest = 100;
  std::string shown = "\"";
  for (const char letter : text.substr(0, kLongest)) {
    if (letter >= ' ' && letter <= '~') {
      shown += letter;
    } else {
      shown += formatted("\\x{:02x}", static_cast<uint8_t>(letter));
    }
  }
  return shown + (text.size() > kLongest ? "...\"" : "\"");
}

void refuse_lookalike(std::string_view contents, const std::filesystem::path& file) {
  if (contents.empty()) refuse(SF_ERROR_CORRUPT, file, "the file is empty (0 bytes); download it again");
  std::string_view start = contents.substr(0, 256);
  if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
  if (const size_t blank = start.find_first_not_of(" \t\r\n"); blank != std::string_view::npos) {
    start.remove_prefix(blank);
  }
  for (const Lookalike& lookalike : kLookalikes) {
    if (start.starts_with(lookalike.start)) refuse(lookalike.status, file, "{}", lookalike.cause);
  }
}

void refuse_cut(const std::filesystem::path& file, uint64_t expected, uint64_t actual) {
  refuse(SF_ERROR_CORRUPT, file, "the file is truncated: expected at least {} bytes, but it has {}; download it again",
         expected, actual);
}

}  // namespace surefoot
