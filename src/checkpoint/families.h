// The families of language models, and what each leaves unsaid in its files. src/models has their forward passes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

namespace surefoot {

// Which layers see only a sliding window, where config.json does not list them.
enum class Windows {
  kNone,       // Whatever it says. A GGUF file that states a window has it in all.
  kAll,        // If it states one.
  kOnRequest,  // With "use_sliding_window", those from "max_window_layers" on. A GGUF file has none.
  kPeriodic,   // All but the last of every few.
};

struct Family {
  std::string_view name;        // GGUF's architecture, and Checkpoint::family.
  std::string_view model_type;  // In config.json.
  std::string_view defaults;    // What transformers takes for keys that config.json lacks, as JSON.
  Windows windows = Windows::kNone;
  uint32_t window_period = 0;
  bool has_local_rope = false;  // Layers with a window have a rope of their own.
  bool has_partial_rope = false;
  bool gguf_interleaves = false;  // The converter reorders the rows of queries and keys, to pair neighbours.
  bool is_gemma = false;          // It scales its embedding, gates by GELU, may have caps, and norms twice as often.
  bool caps_attention = false;
  // GGUF does not state attention's scale. Gemma's largest model, known by its layers, scales by width / heads.
  uint32_t layers_scaled_by_width = 0;
};

// Each refuses one that is not known, and lists those that are.
const Family& family_named(std::string_view architecture, const std::filesystem::path& file);
const Family& family_of_type(std::string_view model_type, const std::filesystem::path& file);

// As DecoderConfig::global_layers, for Windows::kPeriodic.
std::vector<bool> last_of_every(uint32_t period, uint32_t layers);

}  // namespace surefoot
