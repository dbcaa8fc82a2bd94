// `surefoot locate`: prints the path that any other command would open for MODEL. Scripts and bindings that have only
// the library, which takes paths, get names through this.

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/json_object.h"
#include "cli/loading.h"
#include "cli/output.h"

namespace surefoot::cli {

int run_locate(const Arguments& arguments) {
  const std::string path = locate_model(arguments, arguments.runnable ? Purpose::kRun : Purpose::kRead);
  if (arguments.json) {
    print_json({{"path", path}});
  } else {
    print(fmt::format("{}{}\n", arguments.progress_lines ? "\n" : "", path));
  }
  return 0;
}

}  // namespace surefoot::cli
