// What a schema adds to each token: constraint_cost MODEL [VOCABULARY]
//
// The model decodes a fixed answer to each schema on the CPU, and each row of logits is then sampled with and without
// the constraint. VOCABULARY takes the place of the model's own, to give one of synth_model's files a real one.

#include <array>
#include <chrono>
#include <cstdio>

#include "base/guard.h"
#include "base/library.h"
#include "grammar/constraint.h"
#include "runtime/sequence.h"
#include "tasks/model.h"

namespace surefoot {
namespace {

struct Case {
  const char* name;
  const char* schema;
  const char* answer;
};

constexpr std::array kCases = {
    Case{"record", R"({"type": "object", "required": ["title", "summary", "status", "people"], "properties": {
           "title": {"type": "string", "maxLength": 60}, "summary": {"type": "string"},
           "status": {"enum": ["open", "closed"]}, "people": {"type": "array", "items": {"type": "object",
           "properties": {"name": {"type": "string"}, "attends": {"type": "boolean"}}, "required": ["name"]}}}})",
         R"({
  "title": "Planning the autumn fair",
  "summary": "The hall is booked for the whole day, and the stalls must be set up before the doors open at ten.",
  "status": "open",
  "people": [{"name": "Ada Lovelace", "attends": true}, {"name": "Alan Turing", "attends": false}]
})"},
    Case{"numbers", R"({"type": "array", "items": {"type": "number", "minimum": -180, "maximum": 180}})",
         "[59.9139, 10.7522, -33.8688, 151.2093, 35.6762, 139.6503, -22.9068, -43.1729, 0, 180]"},
    Case{"patterns", R"({"type": "array", "prefixItems": [{"format": "date-time"}, {"format": "email"},
           {"format": "uri"}, {"pattern": "^[A-Za-z ,.]+$"}]})",
         R"(["2031-10-04T10:00:00Z", "ada.lovelace@example.org", "https://example.org/fairs/autumn?stall=12", )"
         R"("The hall is booked for the whole day, and the stalls must be set up early."])"},
    Case{"any JSON", "{}",
         R"({"fair": {"season": "autumn", "stalls": [12, 14], "notes": "Doors open at ten.", "indoors": true}})"},
};

struct Setting {
  const char* name;
  SamplingOptions options;
};

template <typename Action>
double microseconds(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

// All that a session does for one token under a constraint, but that the answer's token is taken.
void constrained_step(grammar::Constraint& constraint, Sampler& sampler, std::span<float> row, Token token) {
  constraint.look_ahead({});
  sampler.sample(row, {}, constraint, false);
  constraint.accept(token);
  std::ignore = constraint.is_over();
}

void measure(const Model& model, const Case& each, std::span<const Setting> settings) {
  const Tokenizer& tokenizer = *model.tokenizer;
  std::shared_ptr<const grammar::AnswerGrammar> grammar;
  const double compiling = microseconds(
      [&] { grammar = std::make_shared<grammar::AnswerGrammar>(grammar::AnswerOptions{each.schema}, CallSyntax()); });
  const std::vector<Token> answer = tokenizer.encode({{each.answer}});
  const auto count = static_cast<double>(answer.size());
  std::vector<Token> context = tokenizer.encode({{"Here is the answer, as JSON:\n"}});
  std::vector<std::vector<float>> rows;
  std::vector<float> row(model.executor->logit_count());
  Sequence sequence(model.executor);
  sequence.evaluate(context, row, {});

  // Straight after a step on the CPU, nothing of the constraint's is in any cache.
  grammar::Constraint cold(grammar, tokenizer, ReplyStage::kAnswer, false);
  Sampler usual(settings.front().options);
  double decoding = 0;
  double sampling = 0;
  for (const Token token : answer) {
    const std::span<float> logits = std::span(row).first(std::min(row.size(), tokenizer.size()));
    rows.emplace_back(logits.begin(), logits.end());
    sampling += microseconds([&] { constrained_step(cold, usual, logits, token); });
    context.push_back(token);
    decoding += microseconds([&] { sequence.evaluate(context, row, {}); });
  }
  std::printf(
      "%s: %zu tokens, compiled in %.0f us\n  after a step of %.0f us, sampling under it takes %.0f us: %.2f%%\n",
      each.name, answer.size(), compiling, decoding / count, sampling / count, 100 * sampling / decoding);

  constexpr int kRounds = 9;
  for (const Setting& setting : settings) {
    std::array<double, kRounds> plain{};
    std::array<double, kRounds> constrained{};
    Sampler sampler(setting.options);
    for (int round = 0; round < kRounds; ++round) {
      grammar::Constraint constraint(grammar, tokenizer, ReplyStage::kAnswer, false);
      for (size_t index = 0; index < answer.size(); ++index) {
        row = rows[index];
        plain.at(round) += microseconds([&] { sampler.sample(row, {}); });
        constrained.at(round) += microseconds([&] { constrained_step(constraint, sampler, row, answer[index]); });
      }
    }
    std::ranges::sort(plain);
    std::ranges::sort(constrained);
    std::printf("  warm, %s: %.0f us without, %.0f us with\n", setting.name, plain[kRounds / 2] / count,
                constrained[kRounds / 2] / count);
  }
}

void run(const char* model_path, const char* vocabulary_path) {
  Model model = load_model(model_path, {.device = {.order = "cpu", .module_folder = own_folder() / "../lib"}});
  if (vocabulary_path != nullptr) model.tokenizer = std::make_shared<Tokenizer>(open_vocabulary(vocabulary_path));
  std::printf("%s, %zu tokens indexed in %.0f us\n", model.executor->device_id().c_str(), model.tokenizer->size(),
              microseconds([&] { std::ignore = model.tokenizer->index(); }));
  const std::vector<Setting> settings = {
      {"defaults", {.temperature = 0.7F, .top_k = 40, .top_p = 0.95F, .min_p = 0.05F}},
      {"greedy", {.temperature = 0}},
      {"no top-k", {}}};
  for (const Case& each : kCases) measure(model, each, settings);
}

}  // namespace
}  // namespace surefoot

int main(int count, char** arguments) {
  if (count < 2 || count > 3) {
    std::fputs("usage: constraint_cost MODEL [VOCABULARY]\n", stderr);
    return 2;
  }
  const auto report = [](const char* message) { std::fprintf(stderr, "%s\n", message); };
  return surefoot::guarded([&] { surefoot::run(arguments[1], arguments[2]); }, report) == SF_OK ? 0 : 1;
}
