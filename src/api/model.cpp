// Loading and describing models.

#include <cstddef>
#include <limits>

#include "api/boundary.h"
#include "base/path.h"

namespace surefoot::api {
namespace {

std::optional<Format> conversion_named(const char* name) {
  const std::string_view given = name != nullptr ? name : "";
  if (given.empty()) return std::nullopt;
  if (given == "q8_0" || given == "Q8_0") return Format::kQ8_0;
  if (given == "q4_0" || given == "Q4_0") return Format::kQ4_0;
  fail(SF_ERROR_ARGUMENT, "weights can be quantised to q8_0 or q4_0, but not to \"{}\"", given);
}

}  // namespace

ModelOptions model_options(const sf_model_options* given) {
  const sf_model_options options =
      read_options(given, sf_model_options SF_MODEL_OPTIONS_INIT, offsetof(sf_model_options, gpu_layers));
  if (options.gpu_layers < SF_DEFAULT) {
    fail(SF_ERROR_ARGUMENT, "gpu_layers must be SF_DEFAULT or at least 0, not {}", options.gpu_layers);
  }
  if (options.context_length > std::numeric_limits<int32_t>::max()) {
    fail(SF_ERROR_ARGUMENT, "context_length must be at most {}, not {}", std::numeric_limits<int32_t>::max(),
         options.context_length);
  }
  return {.device = DeviceRequest{.order = options.device != nullptr ? options.device : "",
                                  .strict = options.strict != 0,
                                  .threads = options.threads,
                                  .gpu_memory = options.gpu_memory},
          .quantize = conversion_named(options.quantize),
          .control = control_of(options),
          .events = {options.on_event, options.user_data},
          .gpu_layers = options.gpu_layers >= 0 ? std::optional<uint32_t>(options.gpu_layers) : std::nullopt,
          .context = options.context_length,
          .profile = options.profile != 0};
}

}  // namespace surefoot::api

using namespace surefoot;
using namespace surefoot::api;

sf_status sf_model_load(const char* path, const sf_model_options* options, sf_model** model) {
  return attempt([&] {
    sf_model*& result = output(model, "model");
    auto loaded = std::make_shared<const Model>(load_model(to_path(required(path, "path")), model_options(options)));
    const sf_model_info info{.size = sizeof info,
                             .name = loaded->name.c_str(),
                             .device = loaded->executor->device_id().c_str(),
                             .weight_bytes = loaded->weight_bytes,
                             .context_length = loaded->config.context,
                             .logit_count = loaded->config.vocabulary,
                             .threads = static_cast<uint32_t>(loaded->executor->threads()),
                             .layers = loaded->config.layers,
                             .gpu_layers = loaded->executor->gpu_layers()};
    result = new sf_model{std::move(loaded), info};
  });
}

sf_status sf_model_get_info(const sf_model* model, const sf_model_info** info) {
  return attempt([&] {
    const sf_model_info*& result = output(info, "info");
    result = &required(model, "model")->info;
  });
}

void sf_model_free(sf_model* model) { delete model; }

sf_status sf_inspect(const char* path, char** json) {
  return attempt([&] {
    char*& result = output(json, "json");
    result = hand_over(describe_checkpoint(to_path(required(path, "path"))));
  });
}
