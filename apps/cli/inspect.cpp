// `surefoot inspect`: what a model's files hold, and whether Surefoot can run it. docs/models.md lists the JSON's
// fields.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/output.h"

namespace surefoot::cli {
namespace {

using nlohmann::json;

std::string text(const json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

std::string parameters_text(double count) {
  if (count >= 1e9) return fmt::format("{:.2f} billion", count / 1e9);
  return count >= 1e6 ? fmt::format("{:.1f} million", count / 1e6) : fmt::format("{}", count);
}

std::string token_text(const json& token) {
  return token.is_null() ? "none" : fmt::format("{} ({})", text(token.at("text")), text(token.at("id")));
}

void print_weights(const json& report) {
  for (const json& file : report.at("files")) {
    print_row("file", fmt::format("{}, {}", text(file.at("path")), size_text(file.at("bytes"))));
  }
  const double parameters = report.at("parameters");
  if (parameters == 0) return;
  print_row("parameters", parameters_text(parameters));
  print_row("weights", fmt::format("{}, {:.2f} bits each", size_text(report.at("weight_bytes")),
                                   8 * report.at("weight_bytes").get<double>() / parameters));
  for (const auto& [name, share] : report.at("formats").items()) {
    print_row("  " + name,
              fmt::format("{}, {}", count_text(share.at("tensors"), "tensor"), size_text(share.at("bytes"))));
  }
}

void print_config(const json& config) {
  const auto field = [&](const char* name) { return text(config.at(name)); };
  print_row("layers", field("layers"));
  print_row("width", fmt::format("{}, feed-forward {}", field("width"), field("feed_forward")));
  print_row("attention", fmt::format("{} heads of {}, {} for keys and values", field("heads"), field("head_size"),
                                     field("kv_heads")));
  print_row("context",
            field("context") + (config.at("sliding_window") == 0 ? "" : ", sliding window " + field("sliding_window")));
  const json& rope = config.at("rope");
  if (rope.is_null()) return;
  std::string scaling;
  if (rope.contains("llama3")) scaling += ", Llama 3 scaling by " + text(rope["llama3"].at("factor"));
  if (rope.at("linear_factor") != 1) scaling += ", linear scaling by " + text(rope.at("linear_factor"));
  if (rope.at("short_context") != 0) scaling += fmt::format(", long past {} tokens", text(rope.at("short_context")));
  const json& theta = rope.at("theta");
  print_row("rope", (theta.is_null() ? "from tables" : fmt::format("theta {}", theta.get<double>())) + scaling);
  print_row("embeddings", config.at("tied_output") == true ? "tied to the output" : "apart from the output");
}

void print_encoder(const json& encoder) {
  print_row("encoder", fmt::format("{}, {}", count_text(encoder.at("layers"), "layer"),
                                   count_text(encoder.at("mels"), "mel band")));
  print_row("languages", fmt::format("{}", fmt::join(encoder.at("languages").get<std::vector<std::string>>(), " ")));
}

void print_vocabulary(const json& vocabulary) {
  print_row("vocabulary", count_text(vocabulary.at("tokens"), "token"));
  print_row("BOS", token_text(vocabulary.at("bos")) + (vocabulary.at("add_bos") == true ? ", added" : ", not added"));
  std::vector<std::string> stops;
  for (const json& token : vocabulary.at("stop_tokens")) stops.push_back(token_text(token));
  print_row("stop tokens", stops.empty() ? "none" : fmt::format("{}", fmt::join(stops, ", ")));
}

void print_tensors(const json& tensors) {
  size_t width = 0;
  for (const json& tensor : tensors) width = std::max(width, text(tensor.at("name")).size());
  print("\n");
  for (const json& tensor : tensors) {
    print(fmt::format("{:<{}}  {:<8}{}\n", text(tensor.at("name")), width, text(tensor.at("format")),
                      fmt::join(tensor.at("shape").get<std::vector<uint64_t>>(), " x ")));
  }
}

}  // namespace

int run_inspect(const Arguments& arguments) {
  const std::string answer = inspect(locate_model(arguments));
  if (arguments.json) {
    print(answer + '\n');
    return 0;
  }
  const json report = json::parse(answer);
  print_row("name", text(report.at("name")));
  print_row("architecture", report.at("architecture").is_null() ? "not stated" : text(report.at("architecture")));
  print_row("container", text(report.at("container")));
  print_weights(report);
  if (!report.at("config").is_null()) print_config(report.at("config"));
  if (!report.at("encoder").is_null()) print_encoder(report.at("encoder"));
  if (!report.at("vocabulary").is_null()) print_vocabulary(report.at("vocabulary"));
  print_row("chat template", report.at("chat_template").is_null() ? "none" : "its own (--json shows it)");
  print_row("supported", report.at("supported") == true ? "yes" : "no: " + text(report.at("reason")));
  if (arguments.list_tensors) print_tensors(report.at("tensors"));
  return 0;
}

}  // namespace surefoot::cli
