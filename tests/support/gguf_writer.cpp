#include "support/gguf_writer.h"

namespace surefoot::test {
namespace {

uint64_t padded_size(uint64_t size, size_t alignment) { return (size + alignment - 1) / alignment * alignment; }

}  // namespace

GgufWriter& GgufWriter::set_encoded(std::string_view key, std::string encoded) {
  erase(key);
  metadata_.emplace_back(key, std::move(encoded));
  return *this;
}

GgufWriter& GgufWriter::erase(std::string_view key) {
  std::erase_if(metadata_, [&](const auto& entry) { return entry.first == key; });
  return *this;
}

GgufWriter& GgufWriter::add_tensor(std::string_view name, std::vector<uint64_t> shape, uint32_t type,
                                   std::span<const std::byte> data) {
  const auto* first = reinterpret_cast<const char*>(data.data());
  tensors_.push_back({std::string(name), std::move(shape), type, data.size(), std::string(first, first + data.size())});
  return *this;
}

GgufWriter& GgufWriter::add_tensor(std::string_view name, std::vector<uint64_t> shape, std::span<const float> weights) {
  return add_tensor(name, std::move(shape), 0, std::as_bytes(weights));
}

GgufWriter& GgufWriter::declare_tensor(std::string_view name, std::vector<uint64_t> shape, uint32_t type,
                                       uint64_t size) {
  tensors_.push_back({std::string(name), std::move(shape), type, size, {}});
  return *this;
}

std::string GgufWriter::header(uint32_t version, size_t alignment) const {
  std::string text =
      "GGUF" + bytes_of(version) + bytes_of<uint64_t>(tensors_.size()) + bytes_of<uint64_t>(metadata_.size());
  for (const auto& [key, encoded] : metadata_) text += encode(key) + encoded;

  uint64_t offset = 0;
  for (const Entry& tensor : tensors_) {
    text += encode(tensor.name) + bytes_of(static_cast<uint32_t>(tensor.shape.size()));
    for (size_t i = tensor.shape.size(); i > 0; --i) text += bytes_of(tensor.shape[i - 1]);
    text += bytes_of(tensor.type) + bytes_of(offset);
    offset += padded_size(tensor.size, alignment);
  }
  if (!tensors_.empty()) text.resize(padded_size(text.size(), alignment));
  return text;
}

std::string GgufWriter::bytes(uint32_t version, size_t alignment) const {
  std::string file = header(version, alignment);
  for (const Entry& tensor : tensors_) {
    file.resize(padded_size(file.size(), alignment));
    file += tensor.data;
  }
  return file;
}

}  // namespace surefoot::test
