// The command line, parsed. docs/cli.md describes it.
#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <surefoot/speech.hpp>
#include <vector>

#include "server/settings.h"

namespace surefoot::cli {

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Arguments {
  int (*command)(const Arguments&) = nullptr;
  std::string model;  // Empty only for `devices`, `doctor`, `serve` and `verify --trace`.
  bool json = false;
  bool verbose = false;

  // Running a model.
  std::optional<std::string> device;
  std::optional<std::string> quantize;
  std::optional<std::string> kv_cache;
  bool strict = false;
  int threads = 0;
  std::optional<size_t> context;
  std::optional<int32_t> gpu_layers;
  uint64_t gpu_memory = 0;
  uint64_t memory = 0;
  std::optional<std::string> numa;
  std::optional<bool> in_process;
  std::string profile;  // The file for the trace. Empty is no profile.

  // Text.
  std::optional<std::string> prompt;
  std::string file = "-";  // "-" is standard input.
  std::optional<std::string> system_prompt;
  std::optional<std::string> chat_template;  // A file's name, or the template itself.
  std::optional<std::string> draft;          // A model.
  bool no_draft = false;
  bool always_draft = false;
  bool hide_thinking = false;
  bool raw = false;
  bool no_history = false;
  bool keep_all_turns = false;
  // These two are a file's name, or the JSON itself.
  std::optional<std::string> json_schema;
  std::optional<std::string> tools;
  std::optional<std::string> tool_choice;
  ReplyOptions reply;
  TokenizeOptions tokenize;
  std::optional<size_t> token_limit;

  std::string shell;
  bool list_tensors = false;
  bool reset = false;
  bool quick = false;
  bool runnable = false;
  bool progress_lines = false;

  struct Bench {
    std::optional<size_t> prefill;
    std::optional<size_t> decode;
    size_t depth = 0;
    size_t repetitions = 5;
    size_t conversations = 1;
  } bench;

  struct Generate {
    std::vector<std::string> prompts;
    std::vector<std::string> files;       // "-" is standard input.
    std::optional<std::string> messages;  // A file's name, or the JSON itself.
    bool each_line = false;
    size_t replies = 1;  // To each prompt.
    size_t parallel = 8;
    bool isolated = false;
  } generate;

  struct Serve {
    std::vector<std::string> models;  // Each may start with "NAME=".
    std::optional<std::string> api_key_file;
    server::Settings settings;
  } serve;

  struct Transcribe {
    std::vector<std::string> files;  // "-" is standard input.
    std::optional<std::string> format;
    std::optional<std::string> output_folder;
    TranscriberOptions options;
  } transcribe;

  struct Verify {
    std::optional<std::string> against;
    std::optional<std::string> trace;
    std::optional<std::string> save;
    std::optional<std::string> html;
  } verify;
};

// Nothing, if the arguments asked for help or the version, which is then printed. Throws UsageError.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace surefoot::cli
