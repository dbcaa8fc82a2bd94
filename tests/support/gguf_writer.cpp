#include "support/gguf_writer.h"

namespace surefoot::test {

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
  tensors_.push_back({std::string(name), std::move(shape), type, std::string(first, first + data.size())});
  return *this;
}

GgufWriter& GgufWriter::add_tensor(std::string_view name, std::vector<uint64_t> shape, std::span<const float> weights) {
  return add_tensor(name, std::move(shape), 0, std::as_bytes(weights));
}

std::string GgufWriter::bytes(uint32_t version, size_t alignment) const {
  const auto pad = [&](std::string& part) { part.resize((part.size() + alignment - 1) / alignment * alignment); };
  std::string header =
      "GGUF" + bytes_of(version) + bytes_of<uint64_t>(tensors_.size()) + bytes_of<uint64_t>(metadata_.size());
  for (const auto& [key, encoded] : metadata_) header += encode(key) + encoded;

  std::string data;
  for (const Entry& tensor : tensors_) {
    pad(data);
    header += encode(tensor.name) + bytes_of(static_cast<uint32_t>(tensor.shape.size()));
    for (size_t i = tensor.shape.size(); i > 0; --i) header += bytes_of(tensor.shape[i - 1]);
    header += bytes_of(tensor.type) + bytes_of<uint64_t>(data.size());
    data += tensor.data;
  }
  if (!tensors_.empty()) pad(header);
  return header + data;
}

}  // namespace surefoot::test
