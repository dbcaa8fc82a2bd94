#include "cli/arguments.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>
#include <cmath>
#include <limits>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/usage.h"

namespace surefoot::cli {
namespace {

constexpr size_t kMaxCount = std::numeric_limits<int32_t>::max();
constexpr size_t kMaxBenchTokens = size_t{1} << 24;
constexpr const char* kModelHelp =
    "A GGUF or ggml file, a Hugging Face or ONNX folder, or a name: OWNER/REPO, OWNER/REPO:Q4_K_M or OWNER/REPO/FOLDER";

// Shows an option's placeholder, and none of the rules that its description gives in words.
struct HelpFormatter : CLI::Formatter {
  HelpFormatter() {
    label("SUBCOMMAND", "COMMAND");
    column_width(28);
  }

  // CLI11 would show a flag's default value in braces.
  std::string make_option_name(const CLI::Option* option, bool is_positional) const override {
    return option->check_lname("profile") ? "--profile[=FILE]"
                                          : CLI::Formatter::make_option_name(option, is_positional);
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_items_expected_max() == 0 || option->get_positional() ? "" : " " + option->get_type_name();
  }
};

// CLI11's own conversions read "010" as 8, let NaN through a range and take "" for an absent option.
template <class Number, class Target>
CLI::Option* add_number(CLI::App& app, const std::string& names, Target& target, Number least, Number most,
                        const std::string& help) {
  const auto convert = [&target, name = names.substr(0, names.find(',')), least, most](const std::string& text) {
    Number value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() || !(value >= least && value <= most)) {
      throw UsageError(fmt::format("{} takes a {} from {} to {}, not '{}'", name,
                                   std::is_integral_v<Number> ? "whole number" : "number", least, most, text));
    }
    target = value;
  };
  return app.add_option_function<std::string>(names, convert, help)->type_name(std::is_integral_v<Number> ? "N" : "X");
}

CLI::Option* add_text(CLI::App& app, const std::string& names, std::optional<std::string>& target,
                      const std::string& help) {
  return app.add_option_function<std::string>(names, [&target](const std::string& text) { target = text; }, help);
}

// CLI11's own lists read "[a, b]" as two items, and "{}" as none.
template <class Take>
CLI::Option* add_repeated(CLI::App& app, const std::string& names, const Take& take, const std::string& help) {
  return app.add_option_function<std::string>(names, take, help)->take_all()->trigger_on_parse();
}

// What a shell offers for an option's value. It travels as the name of a validator, which help does not show.
CLI::Validator suggesting(const std::string& words) { return CLI::Validator().name(words); }

CLI::Validator one_of(const std::string& words) {
  return CLI::IsMember(CLI::detail::split(words, ' '), CLI::ignore_case).description("").name(words);
}

// As in GNU's tools, G and GiB are powers of 1,024, and GB is a power of 1,000.
uint64_t parse_size(const std::string& name, const std::string& text) {
  double number = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed).ptr;
  std::string unit = CLI::detail::to_lower(end + (*end == ' ' ? 1 : 0));
  const size_t prefix = unit.empty() ? std::string::npos : std::string_view("kmgt").find(unit.front());
  double bytes = unit == "b" ? number : 0;
  if (prefix != std::string::npos) {
    unit.erase(0, 1);
    if (unit.empty() || unit == "i" || unit == "ib") bytes = number * std::pow(1024, prefix + 1);
    if (unit == "b") bytes = number * std::pow(1000, prefix + 1);
  }
  if (!(bytes >= 1 && bytes <= 0x1p60)) {
    throw UsageError(fmt::format("{} takes a size with its unit, such as 6G, 1.5GB or 512MiB, not '{}'", name, text));
  }
  return static_cast<uint64_t>(bytes);
}

CLI::Option* add_size(CLI::App& app, const std::string& name, uint64_t& target, const std::string& help) {
  const auto convert = [&target, name](const std::string& text) { target = parse_size(name, text); };
  return app.add_option_function<std::string>(name, convert, help)->type_name("SIZE");
}

