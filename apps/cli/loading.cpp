#include "cli/loading.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>

#include "cli/output.h"
#include "cli/profile.h"
#include "cli/system.h"

namespace surefoot::cli {
namespace {

// "models/llama.gguf" obeys the rules for a repository's name, but nobody who types it means one. Nor do they with
// "models/phi/typo", where the first two parts are on their disk.
bool looks_like_file(const std::string& typed, const hub::Name& name) {
  constexpr std::array kExtensions{".gguf", ".GGUF", ".safetensors", ".json", ".bin", ".onnx"};
  std::error_code absent;
  if (!name.folder.empty() && std::filesystem::exists(as_path(name.repository), absent)) return true;
  return typed.find(':') == std::string::npos &&
         std::ranges::any_of(kExtensions, [&](const char* extension) { return typed.ends_with(extension); });
}

// Fails or warns if the settings that have arrived are those of a model that cannot run, and says whether it warned.
bool objects_to(const std::filesystem::path& weights, Purpose purpose) {
  try {
    static_cast<void>(plan(weights.string(), {.device = "cpu"}));
    return false;
  } catch (const Error& error) {
    if (error.status() != SF_ERROR_UNSUPPORTED) return false;
    if (purpose == Purpose::kRun) throw;
    tell(fmt::format("warning: this model will not run: {}", error.what()));
    return true;
  }
}

LoadedModel load_with_progress(const Arguments& arguments, EventCallback on_event, size_t expected_context) {
  ModelOptions options = model_options(arguments);
  options.context_length = arguments.context.value_or(expected_context);
  const std::string path = locate_model(arguments, Purpose::kRun);
  ProgressBar bar(ProgressBar::Unit::kBytes);
  options.on_progress = [&](uint64_t done, uint64_t total) { bar.update("loading", done, total); };
  options.on_event = std::move(on_event);

  const auto start = std::chrono::steady_clock::now();
  LoadedModel loaded{Model(path, options),
                     std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
  if (arguments.verbose) {
    const sf_model_info& info = loaded.model.info();
    tell(fmt::format("loaded {} of weights in {:.2f} s, on {} with {}", size_text(info.weight_bytes),
                     loaded.load_seconds, info.device, count_text(info.threads, "thread")));
  }
  return loaded;
}

}  // namespace

hub::CachedModel download(const hub::Name& name, const hub::Settings& settings, Purpose purpose, bool prints_lines) {
  ProgressBar bar(ProgressBar::Unit::kBytes);
  std::chrono::steady_clock::time_point next_line;
  const auto on_progress = [&](std::string_view file, uint64_t done, uint64_t total) {
    if (!prints_lines) {
      if (settings.progress_bars) bar.update(file, done, total);
    } else if (const auto now = std::chrono::steady_clock::now(); now >= next_line || done == total) {
      next_line = now + std::chrono::milliseconds(100);
      print(fmt::format("{} {} {}\n", done, total, file));
    }
  };
  bool has_warned = false;
  const auto before_weights = [&](const std::filesystem::path& weights) {
    if (purpose != Purpose::kRead && !has_warned) has_warned = objects_to(weights, purpose);
  };
  return hub::pull(name, settings, {tell, on_progress, before_weights});
}

std::string locate_model(const Arguments& arguments, Purpose purpose) {
  const std::string& model = arguments.model;
  const std::optional<hub::Name> name = hub::parse_name(model);
  std::error_code absent;
  if (!name || looks_like_file(model, *name) || exists(std::filesystem::symlink_status(model, absent))) return model;

  const hub::Settings settings = hub::Settings::from_environment();
  std::optional<hub::CachedModel> cached = hub::find_cached(*name, settings);
  try {
    if (!cached) cached = download(*name, settings, purpose, arguments.progress_lines);
  } catch (const hub::NotFound& error) {
    throw std::runtime_error(fmt::format("there is no file or folder {}, and {}", model, error.what()));
  }
  if (arguments.verbose) tell(fmt::format("{} is at {}", model, cached->path.string()));
  return cached->path.string();
}

EventCallback EventLog::callback(const std::string& preface) {
  return [this, preface](Event event) {
    event.reason.insert(0, preface);
    const bool is_outcome = event.kind == "chosen" || event.kind == "placed";
    if (verbose_ || (!is_outcome && event.kind != "rejected")) {
      const std::string kind = event.code == "audio_damaged" ? "warning" : event.kind;
      tell(fmt::format("{}{}{}: {}", kind, event.device.empty() ? "" : " ", event.device, event.reason));
    }
    // Another model's rejections would read as this one's.
    if (!is_outcome && (preface.empty() || event.kind != "rejected")) events_.push_back(std::move(event));
  };
}

ModelOptions model_options(const Arguments& arguments) {
  return {.device = arguments.device,
          .strict = arguments.strict,
          .gpu_layers = arguments.gpu_layers,
          .in_process = arguments.in_process,
          .threads = arguments.threads,
          .numa = arguments.numa,
          .quantize = arguments.quantize,
          .kv_cache = arguments.kv_cache,
          .context_length = arguments.context.value_or(0),
          .memory = arguments.memory,
          .gpu_memory = arguments.gpu_memory,
          .profile = !arguments.profile.empty()};
}

LoadedModel load_model(const Arguments& arguments, EventLog& log, size_t expected_context) {
  check_trace_file(arguments);
  return load_with_progress(arguments, log.callback(), expected_context);
}

std::optional<Model> load_draft_model(const Arguments& arguments, EventLog& log) {
  if (!arguments.draft) return std::nullopt;
  Arguments own = arguments;
  own.model = *arguments.draft;
  own.gpu_layers = {};
  own.profile.clear();
  const std::string preface = "for the draft model: ";
  try {
    return load_with_progress(own, log.callback(preface), 0).model;
  } catch (const Error& error) {
    throw std::runtime_error(preface + error.what());
  }
}

}  // namespace surefoot::cli
