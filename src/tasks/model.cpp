#include "tasks/model.h"

#include <algorithm>

#include "models/network.h"

namespace surefoot {
namespace {

// Some models list a padding token that has no embedding. Ordinary tokens without one mean the wrong tokenizer.
void require_embeddings(const Tokenizer& tokenizer, uint32_t rows) {
  for (size_t token = rows; token < tokenizer.size(); ++token) {
    if (!tokenizer.is_special(static_cast<Token>(token))) {
      fail(SF_ERROR_CORRUPT, "the tokenizer has {} tokens, but the model has embeddings for only {}", tokenizer.size(),
           rows);
    }
  }
}

void note_unconverted(const Graph& graph, Format wanted, const Events& events) {
  auto count = std::ranges::count_if(graph.weights(), [](const sfp_weight& weight) {
    return weight.is_vector == 0 && weight.format == weight.stored_format;
  });
  // An encoder's first convolution and the tables of positions are never meant to be.
  if (std::ranges::count(graph.ops(), SFP_OP_TAPS, &sfp_op::kind) > 0) {
    count = std::ranges::count_if(
        graph.weights(), [](const sfp_weight& weight) { return !info(Format{weight.stored_format}).is_float(); });
  }
  if (count == 0) return;
  events.emit(
      {EventKind::kNote, "not_quantized",
       formatted("{} matrices were not converted to {}: they are quantised already, or their rows do not divide "
                 "into blocks of {}",
                 count, info(wanted).name, info(wanted).block_weights)});
}

}  // namespace

Model load_model(const std::filesystem::path& path, const ModelOptions& options) {
  Checkpoint checkpoint = open_checkpoint(path);
  const Conversion& conversion = options.conversion;
  const auto network = std::make_shared<const Network>(build_network(checkpoint, conversion, options.kv_cache));
  if (conversion.format) note_unconverted(network->graph, *conversion.format, options.control.events);

  Model model{.name = checkpoint.name,
              .config = checkpoint.config,
              .sampling = checkpoint.sampling,
              .hears = checkpoint.speech.has_value(),
              .speech = checkpoint.speech.value_or(SpeechConfig()),
              .encoder = network->encoder.value_or(Encoder()),
              .weight_bytes = network->graph.weight_bytes(),
              .context = options.context > 0 ? options.context
                                             : checkpoint.default_context.value_or(checkpoint.config.context)};
  model.tokenizer = std::make_shared<const Tokenizer>(std::move(checkpoint.vocabulary));
  require_embeddings(*model.tokenizer, model.config.vocabulary);
  model.executor = std::make_shared<Executor>(place(network, options.placement(), options.control), options.profile);
  return model;
}

}  // namespace surefoot
