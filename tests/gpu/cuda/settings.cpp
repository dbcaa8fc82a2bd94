#include "gpu/cuda/settings.h"

#include <cuda.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>

namespace surefoot::stand_in {
namespace {

std::string variable(const std::string& name, const std::string& otherwise) {
  const char* value = std::getenv(("CUDA_STAND_IN_" + name).c_str());
  return value != nullptr ? value : otherwise;
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

Settings read_settings() {
  Settings read{.name = variable("NAME", "Stand-in for an NVIDIA card"),
                .version = std::stoi(variable("VERSION", std::to_string(CUDA_VERSION))),
                .memory = std::stoull(variable("MEMORY_MIB", "4096")) << 20,
                .room = std::stoull(variable("ROOM_MIB", variable("MEMORY_MIB", "4096"))) << 20,
                .log = variable("LOG", "")};
  for (const std::string& card : split(variable("CAPABILITY", std::to_string(SUREFOOT_CUDA_PTX)), ','))
    read.capabilities.push_back(std::stoi(card));
  const std::vector<std::string> words = split(variable("FAULT", ""), ':');
  if (words.empty()) return read;
  read.fault = words[0];
  read.subject = words.at(1);
  const size_t count_at = read.fault == "error" ? 3 : read.fault == "lost" || read.fault == "stuck" ? 1 : 2;
  if (read.fault == "error") read.code = std::stoi(words.at(2));
  if (count_at < words.size()) read.from_call = std::stoull(words[count_at]);
  return read;
}

}  // namespace

Chip chip;

const Settings& settings() {
  static const Settings once = read_settings();
  return once;
}

void log(const std::string& line) {
  if (!settings().log.empty()) {
    std::ofstream(settings().log, std::ios::app) << line + '\n';
  } else if (line.starts_with("misuse")) {
    std::cerr << "CUDA stand-in: " << line << '\n';
  }
}

}  // namespace surefoot::stand_in
