#include "cli/input.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "cli/output.h"
#include "cli/terminal.h"

namespace surefoot::cli {
namespace {

constexpr size_t kMaxInputBytes = size_t{64} << 20;

std::string name_of(const std::string& path) { return path == "-" ? "standard input" : path; }

[[noreturn]] void fail_to_read(const std::string& path) {
  throw std::runtime_error(fmt::format("cannot read {}: {}", name_of(path), std::strerror(errno)));
}

void check_length(size_t bytes, std::string_view source) {
  if (bytes > kMaxInputBytes) {
    throw std::runtime_error(fmt::format("{} is longer than the limit of {} MiB", source, kMaxInputBytes >> 20));
  }
}

void remove_byte_order_mark(std::string& text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  if (text.starts_with(kMark)) text.erase(0, kMark.size());
}

}  // namespace

void check_utf8(std::string_view text, std::string_view source) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw std::runtime_error(fmt::format("{} is UTF-16; save it as UTF-8", source));
  }
  for (size_t at = 0; at < text.size();) {
    utf8proc_int32_t code = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(&text[at]), std::ssize(text) - at, &code);
    if (length < 0) {
      throw std::runtime_error(fmt::format("{} is not UTF-8: line {} holds the byte 0x{:02X}", source,
                                           1 + std::ranges::count(text.substr(0, at), '\n'),
                                           static_cast<unsigned char>(text[at])));
    }
    at += length;
  }
}

std::string read_exactly(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> opened(path == "-" ? nullptr : std::fopen(path.c_str(), "rb"),
                                                               std::fclose);
  std::FILE* file = path == "-" ? stdin : opened.get();
  if (!file) fail_to_read(path);
  const bool is_typed = is_terminal(file) && is_terminal(stdin);
  if (is_terminal(file)) tell("Type the text, then Ctrl-D on a line of its own.");
  std::string bytes = is_typed ? read_typed_text() : "";
  std::array<char, 65536> buffer{};
  while (!is_typed && std::feof(file) == 0) {
    const size_t count = std::fread(buffer.data(), 1, buffer.size(), file);
    if (std::ferror(file) != 0) fail_to_read(path);
    check_length(bytes.size() + count, name_of(path));
    bytes.append(buffer.data(), count);
  }
  check_utf8(bytes, name_of(path));
  return bytes;
}

std::string read_text(const std::string& path) {
  std::string bytes = read_exactly(path);
  if (bytes.find('\0') != std::string::npos) {
    throw std::runtime_error(fmt::format("{} is not UTF-8 text: it holds a NUL byte, as UTF-16 does", name_of(path)));
  }
  remove_byte_order_mark(bytes);
  std::string text;
  text.reserve(bytes.size());
  char previous = 0;
  for (const char byte : bytes) {
    if (byte != '\n' || previous != '\r') text += byte == '\r' ? '\n' : byte;
    previous = byte;
  }
  return text;
}

std::string read_prose(const std::string& path) {
  std::string text = read_text(path);
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::optional<std::string> read_line() {
  std::string line;
  for (int byte = std::getchar(); byte != '\n'; byte = std::getchar()) {
    if (std::ferror(stdin) != 0) fail_to_read("-");
    if (byte == EOF && line.empty()) return std::nullopt;
    if (byte == EOF) break;
    check_length(line.size() + 1, "a line of standard input");
    line += static_cast<char>(byte);
  }
  remove_byte_order_mark(line);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

}  // namespace surefoot::cli
