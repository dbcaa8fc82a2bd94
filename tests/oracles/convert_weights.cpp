// Lets test_formats.py call quant/ on files of raw bytes.
//
//   convert_weights list                        prints the name of each format
//   convert_weights decode|encode NAME IN OUT   turns blocks into floats, or floats into blocks

#include <algorithm>
#include <cstring>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/path.h"
#include "quant/encode.h"
#include "quant/format.h"

namespace surefoot {
namespace {

std::string decoded(const FormatInfo& format, const std::string& blocks) {
  std::vector<float> weights(blocks.size() / format.block_bytes * format.block_weights);
  decode(format.format, reinterpret_cast<const std::byte*>(blocks.data()), weights);
  return {reinterpret_cast<const char*>(weights.data()), weights.size() * sizeof(float)};
}

std::string encoded(const FormatInfo& format, const std::string& floats) {
  std::vector<float> weights(floats.size() / sizeof(float));
  std::memcpy(weights.data(), floats.data(), weights.size() * sizeof(float));
  std::string blocks(format.bytes_for(weights.size()), '\0');
  encode(format.format, weights, reinterpret_cast<std::byte*>(blocks.data()));
  return blocks;
}

int run(const std::vector<std::string>& arguments) {
  const std::span<const FormatInfo> formats = all_formats();
  if (arguments.at(0) == "list") {
    for (const FormatInfo& format : formats) {
      if (format.is_in_gguf()) std::cout << format.name << '\n';
    }
    return 0;
  }
  const auto format = std::ranges::find(formats, arguments.at(1), &FormatInfo::name);
  if (format == formats.end()) return 2;
  const std::string input = read_file(to_path(arguments.at(2)), uint64_t{1} << 30);
  std::ofstream(to_path(arguments.at(3)), std::ios::binary)
      << (arguments[0] == "decode" ? decoded(*format, input) : encoded(*format, input));
  return 0;
}

}  // namespace
}  // namespace surefoot

int main(int count, char** arguments) { return surefoot::run({arguments + 1, arguments + count}); }
