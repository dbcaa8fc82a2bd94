#include "checkpoint/stored_tensor.h"

#include <algorithm>
#include <utility>

#include "checkpoint/bad_file.h"

namespace surefoot {

uint64_t count_weights(std::span<const uint64_t> shape, std::string_view name, const std::filesystem::path& file) {
  // An empty dimension is passed over, so that it cannot hide absurd ones beside it.
  uint64_t weights = 1;
  for (const uint64_t length : shape) {
    if (length > kMaxTensorWeights / weights) {
      refuse(SF_ERROR_LIMIT, file, "tensor {} has more than the limit of {} weights", in_quotes(name),
             kMaxTensorWeights);
    }
    weights *= std::max<uint64_t>(length, 1);
  }
  return std::ranges::count(shape, uint64_t{0}) > 0 ? 0 : weights;
}

void check_disjoint(std::span<const StoredTensor> tensors, const std::filesystem::path& file) {
  std::vector<const StoredTensor*> ordered;
  for (const StoredTensor& tensor : tensors) {
    if (tensor.bytes > 0) ordered.push_back(&tensor);
  }
  std::ranges::sort(ordered, {}, &StoredTensor::offset);
  for (size_t i = 1; i < ordered.size(); ++i) {
    if (ordered[i]->offset - ordered[i - 1]->offset < ordered[i - 1]->bytes) {
      refuse(SF_ERROR_CORRUPT, file, "tensors {} and {} overlap", in_quotes(ordered[i - 1]->name),
             in_quotes(ordered[i]->name));
    }
  }
}

void StoredFiles::add(StoredFile file) {
  if (homes_.size() + file.tensors.size() > kMaxTensors) {
    refuse(SF_ERROR_LIMIT, file.path, "the model has more than the limit of {} tensors", kMaxTensors);
  }
  const StoredFile& added = files_.emplace_back(std::move(file));
  for (const StoredTensor& tensor : added.tensors) {
    if (const auto [home, fresh] = homes_.emplace(tensor.name, files_.size() - 1); !fresh) {
      refuse(SF_ERROR_CORRUPT, added.path, "tensor {} is in {} too", in_quotes(tensor.name),
             to_utf8(files_[home->second].path.filename()));
    }
  }
}

const StoredFile* StoredFiles::home_of(std::string_view tensor) const {
  const auto home = homes_.find(tensor);
  return home == homes_.end() ? nullptr : &files_[home->second];
}

}  // namespace surefoot
