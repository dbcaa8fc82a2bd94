// The parts that a language model's forward pass is written in. They see to all that the configuration says, such as
// windows, ropes, scales and caps, and take a bias or AWQ's gains wherever the files have them. So a family only gives
// their order.
//
// Ops are named for their weights, as GGUF names those. Within a layer, names get its prefix.
#pragma once

#include <string>

#include "models/network.h"
#include "models/weights.h"

namespace surefoot {

class Decoder {
 public:
  struct Heads {
    ValueId queries;
    ValueId keys;
    ValueId values;
  };

  Decoder(const DecoderConfig& config, Weights& weights, Network& network);

  ValueId embed();
  // Begins a layer, or says that there are no more.
  bool next_layer();

  // Each adds the residual to its result.
  ValueId norm(const std::string& name, ValueId x, ValueId residual = {});
  ValueId project(const std::string& name, ValueId x, ValueId residual = {});  // To the model's width.

  Heads heads(ValueId x);
  // Each head of the queries and of the keys by itself.
  Heads normed(const Heads& heads);
  // Rope, the KV write and attention. In the last layer, it gives only the rows whose logits are wanted.
  ValueId attend(const Heads& heads);
  // The rows of the residual that go with those.
  ValueId wanted_rows(ValueId x);

  // The gated half of the feed-forward part.
  ValueId expand(ValueId x, sfp_gating gating);
  // Ends the network with its logits.
  void output(ValueId x);

 private:
  ValueId linear(const std::string& name, ValueId x, uint64_t outputs, ValueId residual = {});
  // x, times any gains that the files have for after that norm or before that projection.
  ValueId gained(const std::string& name, ValueId x);
  ValueId head_norm(const std::string& name, ValueId x);
  [[nodiscard]] bool is_last_layer() const { return layers_begun_ == config_.layers; }

  const DecoderConfig& config_;
  Weights& weights_;
  Network& network_;
  Graph& graph_;
  Rotation rotation_;
  Rotation local_rotation_;
  WeightId embedding_;
  uint32_t layers_begun_ = 0;
  std::string prefix_;
};

}  // namespace surefoot
