// Small model files for the readers' tests. Their tensors are a sample, and not enough to run.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/checkpoint.h"
#include "support/gguf_writer.h"
#include "support/support.h"

namespace surefoot::test {

// The metadata that a Llama model cannot do without, and four tokens.
GgufWriter llama_metadata();
// The same, with "token_embd.weight" full of 1s and "output_norm.weight" full of 2s.
GgufWriter llama_gguf();

// A safetensors file from its JSON header and its data.
std::string safetensors(std::string_view header, std::string_view data);
// One whose tensors are F32 and of shape {1}. The first holds `first_value`, and each next one holds one more.
std::string safetensors_of(const std::vector<std::string>& names, float first_value = 1);

// The least that a Llama config.json holds.
inline constexpr std::string_view kLlamaConfig = R"({"model_type": "llama", "hidden_size": 64, "vocab_size": 4,
  "intermediate_size": 96, "num_attention_heads": 16, "num_hidden_layers": 2})";

// Writes config.json and tokenizer.json into `prefix`, which is empty or ends with a slash.
void write_hf_settings(const ScratchFolder& folder, const std::string& prefix = "");

float first_weight(const Tensor& tensor);

// Expects an Error with `status`, whose message holds each of `words`.
void expect_refusal(sf_status status, const std::vector<std::string>& words, const std::function<void()>& action);

// Calls `read` on many seeded corruptions of `original`. Any outcome but a return or an Error fails the test, and so
// does never seeing one of the two.
void read_mutations(const std::string& original, const std::function<void(const std::string&)>& read,
                    int rounds = 4000);

}  // namespace surefoot::test
