#include "models/weights.h"

#include "base/error.h"
#include "base/file.h"

namespace surefoot {
namespace {

std::string spelled(const std::vector<uint64_t>& shape) {
  std::string text;
  for (const uint64_t size : shape) text += formatted("{}{}", text.empty() ? "" : ", ", size);
  return formatted("[{}]", text);
}

}  // namespace

WeightId Weights::matrix(const std::string& name, uint64_t outputs, uint64_t inputs) {
  return add_matrix(take(name, {outputs, inputs}), quantize_);
}

WeightId Weights::token_matrix(const std::string& name, uint64_t tokens, uint64_t width) {
  const Tensor& tensor = take(name, {tokens, width});
  const bool converts = quantize_ || (tensor.prefers_8_bits && !is_chosen_);
  return add_matrix(tensor, converts ? std::optional(Format::kQ8_0) : std::nullopt);
}

WeightId Weights::table(const std::string& name, uint64_t rows, uint64_t width) {
  return add_matrix(take(name, {rows, width}), std::nullopt);
}

WeightId Weights::vector(const std::string& name, uint64_t size) {
  const Tensor& tensor = take(name, {size});
  return graph_.add_weight(tensor, tensor.format);
}

std::vector<float> Weights::read(const std::string& name, uint64_t size) {
  const Tensor& tensor = take(name, {size});
  std::vector<std::byte> stored(info(tensor.format).bytes_for(size));
  File(tensor.file).read(tensor.offset, stored);
  std::vector<float> values(size);
  decode(tensor.format, stored.data(), values);
  return values;
}

void Weights::require_all_taken() const {
  for (const auto& [name, tensor] : checkpoint_.tensors) {
    if (!taken_.contains(name)) {
      const std::string encoding = checkpoint_.speech ? formatted("{} encoder and ", checkpoint_.speech->layers) : "";
      fail(SF_ERROR_UNSUPPORTED, "tensor {} has no place in a {} model of {}{} layers", tensor.stored_name,
           checkpoint_.family, encoding, checkpoint_.config.layers);
    }
  }
}

const Tensor& Weights::take(const std::string& name, const std::vector<uint64_t>& shape) {
  if (checkpoint_.tensors.empty()) fail(SF_ERROR_CORRUPT, "the model has a vocabulary but no weights");
  const auto found = checkpoint_.tensors.find(name);
  if (found == checkpoint_.tensors.end()) fail(SF_ERROR_CORRUPT, "tensor {} is missing from the model", name);
  const Tensor& tensor = found->second;
  if (tensor.shape != shape) {
    fail(SF_ERROR_CORRUPT, "tensor {} has the shape {}, but the model's configuration needs {}", tensor.stored_name,
         spelled(tensor.shape), spelled(shape));
  }
  taken_.insert(name);
  return tensor;
}

WeightId Weights::add_matrix(const Tensor& tensor, std::optional<Format> quantize) {
  const bool converts =
      quantize && info(tensor.format).is_float() && tensor.shape.back() % info(*quantize).block_weights == 0;
  return graph_.add_weight(tensor, converts ? *quantize : tensor.format);
}

}  // namespace surefoot
