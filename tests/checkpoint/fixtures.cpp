#include "checkpoint/fixtures.h"

#include <gtest/gtest.h>

#include <random>
#include <span>

#include "base/file.h"

namespace surefoot::test {

GgufWriter llama_metadata() {
  GgufWriter writer;
  writer.set("general.architecture", "llama")
      .set("llama.block_count", 2U)
      .set("llama.context_length", 128U)
      .set("llama.embedding_length", 32U)
      .set("llama.feed_forward_length", 96U)
      .set("llama.attention.head_count", 4U)
      .set("llama.attention.layer_norm_rms_epsilon", 1e-5F)
      .set("tokenizer.ggml.model", "llama")
      .set("tokenizer.ggml.tokens", std::vector<std::string>{"<unk>", "<s>", "</s>", "a"})
      .set("tokenizer.ggml.scores", std::vector<float>{0, 0, 0, -1})
      .set("tokenizer.ggml.token_type", std::vector<int32_t>{2, 3, 3, 1})
      .set("tokenizer.ggml.bos_token_id", 1U)
      .set("tokenizer.ggml.eos_token_id", 2U);
  return writer;
}

GgufWriter llama_gguf() {
  return llama_metadata()
      .add_tensor("token_embd.weight", {4, 32}, std::vector<float>(128, 1))
      .add_tensor("output_norm.weight", {32}, std::vector<float>(32, 2));
}

std::string safetensors(std::string_view header, std::string_view data) {
  return bytes_of<uint64_t>(header.size()).append(header).append(data);
}

std::string safetensors_of(const std::vector<std::string>& names, float first_value) {
  std::string header = R"({"__metadata__":{"format":"pt"})";
  std::string data;
  for (const std::string& name : names) {
    header += formatted(R"(,"{}":{{"dtype":"F32","shape":[1],"data_offsets":[{},{}]}})", name, data.size(),
                        data.size() + sizeof(float));
    data += bytes_of(first_value++);
  }
  return safetensors(header + "}  ", data);
}

void write_hf_settings(const ScratchFolder& folder, const std::string& prefix) {
  folder.write(prefix + "config.json", kLlamaConfig);
  folder.write(prefix + "tokenizer.json", R"({"added_tokens": [], "normalizer": null, "post_processor": null,
    "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "use_regex": true},
    "decoder": {"type": "ByteLevel"},
    "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2, "c": 3}, "merges": ["a b"]}})");
}

float first_weight(const Tensor& tensor) {
  float weight = 0;
  File(tensor.file).read(tensor.offset, std::as_writable_bytes(std::span(&weight, 1)));
  return weight;
}

void expect_refusal(sf_status status, const std::vector<std::string>& words, const std::function<void()>& action) {
  SCOPED_TRACE(words.front());
  const std::string message = error_of(status, action);
  for (const std::string& word : words) {
    EXPECT_NE(message.find(word), std::string::npos) << '"' << word << "\" is not in: " << message;
  }
}

void read_mutations(const std::string& original, const std::function<void(const std::string&)>& read, int rounds) {
  constexpr std::string_view kTelling("\0\1\2\x08\x09\x7f\x80\xff-.09e\"[]{},:", 20);
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < rounds; ++round) {
    std::string mutated = original;
    for (auto changes = 1 + (random() % 3); changes > 0; --changes) {
      const size_t at = random() % mutated.size();
      mutated[at] = random() % 2 == 0 ? static_cast<char>(random()) : kTelling[random() % kTelling.size()];
    }
    try {
      read(mutated);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, rounds);
}

}  // namespace surefoot::test
