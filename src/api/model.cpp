// Loading and describing models.

#include <limits>

#include "api/boundary.h"
#include "base/path.h"

namespace surefoot::api {
namespace {

Conversion conversion_named(const char* name) {
  const std::string_view given = name != nullptr ? name : "";
  if (given.empty()) return {};
  if (given == "none") return {true};
  if (given == "q8_0" || given == "Q8_0") return {true, Format::kQ8_0};
  if (given == "q4_0" || given == "Q4_0") return {true, Format::kQ4_0};
  fail(SF_ERROR_ARGUMENT, "weights can be quantised to q8_0 or q4_0, but not to \"{}\"", given);
}

Format cache_format_named(const char* name) {
  const std::string_view given = name != nullptr ? name : "";
  if (given.empty() || given == "f16" || given == "F16") return Format::kF16;
  if (given == "q8_0" || given == "Q8_0") return Format::kQ8_0;
  fail(SF_ERROR_ARGUMENT, "the KV cache can be in f16 or q8_0, but not in \"{}\"", given);
}

}  // namespace

ModelOptions model_options(const sf_model_options* given) {
  const sf_model_options options = read_options(given, sf_model_options SF_MODEL_OPTIONS_INIT);
  if (options.gpu_layers < SF_DEFAULT) {
    fail(SF_ERROR_ARGUMENT, "gpu_layers must be SF_DEFAULT or at least 0, not {}", options.gpu_layers);
  }
  if (options.context_length > std::numeric_limits<int32_t>::max()) {
    fail(SF_ERROR_ARGUMENT, "context_length must be at most {}, not {}", std::numeric_limits<int32_t>::max(),
         options.context_length);
  }
  ModelOptions own;
  own.control = control_of(options);
  own.control.events = {options.on_event, options.user_data};
  own.device = with_environment({.order = options.device != nullptr ? options.device : "",
                                 .strict = options.strict != 0,
                                 .threads = options.threads,
                                 .gpu_memory = options.gpu_memory,
                                 .memory = options.memory,
                                 .numa = numa_policy_named(options.numa != nullptr ? options.numa : ""),
                                 .in_process = flag_or_default(options.in_process),
                                 .cache = cache_folder(options.cache_dir != nullptr ? options.cache_dir : ""),
                                 .cancel = own.control.cancel});
  validate(own.device);
  own.conversion = conversion_named(options.quantize);
  own.gpu_layers = options.gpu_layers >= 0 ? options.gpu_layers : count_setting("SUREFOOT_GPU_LAYERS");
  own.context = options.context_length;
  own.profile = options.profile != 0;
  own.kv_cache = cache_format_named(options.kv_cache);
  return own;
}

}  // namespace surefoot::api

using namespace surefoot;
using namespace surefoot::api;

sf_status sf_model_load(const char* path, const sf_model_options* options, sf_model** model) {
  return attempt([&] {
    sf_model*& result = output(model, "model");
    result = handle_to(new sf_model{
        std::make_shared<const Model>(load_model(to_path(required(path, "path")), model_options(options)))});
  });
}

sf_status sf_model_get_info(const sf_model* model, const sf_model_info** info) {
  return attempt([&] {
    const sf_model_info*& result = output(info, "info");
    const Held self(model, "model");
    const Model& loaded = *self->model;
    const Executor::Whereabouts where = loaded.executor->whereabouts();
    const std::scoped_lock lock(self->mutex);
    auto& infos = self->infos;
    if (infos.empty() || infos.back().first != where) {
      auto& [kept, added] = infos.emplace_back(where, sf_model_info{});
      added = {.size = sizeof added,
               .name = loaded.name.c_str(),
               .device = kept.device_id.c_str(),
               .reason = kept.reason.c_str(),
               .weight_bytes = loaded.weight_bytes,
               .context_length = loaded.config.context,
               .logit_count = loaded.config.vocabulary,
               .threads = static_cast<uint32_t>(where.threads),
               .layers = loaded.config.layers + loaded.encoder.layers,
               .gpu_layers = where.gpu_layers,
               .transcribes = loaded.hears ? 1 : 0};
    }
    result = &infos.back().second;
  });
}

void sf_model_free(sf_model* model) { free_handle(model); }

sf_status sf_inspect(const char* path, char** json) {
  return attempt([&] {
    char*& result = output(json, "json");
    result = hand_over(describe_checkpoint(to_path(required(path, "path"))));
  });
}
