// `surefoot serve`: loads the models, and hands them to the server.

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "cli/commands.h"
#include "cli/input.h"
#include "cli/json_object.h"
#include "cli/loading.h"
#include "cli/output.h"
#include "cli/reply.h"
#include "cli/system.h"
#include "server/server.h"

namespace surefoot::cli {
namespace {

std::optional<std::string> api_key_of(const Arguments::Serve& request) {
  std::optional<std::string> key = request.settings.api_key;
  if (request.api_key_file) key = read_prose(*request.api_key_file);
  if (const char* variable = std::getenv("SUREFOOT_API_KEY"); !key && variable != nullptr) key = variable;
  // An empty one is more likely a mistake in a script than a wish for none. Some parsers read "%41" as "A".
  const auto is_unfit = [](unsigned char letter) { return letter <= ' ' || letter > '~' || letter == '%'; };
  if (key && (key->empty() || std::ranges::any_of(*key, is_unfit))) {
    throw UsageError("the API key must be one word of ASCII, with no '%'");
  }
  return key;
}

void check_origins(const std::vector<std::string>& origins) {
  for (const std::string& origin : origins) {
    const size_t scheme_end = origin.find("://");
    const bool is_origin =
        scheme_end != std::string::npos && origin.find_first_of("/*", scheme_end + 3) == std::string::npos;
    if (is_origin || origin == "*" || origin == "null") continue;
    throw UsageError(
        fmt::format("--allow-origin takes * or a site with no path, as in http://localhost:3000, not '{}'", origin));
  }
}

struct NamedModel {
  std::string id;
  std::string model;
};

// A path would tell clients about the user's folders, so only its last part names the model.
NamedModel name_model(const std::string& typed) {
  std::error_code absent;
  if (!std::filesystem::exists(as_path(typed), absent)) {
    const size_t equals = typed.find('=');
    if (equals == 0 || equals == std::string::npos) return {typed, typed};
    return {typed.substr(0, equals), typed.substr(equals + 1)};
  }
  std::filesystem::path path = std::filesystem::absolute(as_path(typed)).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  const std::u8string id = (is_directory(path, absent) ? path.filename() : path.stem()).u8string();
  return {std::string(id.begin(), id.end()), typed};
}

std::vector<NamedModel> name_models(const std::vector<std::string>& typed) {
  std::vector<NamedModel> models;
  for (const std::string& each : typed) {
    NamedModel named = name_model(each);
    if (std::ranges::count(models, named.id, &NamedModel::id) > 0) {
      throw UsageError(fmt::format("two models would be called {}; give one as NAME={}", named.id, named.model));
    }
    models.push_back(std::move(named));
  }
  return models;
}

}  // namespace

int run_serve(const Arguments& arguments) {
  server::Settings settings = arguments.serve.settings;
  settings.api_key = api_key_of(arguments.serve);
  if (settings.host.empty()) throw UsageError("--host is empty; 0.0.0.0 is every address");
  check_origins(settings.allowed_origins);
  const std::vector<NamedModel> models = name_models(arguments.serve.models);

  EventLog running(arguments.verbose);
  SessionOptions sessions = session_options(arguments, running);
  // A log keeps all that it is told, so each event gets its own.
  server::Log log{[&](const Event& event) { EventLog(arguments.verbose).callback()(event); }};
  if (arguments.verbose) log.on_request = tell;
  std::optional<Model> draft_model;  // Sessions are made from it for as long as the server lives.
  server::Server server(settings, model_options(arguments), std::move(log));
  draft_model = load_draft_model(arguments, running);
  sessions.draft_model = draft_model ? &*draft_model : nullptr;

  std::vector<std::string> ids;
  for (const NamedModel& named : models) {
    Arguments own = arguments;
    own.model = named.model;
    own.model = locate_model(own, Purpose::kRun);
    if (own.kv_cache && server::is_speech_model(own.model)) own.kv_cache.reset();
    EventLog loading(arguments.verbose);
    Model model = load_model(own, loading).model;
    tell(fmt::format("{} is on {}", named.id, model.info().device));
    server.add({named.id, own.model, std::move(model), loading.events(), sessions, arguments.reply.think});
    ids.push_back(named.id);
  }
  if (!server.is_local() && !settings.api_key) {
    tell(fmt::format("warning: with no API key, anyone who can reach {} can use the models", settings.host));
  }
  server.run([&] {
    if (arguments.json) return print_json({{"url", server.url()}, {"models", ids}});
    tell("OpenAI's API is under /v1, and a browser gets a page, at:");
    print(server.url() + '\n');
  });
  return 0;
}

}  // namespace surefoot::cli
