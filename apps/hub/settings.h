// The environment variables that Hugging Face's own clients obey. docs/downloads.md lists them.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>

namespace surefoot::hub {

struct Settings {
  std::filesystem::path cache;
  std::string endpoint;  // With no slash at its end.
  std::string token;     // Empty if there is none.
  std::string certificate_file;
  std::string certificate_folder;
  // How long a server may be silent.
  std::chrono::seconds listing_timeout{};
  std::chrono::seconds download_timeout{};
  bool offline = false;
  bool progress_bars = true;
  bool symbolic_links = true;

  static Settings from_environment();
};

}  // namespace surefoot::hub
