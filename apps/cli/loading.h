// From the MODEL argument to a loaded model: finding it, downloading it, and telling the user what was decided.
#pragma once

#include <optional>
#include <string>
#include <surefoot/surefoot.hpp>
#include <vector>

#include "cli/arguments.h"
#include "hub/hub.h"

namespace surefoot::cli {

// A model that is to run is refused before its weights are downloaded, if its settings show that it cannot. One
// that is only to be kept gets a warning then.
enum class Purpose { kRun, kKeep, kRead };

// hub::pull, with messages and a progress bar, or in place of the bar with lines on standard output.
hub::CachedModel download(const hub::Name& name, const hub::Settings& settings, Purpose purpose,
                          bool prints_lines = false);

// The path that MODEL stands for. A Hugging Face name is downloaded unless all of it is in the cache.
std::string locate_model(const Arguments& arguments, Purpose purpose = Purpose::kRead);

// Shows events on standard error as they happen, and keeps them for --json.
class EventLog {
 public:
  explicit EventLog(bool verbose) : verbose_(verbose) {}

  // The log must stay where it is while this is in use. `preface` goes before each reason.
  EventCallback callback(const std::string& preface = {});

  // All but "chosen" and "placed".
  [[nodiscard]] const std::vector<Event>& events() const { return events_; }

 private:
  bool verbose_;
  std::vector<Event> events_;
};

// With no callbacks.
ModelOptions model_options(const Arguments& arguments);

struct LoadedModel {
  Model model;
  double load_seconds;  // Without any download.
};

// Without -c, a GPU leaves room for `expected_context` tokens. 0 leaves that to the library.
LoadedModel load_model(const Arguments& arguments, EventLog& log, size_t expected_context = 0);

// That of --draft, if there is one, with the options of MODEL but for --gpu-layers and --profile.
std::optional<Model> load_draft_model(const Arguments& arguments, EventLog& log);

}  // namespace surefoot::cli