LogitBias parse_bias(const std::string& text) {
  const char* const end = text.data() + text.size();
  LogitBias bias{};
  const auto [equals, token_error] = std::from_chars(text.data(), end, bias.token);
  if (token_error == std::errc() && *equals == '=') {
    const auto [last, error] = std::from_chars(equals + (equals[1] == '+' ? 2 : 1), end, bias.bias);
    if (error == std::errc() && last == end) return bias;
  }
  throw UsageError(
      fmt::format("--logit-bias takes a token's id and a number, as 15043=2.5 or 15043=-inf, not '{}'", text));
}

CLI::App& add_command(CLI::App& app, Arguments& arguments, const std::string& name, int (*run)(const Arguments&),
                      const std::string& help) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.callback([&arguments, run] { arguments.command = run; });
  command.add_option("MODEL", arguments.model, kModelHelp)->required(run != run_devices && run != run_doctor);
  if (run != run_chat) command.add_flag("--json", arguments.json, "Print one JSON object");
  command.add_flag("-v,--verbose", arguments.verbose, "Explain decisions and timings on standard error");
  return command;
}

void add_running_options(CLI::App& command, Arguments& arguments,
                         const std::string& context_help = "The most tokens to hold [the model's own length]") {
  const std::string group = "Running the model";
  add_text(command, "--device", arguments.device, "auto, or an order of preference such as vulkan,cpu:avx2 [auto]")
      ->type_name("LIST")
      ->check(suggesting("auto cpu cuda d3d12 reference vulkan"))
      ->group(group);
  command.add_flag("--strict", arguments.strict, "Fail rather than fall back to another device")->group(group);
  add_number(command, "-t,--threads", arguments.threads, 0, 1024, "CPU threads [0: one for each physical core]")
      ->group(group);
  add_number(command, "-c,--context", arguments.context, size_t{1}, kMaxCount, context_help)->group(group);
  add_number(command, "--gpu-layers", arguments.gpu_layers, -1, int32_t{kMaxCount},
             "Layers to run on the GPU, with the rest on the CPU [-1: as many as fit]")
      ->group(group);
  add_size(command, "--gpu-memory", arguments.gpu_memory,
           "The most GPU memory to take, such as 6G or 512MiB [what is free]")
      ->group(group);
  add_size(command, "--memory", arguments.memory, "The most of the host's memory to take [what is available]")
      ->group(group);
  add_text(command, "--numa", arguments.numa, "auto, system, interleave or node:N [auto]")
      ->type_name("POLICY")
      ->check(suggesting("auto system interleave"))
      ->group(group);
  command
      .add_flag_function(
          "--in-process,!--no-in-process", [&](int64_t count) { arguments.in_process = count > 0; },
          "Run GPU drivers in this process, or only ever in a worker")
      ->group(group);
  if (command.get_name() != "devices" && command.get_name() != "doctor" && command.get_name() != "verify" &&
      command.get_name() != "serve") {
    // The name comes only after "=", so that MODEL is never taken for it and overwritten.
    command
        .add_flag("--profile{surefoot-profile.json}", arguments.profile,
                  "Print the time of each op, and write a Chrome trace [surefoot-profile.json]")
        ->group(group);
  }
  add_text(command, "--quantize", arguments.quantize,
           "Convert float weights as they load: q8_0, q4_0 or none [q8_0 for Whisper, else none]")
      ->type_name("FORMAT")
      ->transform(one_of("q8_0 q4_0 none"))
      ->group(group);
  if (command.get_name() == "transcribe") return;
  add_text(command, "--kv-cache", arguments.kv_cache, "f16, or q8_0 for about half the memory, on the CPU [f16]")
      ->type_name("FORMAT")
      ->transform(one_of("f16 q8_0"))
      ->group(group);
}

void add_structure_options(CLI::App& command, Arguments& arguments) {
  const std::string group = "Structured output and tools";
  add_text(command, "--json-schema", arguments.json_schema,
           "A JSON schema that the answer fits: a file, or the JSON itself")
      ->type_name("FILE")
      ->group(group);
  CLI::Option* tools = add_text(command, "--tools", arguments.tools,
                                "Functions that the model may call, as a JSON array in OpenAI's shape")
                           ->type_name("FILE")
                           ->group(group);
  for (CLI::Option* option : {
           add_text(command, "--tool-choice", arguments.tool_choice,
                    "auto, none, or required to make it call one [auto]")
               ->type_name("CHOICE")
               ->transform(one_of("auto none required")),
           add_text(command, "--required-tool", arguments.reply.required_tool, "The one tool that it must call")
               ->type_name("NAME"),
           add_number(command, "--max-tool-calls", arguments.reply.max_tool_calls, 0, int32_t{kMaxCount},
                      "In one reply [0: what the template can show, or 1 of a required tool]"),
       }) {
    option->needs(tools)->group(group);
  }
}

