// The commands and their options, read back from the parser. The completions and the manual page are written from this,
// so that they cannot differ from what is accepted.
#pragma once

#include <string>
#include <vector>

namespace surefoot::cli {

struct OptionUsage {
  std::vector<std::string> names;  // With their dashes. A positional argument has none.
  std::string value;               // Its placeholder, such as FILE. A flag has none.
  std::string description;
  std::string group;
  std::vector<std::string> suggestions;  // For the value.
  bool required = false;
  bool repeats = false;

  bool operator==(const OptionUsage&) const = default;

  [[nodiscard]] bool takes_path() const {
    return value == "FILE" || value == "FOLDER" || value == "MODEL" || value == "AUDIO" || value == "WHAT";
  }
};

struct CommandUsage {
  std::string name;
  std::string description;
  std::vector<OptionUsage> positionals;
  std::vector<OptionUsage> options;
};

struct Usage {
  CommandUsage program;
  std::vector<CommandUsage> commands;
};

Usage usage();

}  // namespace surefoot::cli
