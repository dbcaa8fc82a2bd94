// Generation: one conversation's replies, computed a chunk at a time as the caller asks for them.
// surefoot.h states what each method promises.
//
// A step may also evaluate guesses at the next tokens. Tokens are still sampled one at a time, as they are asked for,
// and a guess that equals its token only means that the next row of logits is there already.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "grammar/call_splitter.h"
#include "grammar/constraint.h"
#include "runtime/sequence.h"
#include "tasks/conversation.h"
#include "tasks/drafter.h"
#include "text/reply_stream.h"
#include "text/sampler.h"
#include "text/scorer.h"

namespace surefoot {

struct SessionOptions {
  std::string system_prompt;
  std::optional<std::string> chat_template;
  size_t context_length = 0;  // 0 is the model's own.
  Events events;
  std::optional<bool> drafts;                // Empty is where that is known to pay, or with a draft model.
  std::shared_ptr<const Model> draft_model;  // There need be none.
  bool keep_all_turns = false;
  bool isolated = false;
};

struct ReplyOptions {
  SamplingOptions sampling;
  size_t max_tokens = std::numeric_limits<size_t>::max();
  bool ignore_stop_tokens = false;
  std::optional<bool> think;  // Empty leaves it to the chat template.
  std::vector<std::string> stop;
  Control control;
  std::optional<int32_t> alternatives;  // That each token's score lists. Empty asks for no scores.
  grammar::AnswerOptions answer;
};

enum class Finish { kNotYet, kStop, kLength, kCancelled, kError, kToolCalls };

struct Reply {
  std::vector<Token> prompt;
  size_t reused_tokens = 0;
  uint64_t seed = 0;
  std::string device;  // Of the latest step.
  std::vector<Token> tokens;
  ReplyText text;
  Finish finish = Finish::kNotYet;
  double prompt_seconds = 0;
  double generation_seconds = 0;
  size_t drafted_tokens = 0;
  size_t accepted_tokens = 0;
  std::vector<ToolCall> calls;
  std::vector<Score> scores;
};

// What a reply has gained. The spans are of its own lists, and last until the session's next call.
struct Chunk {
  ReplyText text;
  std::span<const ToolCall> calls;
  std::span<const Score> scores;

  [[nodiscard]] bool empty() const { return text.empty() && calls.empty() && scores.empty(); }
};

class Session {
 public:
  Session(std::shared_ptr<const Model> model, SessionOptions options);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  [[nodiscard]] const Model& model() const { return *model_; }

  void append(Message message);
  void send(std::optional<std::string> text, ReplyOptions options);
  void complete(std::span<const Token> tokens, ReplyOptions options);
  // Empty at the reply's end.
  Chunk next();
  void stop() { end(Finish::kCancelled); }
  [[nodiscard]] const Reply& reply() const;
  void evaluate(std::span<const Token> tokens, std::span<float> logits, const Control& control);
  void clear();

 private:
  enum class Origin { kCompletion, kHistory, kNewMessage };

  // What only a reply under way needs.
  struct Generation {
    Generation(ReplyOptions given, Origin from);

    void constrain(const std::shared_ptr<const grammar::AnswerGrammar>& grammar, const Tokenizer& tokenizer,
                   ReplyStage stage, bool thinks);
    [[nodiscard]] PromptOptions prompt_options() const { return {options.think, options.answer.tools}; }
    [[nodiscard]] AnswerFilter* answer_filter() { return splitter ? &*splitter : nullptr; }

    ReplyOptions options;
    Origin origin;
    Sampler sampler;
    std::optional<Scorer> scorer;
    std::optional<grammar::Constraint> constraint;
    std::optional<grammar::CallSplitter> splitter;
    ReplyStream stream;
    std::vector<Token> context;  // The prompt, less any turns dropped since, and then the reply.
    bool skip_spaces = false;    // SentencePiece's words start with one, which is no part of a reply.

    // The latest step evaluated these after the context of its time. The first `accepted` have joined the context
    // since, and the row of `logits_` of that number is the next to be sampled. Empty if that needs a new step.
    std::vector<Token> guesses;
    size_t accepted = 0;
    bool may_be_shortlist = false;      // Whether that step let the device leave out logits.
    bool shortlist_fell_short = false;  // The constraint refused too much of one, so the reply asks for no more.
  };

  void begin(Generation generation, std::vector<Token> prompt);
  size_t run_model(std::span<const Token> tokens, std::span<float> logits, Control control,
                   sfp_shortlist shortlist = {});
  void require_fit(size_t tokens) const;
  bool make_room();
  void restart_drafter();
  std::vector<Token> guesses_to_check();
  void step();
  [[nodiscard]] size_t token_count() const;
  size_t shortlist_length(std::span<const Token> guesses);
  void run_step(std::span<const Token> guesses);
  std::optional<Token> sample_row();
  Token next_token();
  void drop_guesses(size_t length) noexcept;
  std::optional<Finish> advance(ReplyText& chunk);
  void collect_calls();
  void end(Finish finish);

  std::shared_ptr<const Model> model_;
  SessionOptions options_;
  Sequence sequence_;
  Conversation conversation_;
  std::optional<Drafter> drafter_;
  std::vector<float> logits_;  // A row for the context's last token, and one for each guess.
  std::optional<Generation> generation_;
  std::optional<Reply> reply_;
};

}  // namespace surefoot