void add_template_options(CLI::App& command, Arguments& arguments) {
  add_text(command, "--chat-template", arguments.chat_template,
           "In place of the model's own: a Jinja file, Jinja itself, or a name such as chatml or llama2")
      ->type_name("FILE");
  command.add_flag_function(
      "--think,!--no-think", [&](int64_t count) { arguments.reply.think = count > 0; },
      "Ask a model such as Qwen3 to think before it answers, or not to");
}

void add_draft_options(CLI::App& command, Arguments& arguments) {
  CLI::Option* draft =
      add_text(command, "--draft", arguments.draft, "A much smaller model of the same family, to guess tokens ahead")
          ->type_name("MODEL");
  CLI::Option* always =
      command.add_flag("--always-draft", arguments.always_draft, "Guess from the text so far on a GPU too");
  command.add_flag("--no-draft", arguments.no_draft, "Guess nothing ahead, not even from the text so far")
      ->excludes(draft, always);
}

void add_reply_options(CLI::App& command, Arguments& arguments) {
  add_text(command, "--system", arguments.system_prompt, "The system prompt");
  add_template_options(command, arguments);
  command.add_flag("--hide-thinking", arguments.hide_thinking, "Do not show its thinking on standard error");
  add_draft_options(command, arguments);
  command.add_flag("--keep-all-turns", arguments.keep_all_turns, "Fail rather than drop old turns from a full context");
  add_structure_options(command, arguments);
  add_running_options(command, arguments);

  const int32_t most = kMaxCount;
  ReplyOptions& reply = arguments.reply;
  for (CLI::Option* option : {
           add_number(command, "-n,--max-tokens", reply.max_tokens, -1, most, "The longest reply [-1: no limit]"),
           add_number(command, "--temperature,--temp", reply.temperature, 0.0F, 100.0F,
                      "0 always takes the likeliest token [0.7]"),
           add_number(command, "--top-k", reply.top_k, 0, most, "Keep the N likeliest tokens; 0 is off [40]"),
           add_number(command, "--top-p", reply.top_p, 0.0F, 1.0F,
                      "Keep the likeliest tokens that add up to X; 1 is off [0.95]"),
           add_number(command, "--min-p", reply.min_p, 0.0F, 1.0F,
                      "Drop tokens under X times the likeliest; 0 is off [0.05]"),
           add_number(command, "--repetition-penalty,--repeat-penalty", reply.repetition_penalty, 0.01F, 100.0F,
                      "Above 1, makes recent tokens less likely [1]"),
           add_number(command, "--repetition-window", reply.repetition_window, 0, most,
                      "The latest tokens that the penalty counts; 0 is all [64]"),
           add_number(command, "--presence-penalty", reply.presence_penalty, -100.0F, 100.0F,
                      "Taken from the logit of each token that the reply holds [0]"),
           add_number(command, "--frequency-penalty", reply.frequency_penalty, -100.0F, 100.0F,
                      "The same, for each time that it holds it [0]"),
           add_repeated(
               command, "--logit-bias",
               [&reply](const std::string& text) { reply.logit_biases.push_back(parse_bias(text)); },
               "Add X to a token's logit, or ban it with -inf; may be repeated")
               ->type_name("ID=X"),
           add_number(command, "--seed", reply.seed, int64_t{-1}, std::numeric_limits<int64_t>::max(),
                      "Makes replies repeatable [-1: a new one for each reply]"),
           // With extra arguments allowed, CLI11 would read "[INST]" as a list.
           command.add_option("--stop", reply.stop, "End the reply before this text; may be repeated")
               ->allow_extra_args(false)
               ->expected(1)
               ->take_all(),
           command.add_flag("--ignore-stop-tokens", reply.ignore_stop_tokens, "Go on past the model's stop tokens"),
       }) {
    option->group("Sampling (a model's own recommendations replace the defaults)");
  }
}

