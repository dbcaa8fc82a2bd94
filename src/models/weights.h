// Hands a checkpoint's tensors to a model's graph, each checked against the shape that the configuration implies.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "checkpoint/checkpoint.h"
#include "graph/graph.h"

namespace surefoot {

class Weights {
 public:
  // Where the user has chosen `quantize`, even as none, no tensor's own preference counts.
  Weights(const Checkpoint& checkpoint, Graph& graph, std::optional<Format> quantize, bool is_chosen)
      : checkpoint_(checkpoint), graph_(graph), quantize_(quantize), is_chosen_(is_chosen) {}

  [[nodiscard]] bool has(const std::string& name) const { return checkpoint_.tensors.contains(name); }

  WeightId matrix(const std::string& name, uint64_t outputs, uint64_t inputs);
  // A matrix with a row for each token. Such a matrix is never converted to fewer than 8 bits, since every error in
  // it lands directly on a logit.
  WeightId token_matrix(const std::string& name, uint64_t tokens, uint64_t width);
  // A matrix whose rows are only looked up, and so gain nothing from a conversion.
  WeightId table(const std::string& name, uint64_t rows, uint64_t width);
  WeightId vector(const std::string& name, uint64_t size);
  WeightId optional_vector(const std::string& name, uint64_t size) {
    return has(name) ? vector(name, size) : WeightId{};
  }

  // A vector that the model's own code needs.
  std::vector<float> read(const std::string& name, uint64_t size);
  // A tensor that the model has no use for, if it is there.
  void ignore(const std::string& name) { taken_.insert(name); }

  // A tensor that is left over belongs to some feature that the model would silently run without.
  void require_all_taken() const;

 private:
  const Tensor& take(const std::string& name, const std::vector<uint64_t>& shape);
  WeightId add_matrix(const Tensor& tensor, std::optional<Format> quantize);

  const Checkpoint& checkpoint_;
  Graph& graph_;
  std::optional<Format> quantize_;
  bool is_chosen_;
  std::set<std::string> taken_;
};

}  // namespace surefoot
