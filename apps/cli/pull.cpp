// `surefoot pull`: downloads a model, or brings it up to date, and prints its path.

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/json_object.h"
#include "cli/loading.h"
#include "cli/output.h"

namespace surefoot::cli {

int run_pull(const Arguments& arguments) {
  const std::optional<hub::Name> name = hub::parse_name(arguments.model);
  if (!name) {
    throw UsageError(fmt::format(
        "'{}' is not a Hugging Face name; write OWNER/REPO, OWNER/REPO:Q4_K_M or OWNER/REPO/FOLDER", arguments.model));
  }
  const hub::Settings settings = hub::Settings::from_environment();
  const hub::CachedModel model = download(*name, settings, Purpose::kKeep);
  if (arguments.verbose) {
    for (const std::string& file : model.files) tell(file);
  }
  const char* state = settings.offline             ? "is in the cache (offline, so not checked for updates)"
                      : model.downloaded_bytes > 0 ? "is downloaded"
                                                   : "is up to date";
  tell(fmt::format("{} {}: {}, {}", arguments.model, state, count_text(model.files.size(), "file"),
                   size_text(model.bytes)));
  if (arguments.json) {
    print_json({{"path", model.path.string()},
                {"repository", name->repository},
                {"commit", model.commit},
                {"files", model.files},
                {"bytes", model.bytes},
                {"downloaded_bytes", model.downloaded_bytes}});
  } else {
    print(model.path.string() + '\n');
  }
  return 0;
}

}  // namespace surefoot::cli