void add_generate_command(CLI::App& app, Arguments& arguments) {
  CLI::App& command = add_command(app, arguments, "generate", run_generate, "Print a reply, or several at once");
  Arguments::Generate& given = arguments.generate;
  CLI::Option* prompt = add_repeated(
      command, "-p,--prompt", [&given](const std::string& text) { given.prompts.push_back(text); },
      "The prompt; may be repeated");
  add_repeated(
      command, "-f,--file", [&given](const std::string& path) { given.files.push_back(path); },
      "Read a prompt from a file; may be repeated [-: standard input]")
      ->type_name("FILE")
      ->excludes(prompt);
  add_text(command, "--messages", given.messages, "The conversation so far, as a JSON array in OpenAI's shape")
      ->type_name("FILE");
  CLI::Option* raw = command.add_flag("--raw", arguments.raw, "Continue the prompt itself, with no chat template");
  command.add_flag("--logprobs", arguments.reply.log_probabilities, "Give each token's log-probability in the JSON")
      ->needs("--json");
  add_number(command, "--alternatives,--top-logprobs", arguments.reply.alternatives, 0, 20,
             "The same, with the N likeliest tokens in its place")
      ->needs("--json");
  for (CLI::Option* option : {
           command.add_flag("--each-line", given.each_line, "Take each line of the input as a prompt")
               ->excludes(prompt),
           add_number(command, "--replies", given.replies, size_t{1}, size_t{1'000'000}, "Replies to each prompt [1]"),
           add_number(command, "--parallel", given.parallel, size_t{1}, size_t{256}, "The most to compute at once [8]"),
           command.add_flag("--isolated", given.isolated,
                            "Share no work, so that not even rounding depends on the others"),
       }) {
    option->group("Several replies");
  }
  add_reply_options(command, arguments);
  for (const char* other : {"--system", "--chat-template", "--think", "--messages", "--tools"}) raw->excludes(other);
}

void add_text_commands(CLI::App& app, Arguments& arguments) {
  CLI::App& chat = add_command(app, arguments, "chat", run_chat, "Hold a conversation");
  chat.add_flag("--no-history", arguments.no_history, "Neither read nor write the history of typed lines");
  add_reply_options(chat, arguments);

  add_generate_command(app, arguments);

  CLI::App& tokenize = add_command(app, arguments, "tokenize", run_tokenize, "Turn standard input into token ids");
  tokenize.add_flag("--add-bos", arguments.tokenize.add_bos, "Start with the BOS token, if the model uses one");
  tokenize.add_flag("--parse-special", arguments.tokenize.parse_special, "Let the text spell special tokens");
}

void add_decoding_options(CLI::App& command, TranscriberOptions& options) {
  for (CLI::Option* option : {
           add_number(command, "--beam-size", options.beam_size, 1, 16, "Beams to search; 1 is greedy [1]"),
           add_number(command, "--temperature,--temp", options.temperature, 0.0F, 1.0F, "To start each window at [0]"),
           add_number(command, "--best-of", options.best_of, 1, 16, "Samples to take above temperature 0 [5]"),
           add_number(command, "--temperature-step", options.temperature_step, 0.0F, 1.0F,
                      "Read a doubtful window again so much hotter; 0 is never [0.2]"),
           add_number(command, "--compression-threshold", options.compression_threshold, 0.0F, 1000.0F,
                      "Text that compresses more is doubtful [2.4]"),
           add_number(command, "--logprob-threshold", options.log_probability_threshold, -1000.0F, 0.0F,
                      "Text with a lower mean log probability is doubtful [-1]"),
           add_number(command, "--no-speech-threshold", options.no_speech_threshold, 0.0F, 1.0F,
                      "Drop doubtful text if no speech is likelier [0.6]"),
           command.add_flag("--hear-silence", options.hear_silence, "Let silence, noise and tones reach the model"),
           command.add_flag("--independent-windows", options.independent_windows,
                            "Do not prompt a window with the text before it"),
           command.add_flag("--keep-annotations", options.keep_annotations, "Let it write [applause] and the like"),
           add_number(command, "--seed", options.seed, int64_t{-1}, std::numeric_limits<int64_t>::max(),
                      "For the samples; -1 is a new one each time [0]"),
       }) {
    option->group("Decoding");
  }
}

