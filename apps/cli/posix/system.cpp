#include "cli/system.h"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace surefoot::cli {

std::string system_description() {
  utsname system{};
  uname(&system);
  return fmt::format("{} {} on {}", system.sysname, system.release, system.machine);
}

std::vector<std::string> environment_lines() {
  std::vector<std::string> lines;
  for (char** line = environ; *line != nullptr; ++line) lines.emplace_back(*line);
  return lines;
}

std::vector<std::string> files_meant_by(const std::string& argument) { return {argument}; }

}  // namespace surefoot::cli