void add_transcribe_command(CLI::App& app, Arguments& arguments) {
  CLI::App& command = add_command(app, arguments, "transcribe", run_transcribe, "Turn speech into text or subtitles");
  TranscriberOptions& options = arguments.transcribe.options;
  command.add_option("AUDIO", arguments.transcribe.files, "Audio or video files, or - for standard input")
      ->required()
      ->take_all();
  add_text(command, "-l,--language", options.language, "A code such as de, or an English name [auto]")
      ->type_name("CODE");
  add_text(command, "-f,--format", arguments.transcribe.format, "txt, srt, vtt or json [txt]")
      ->type_name("FORMAT")
      ->transform(one_of("txt srt vtt json"));
  add_text(command, "-o,--output-dir", arguments.transcribe.output_folder, "Write a file for each recording there")
      ->type_name("FOLDER");
  command.add_flag("--translate", options.translate, "Translate into English");
  add_text(command, "-p,--prompt", options.prompt, "Text that is taken to come before, for its names and its style");
  CLI::Option* words = command.add_flag_callback(
      "--word-timestamps", [&options] { options.timestamps = Timestamps::kWords; }, "Time each word, in JSON and VTT");
  command
      .add_flag_callback(
          "--no-timestamps", [&options] { options.timestamps = Timestamps::kNone; }, "One segment for each 30 seconds")
      ->excludes(words);
  add_number(command, "--max-length", options.max_segment_length, 0, int32_t{kMaxCount},
             "Cut segments of more characters between words [0: no limit]");
  add_decoding_options(command, options);
  add_running_options(command, arguments);
  command.remove_option(command.get_option_no_throw("--context"));
}

void add_serve_command(CLI::App& app, Arguments& arguments) {
  CLI::App& command = add_command(app, arguments, "serve", run_serve, "Serve models over OpenAI's HTTP API");
  command.remove_option(command.get_option("MODEL"));
  command.add_option("MODEL", arguments.serve.models, "Language or Whisper models; NAME=MODEL gives one another name")
      ->required()
      ->take_all();
  server::Settings& settings = arguments.serve.settings;
  add_number(command, "--port", settings.port, 0, 65535, "0 takes any that is free [8080]");
  add_template_options(command, arguments);
  add_draft_options(command, arguments);
  const auto into = [](std::vector<std::string>& list) {
    return [&list](const std::string& text) { list.push_back(text); };
  };
  for (CLI::Option* option : {
           command.add_option("--host", settings.host, "The address to listen on; 0.0.0.0 is all [127.0.0.1]")
               ->type_name("ADDRESS"),
           add_text(command, "--api-key", settings.api_key, "What clients must send [SUREFOOT_API_KEY, or none]")
               ->type_name("KEY"),
           add_text(command, "--api-key-file", arguments.serve.api_key_file,
                    "The same from a file, where other users cannot see it")
               ->type_name("FILE")
               ->excludes("--api-key"),
           add_repeated(command, "--allow-host", into(settings.allowed_hosts),
                        "Another name that clients may call this machine, or *; may be repeated")
               ->type_name("NAME"),
           add_repeated(command, "--allow-origin", into(settings.allowed_origins),
                        "A site whose pages may use the server, or *; may be repeated")
               ->type_name("URL"),
       }) {
    option->group("Access");
  }
  for (CLI::Option* option : {
           add_number(command, "--parallel", settings.parallel, size_t{1}, size_t{256},
                      "Requests that a model works on at once [16]"),
           add_number(command, "--queue", settings.queue, size_t{0}, size_t{256}, "Requests that may wait for it [64]"),
           add_number(command, "--cache-tokens", settings.cache_tokens, size_t{0}, kMaxCount,
                      "Tokens of finished requests to keep for reuse [16384; on a GPU, -c or 4096]"),
           add_size(command, "--max-body", settings.max_body, "The largest JSON request [8M]"),
           add_size(command, "--max-upload", settings.max_upload, "The largest request with a recording [128M]"),
           add_number(command, "--idle-timeout", settings.idle_seconds, 0.1, 86400.0,
                      "Seconds that a client may send or read nothing [30]"),
       }) {
    option->group("Limits");
  }
  add_running_options(command, arguments, "The most tokens in one request [the model's own length]");
}

void add_measuring_commands(CLI::App& app, Arguments& arguments) {
  CLI::App& perplexity =
      add_command(app, arguments, "perplexity", run_perplexity, "Measure how well a model predicts a text");
  perplexity.add_option("FILE", arguments.file, "The text, or - for standard input")->required();
  add_number(perplexity, "--tokens", arguments.token_limit, size_t{3}, kMaxCount, "Use only the first N tokens");
  add_running_options(perplexity, arguments, "The tokens in each chunk [512]");

  CLI::App& bench = add_command(app, arguments, "bench", run_bench, "Measure speed, in tokens a second");
  Arguments::Bench& sizes = arguments.bench;
  add_number(bench, "-p,--prefill", sizes.prefill, size_t{0}, kMaxBenchTokens, "Prompt tokens; 0 skips this [512]");
  add_number(bench, "-n,--decode", sizes.decode, size_t{0}, kMaxBenchTokens, "Generated tokens; 0 skips this [128]");
  add_number(bench, "-d,--depth", sizes.depth, size_t{0}, kMaxBenchTokens, "Tokens already in the context [0]");
  add_number(bench, "-r,--repetitions", sizes.repetitions, size_t{1}, size_t{10'000}, "Runs to take the median of [5]");
  add_number(bench, "--conversations", sizes.conversations, size_t{1}, size_t{256}, "How many run at once [1]");
  add_running_options(bench, arguments);
}

void add_verify_command(CLI::App& app, Arguments& arguments) {
  CLI::App& verify = add_command(app, arguments, "verify", run_verify, "Check a device's numbers, tensor by tensor");
  verify.get_option("MODEL")->required(false);
  Arguments::Verify& options = arguments.verify;
  add_text(verify, "--against", options.against, "The device or the saved trace to compare with [reference]")
      ->type_name("WHAT");
  add_text(verify, "-p,--prompt", arguments.prompt, "The text to run, of up to 256 tokens [a built-in one]");
  add_text(verify, "--html", options.html, "Write a page that draws error by layer")->type_name("FILE");
  add_text(verify, "--save", options.save, "Save a trace of the device's results")->type_name("FILE");
  add_running_options(verify, arguments);
  verify.get_option("--device")->description("The device to check [the one that would be chosen]");
  verify.get_option("--strict")->description("Always on: verify never falls back to another device");
  // Each block is on the device by itself, with a cache of its own.
  for (const char* unused : {"--context", "--gpu-layers", "--memory"})
    verify.remove_option(verify.get_option_no_throw(unused));

  CLI::Option* trace =
      add_text(verify, "--trace", options.trace, "A saved trace to check, in place of MODEL and a device");
  trace->type_name("FILE")->needs("--against");
  for (const char* unused : {"--prompt", "--save", "--device", "--quantize", "--kv-cache"}) trace->excludes(unused);
}

void add_commands(CLI::App& app, Arguments& arguments) {
  add_text_commands(app, arguments);
  add_transcribe_command(app, arguments);
  add_serve_command(app, arguments);
  add_measuring_commands(app, arguments);
  add_verify_command(app, arguments);
  add_command(app, arguments, "inspect", run_inspect, "Describe a model's files")
      .add_flag("--tensors", arguments.list_tensors, "List every tensor");
  CLI::App& devices =
      add_command(app, arguments, "devices", run_devices, "List the devices, and which would be chosen and why");
  devices.add_flag("--reset", arguments.reset, "First forget what was learnt about them");
  devices.add_flag("--quick", arguments.quick, "Check and time nothing, and go by what is known");
  CLI::App& doctor = add_command(app, arguments, "doctor", run_doctor, "Report on this machine, for a bug ticket");
  for (CLI::App* command : {&devices, &doctor})
    add_running_options(*command, arguments, "Plan for a KV cache of this many tokens");
  add_command(app, arguments, "pull", run_pull, "Download or update a model from Hugging Face")
      .get_option("MODEL")
      ->description("OWNER/REPO, or for GGUF and ggml files OWNER/REPO:Q4_K_M or OWNER/REPO:base.en");
  CLI::App& locate =
      add_command(app, arguments, "locate", run_locate, "Print a model's path, downloading it only if it is missing");
  locate.add_flag("--runnable", arguments.runnable,
                  "Refuse a model that cannot run, before its weights are downloaded");
  locate.add_flag("--progress", arguments.progress_lines, "First print lines of DONE TOTAL FILE, and an empty one")
      ->excludes("--json");
}

void add_shell_commands(CLI::App& app, Arguments& arguments) {
  app.add_subcommand("completions", "Print a script that completes these commands in a shell")
      ->callback([&arguments] { arguments.command = run_completions; })
      ->add_option("SHELL", arguments.shell, "bash, zsh or fish")
      ->required()
      ->transform(one_of("bash zsh fish"));
  app.add_subcommand("manual", "Print the manual page, for man -l -")->callback([&arguments] {
    arguments.command = run_manual;
  });
}

void define_program(CLI::App& app, Arguments& arguments) {
  app.name("surefoot");
  app.description("Runs language models and Whisper on the best device that this machine has.");
  app.option_defaults()->take_last();
  app.formatter(std::make_shared<HelpFormatter>());
  app.group("Commands");
  app.set_version_flag("--version", fmt::format("surefoot {}", version()));
  app.require_subcommand(0, 1);
  add_commands(app, arguments);
  add_shell_commands(app, arguments);
  app.footer(
      "Start with: surefoot chat HuggingFaceTB/SmolLM2-135M-Instruct\n"
      "        or: surefoot transcribe openai/whisper-base meeting.m4a --format srt\n"
      "'surefoot COMMAND --help' lists a command's options.");
}

OptionUsage usage_of(CLI::Option& option) {
  OptionUsage result{.description = option.get_description(),
                     .group = option.get_group(),
                     .required = option.get_required(),
                     .repeats = option.get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll};
  for (const std::string& name : option.get_snames()) result.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) result.names.push_back("--" + name);
  if (option.get_items_expected_max() > 0) {
    result.value = option.get_positional() ? option.get_name() : option.get_type_name();
  }
  try {
    result.suggestions = CLI::detail::split(option.get_validator(0)->get_name(), ' ');
  } catch (const CLI::OptionNotFound&) {
    result.suggestions = {};  // CLI11 has no other way to say that there is no validator.
  }
  return result;
}

CommandUsage usage_of(CLI::App& command) {
  CommandUsage result{command.get_name(), command.get_description()};
  for (CLI::Option* option : command.get_options()) {
    (option->get_positional() ? result.positionals : result.options).push_back(usage_of(*option));
  }
  return result;
}

}  // namespace

Usage usage() {
  Arguments unused;
  CLI::App app;
  define_program(app, unused);
  Usage result{usage_of(app)};
  for (CLI::App* command : app.get_subcommands(nullptr)) result.commands.push_back(usage_of(*command));
  return result;
}

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  CLI::App app;
  define_program(app, arguments);

  try {
    app.parse(count, words);
  } catch (const CLI::CallForHelp&) {
    print(app.help());
    return std::nullopt;
  } catch (const CLI::CallForVersion& call) {
    print(fmt::format("{}\n", call.what()));
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> commands = app.get_subcommands();
    if (commands.empty()) throw UsageError(fmt::format("'{}' is not a command. See 'surefoot --help'.", words[1]));
    const CLI::App& command = *commands.front();
    // CLI11 would list the extra words backwards.
    const std::vector<std::string> extras = app.remaining(/*recurse=*/true);
    const std::string cause = extras.empty() ? error.what() : fmt::format("'{}' was not expected", extras.front());
    throw UsageError(fmt::format("{}. See 'surefoot {} --help'.", cause, command.get_name()));
  }
  if (!arguments.command) throw UsageError("a command is required\n\n" + app.help());
  return arguments;
}

}  // namespace surefoot::cli
