#include "tasks/session.h"

#include <algorithm>
#include <chrono>

namespace surefoot {
namespace {

SessionOptions resolved(SessionOptions options, const Model& model) {
  if (options.context_length == 0) options.context_length = model.context;
  if (options.context_length > model.config.context) {
    options.events.emit({EventKind::kNote, "context_beyond_training",
                         formatted("the model was trained for {} tokens of context, and may write nonsense past that",
                                   model.config.context)});
  }
  return options;
}

// Nothing if any answer will do.
std::shared_ptr<const grammar::AnswerGrammar> grammar_of(const grammar::AnswerOptions& options,
                                                         Conversation& conversation) {
  if (!options.constrains()) return nullptr;
  return std::make_shared<const grammar::AnswerGrammar>(
      options, options.tools.empty() ? CallSyntax() : conversation.call_syntax());
}

}  // namespace

Session::Generation::Generation(ReplyOptions given, Origin from)
    : options(std::move(given)), origin(from), sampler(options.sampling), stream(options.stop) {
  if (options.answer.json_schema) stream = ReplyStream({});  // A stop string would cut a value short.
  if (options.alternatives) scorer.emplace(*options.alternatives);
}

void Session::Generation::constrain(const std::shared_ptr<const grammar::AnswerGrammar>& grammar,
                                    const Tokenizer& tokenizer, ReplyStage stage, bool thinks) {
  constraint.emplace(grammar, tokenizer, stage, thinks);
  if (!grammar->tools.empty()) splitter.emplace(grammar);
}

Session::Session(std::shared_ptr<const Model> model, SessionOptions options)
    : model_(std::move(model)),
      options_(resolved(std::move(options), *model_)),
      sequence_(model_->executor, options_.isolated ? Company::kAlone : Company::kShared),
      conversation_(model_, options_.chat_template, options_.context_length, options_.keep_all_turns, options_.events) {
  if (options_.drafts.value_or(true)) {
    drafter_.emplace(model_, options_.draft_model, options_.drafts == true || options_.draft_model, options_.events);
  } else if (options_.draft_model) {
    fail(SF_ERROR_ARGUMENT, "a draft model was given, but drafting is turned off");
  }
  options_.draft_model.reset();  // So that it is freed if the drafter drops it.
  clear();
}

Session::~Session() {
  sequence_.truncate(0);
  model_->executor->return_unused_pages();
}

void Session::append(Message message) {
  check_message(message);
  end(Finish::kCancelled);
  conversation_.messages().push_back(std::move(message));
}

void Session::send(std::optional<std::string> text, ReplyOptions options) {
  Generation generation(std::move(options), text ? Origin::kNewMessage : Origin::kHistory);
  generation.skip_spaces = model_->tokenizer->adds_space_prefix();
  const auto grammar = grammar_of(generation.options.answer, conversation_);
  if (text) append({Role::kUser, std::move(*text)});
  end(Finish::kCancelled);
  if (conversation_.messages().empty()) fail(SF_ERROR_ARGUMENT, "there is no message to reply to");
  try {
    TurnPrompt prompt = conversation_.prompt(sequence_.tokens(), 0, generation.prompt_options());
    generation.stream.start_at(prompt.stage);
    if (grammar) {
      const bool thinks = generation.options.think.value_or(conversation_.chat_template().mentions_thinking());
      generation.constrain(grammar, *model_->tokenizer, prompt.stage, thinks);
    }
    begin(std::move(generation), std::move(prompt.tokens));
  } catch (...) {
    if (text) conversation_.messages().pop_back();
    throw;
  }
}

void Session::complete(std::span<const Token> tokens, ReplyOptions options) {
  if (tokens.empty()) fail(SF_ERROR_ARGUMENT, "the prompt is empty, and this model needs some text to continue");
  if (!options.answer.tools.empty()) fail(SF_ERROR_ARGUMENT, "tools need a chat template, which a completion lacks");
  Generation generation(std::move(options), Origin::kCompletion);
  generation.skip_spaces = model_->tokenizer->adds_space_prefix() && model_->tokenizer->is_special(tokens.back());
  if (const auto grammar = grammar_of(generation.options.answer, conversation_)) {
    generation.constrain(grammar, *model_->tokenizer, ReplyStage::kAnswer, false);
  }
  end(Finish::kCancelled);
  begin(std::move(generation), {tokens.begin(), tokens.end()});
}

Chunk Session::next() {
  if (reply().finish != Finish::kNotYet) return {};
  const size_t calls = reply_->calls.size();
  const size_t scores = reply_->scores.size();
  ReplyText chunk;
  try {
    while (chunk.empty() && reply_->calls.size() == calls && generation_) {
      const auto start = std::chrono::steady_clock::now();
      double& seconds = reply_->tokens.empty() ? reply_->prompt_seconds : reply_->generation_seconds;
      std::optional<Finish> finish = advance(chunk);
      seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

      if (finish) chunk += generation_->stream.finish(generation_->answer_filter(), finish != Finish::kStop);
      if (generation_->stream.stopped()) finish = Finish::kStop;
      reply_->text += chunk;
      collect_calls();
      if (finish) end(finish == Finish::kStop && !reply_->calls.empty() ? Finish::kToolCalls : *finish);
    }
  } catch (const Error& error) {
    end(error.status() == SF_CANCELLED ? Finish::kCancelled : Finish::kError);
    throw;
  } catch (...) {
    end(Finish::kError);
    throw;
  }
  return {std::move(chunk), std::span(reply_->calls).subspan(calls), std::span(reply_->scores).subspan(scores)};
}

const Reply& Session::reply() const {
  if (!reply_) fail(SF_ERROR_ARGUMENT, "no reply has been begun");
  return *reply_;
}

void Session::evaluate(std::span<const Token> tokens, std::span<float> logits, const Control& control) {
  require_fit(tokens.size());
  conversation_.mark_reply(std::nullopt);
  if (generation_) drop_guesses(generation_->context.size() - 1);
  run_model(tokens, logits, control);
}

size_t Session::run_model(std::span<const Token> tokens, std::span<float> logits, Control control,
                          sfp_shortlist shortlist) {
  control.events = options_.events;
  return sequence_.evaluate(tokens, logits, control, shortlist);
}

void Session::clear() {
  end(Finish::kCancelled);
  conversation_.messages().clear();
  if (!options_.system_prompt.empty()) append({Role::kSystem, options_.system_prompt});
}

void Session::begin(Generation generation, std::vector<Token> prompt) {
  require_fit(prompt.size());
  conversation_.mark_reply(generation.origin == Origin::kCompletion ? std::nullopt : std::optional(prompt.size()));
  generation.context = prompt;
  reply_ = Reply{.prompt = prompt,
                 .reused_tokens = sequence_.reusable(prompt, 1),
                 .seed = generation.options.sampling.seed,
                 .device = model_->executor->device_id()};
  generation_.emplace(std::move(generation));
  restart_drafter();
}

void Session::require_fit(size_t tokens) const {
  if (tokens > options_.context_length) {
    fail(SF_ERROR_CONTEXT_FULL, "the prompt has {} tokens, but the context holds only {}; shorten it{}", tokens,
         options_.context_length, tokens <= model_->config.context ? " or raise the context length" : "");
  }
}

// Whether the context holds all that the next token depends on, if need be without the oldest turns.
bool Session::make_room() {
  std::vector<Token>& context = generation_->context;
  if (context.size() > options_.context_length && generation_->origin != Origin::kCompletion) {
    const std::span<const Token> old_prompt(context.data(), context.size() - reply_->tokens.size());
    context = conversation_.prompt(old_prompt, reply_->tokens.size(), generation_->prompt_options()).tokens;
    conversation_.mark_reply(context.size());
    context.insert(context.end(), reply_->tokens.begin(), reply_->tokens.end());
    restart_drafter();
  }
  return context.size() <= options_.context_length;
}

void Session::restart_drafter() {
  if (drafter_) drafter_->restart(generation_->options.sampling, generation_->options.ignore_stop_tokens);
}

std::vector<Token> Session::guesses_to_check() {
  const Generation& generation = *generation_;
  const std::vector<Token>& context = generation.context;
  // Rows that joined a prompt's step would be rounded as a prompt's are, and not as in a reply without guesses.
  // Where others share the pass over the weights, a guess costs nearly what a token does.
  if (!drafter_ || reply_->tokens.empty() || sequence_.has_company() ||
      sequence_.reusable(context, 1) + 1 < context.size())
    return {};
  const size_t most =
      std::min({generation.options.max_tokens - reply_->tokens.size() - 1, options_.context_length - context.size(),
                sequence_.room_before_switch(context.size())});
  return drafter_->guess(context, most, generation.sampler, generation.options.control.cancel);
}

void Session::step() {
  std::vector<Token> guesses = guesses_to_check();
  if (generation_->constraint) guesses.resize(generation_->constraint->look_ahead(guesses).allowed);
  try {
    run_step(guesses);
  } catch (const Error& error) {
    // The guesses may have wanted a page that the reply does not need yet.
    if (guesses.empty() || error.status() != SF_ERROR_OUT_OF_MEMORY) throw;
    guesses.clear();
    run_step(guesses);
  }
  reply_->device = model_->executor->device_id();
  reply_->drafted_tokens += guesses.size();
  generation_->guesses = std::move(guesses);
}

// Embeddings are often padded with rows that no token stands for.
size_t Session::token_count() const {
  return std::min<size_t>(model_->executor->logit_count(), model_->tokenizer->size());
}

// How many of the largest logits the next step must give, or 0 for all.
size_t Session::shortlist_length(std::span<const Token> guesses) {
  Generation& generation = *generation_;
  if (generation.scorer) return 0;
  const size_t best = generation.sampler.best_needed(generation.context.size() + guesses.size(), guesses.size());
  if (!generation.constraint || best == 0) return best;
  // One that holds too few allowed tokens costs a whole step, so it is asked for only where that is unlikely.
  constexpr size_t kSpare = 48;
  const bool is_promising = best == 1 || generation.constraint->look_ahead(guesses).is_wide;
  return is_promising && !generation.shortlist_fell_short ? (2 * best) + kSpare : 0;
}

void Session::run_step(std::span<const Token> guesses) {
  std::vector<Token> tokens = generation_->context;
  tokens.insert(tokens.end(), guesses.begin(), guesses.end());
  const size_t floats = (1 + guesses.size()) * model_->executor->logit_count();
  if (logits_.size() < floats) logits_.resize(floats);
  const Control& control = generation_->options.control;
  const size_t best = shortlist_length(guesses);
  generation_->may_be_shortlist = best > 0;
  const sfp_shortlist shortlist{static_cast<uint32_t>(best), static_cast<uint32_t>(token_count())};
  const size_t evaluated = run_model(tokens, std::span(logits_).first(floats),
                                     reply_->tokens.empty() ? control : Control{control.cancel}, shortlist);
  // Another session may have had some of the prompt.
  if (reply_->tokens.empty() && !generation_->shortlist_fell_short) reply_->reused_tokens = tokens.size() - evaluated;
}

std::optional<Token> Session::sample_row() {
  Generation& generation = *generation_;
  const std::span<float> row =
      std::span(logits_).subspan(generation.accepted * model_->executor->logit_count(), token_count());
  if (generation.scorer) generation.scorer->look_at(row);
  if (!generation.constraint) return generation.sampler.sample(row, generation.context);
  return generation.sampler.sample(row, generation.context, *generation.constraint, generation.may_be_shortlist);
}

Token Session::next_token() {
  Generation& generation = *generation_;
  if (generation.guesses.empty()) {
    step();
  } else {
    generation.options.control.stop_if_cancelled();
  }
  std::optional<Token> token = sample_row();
  if (!token) {
    generation.shortlist_fell_short = true;
    drop_guesses(generation.context.size());
    run_step({});
    token = sample_row();
  }
  if (generation.accepted < generation.guesses.size() && generation.guesses[generation.accepted] == token) {
    ++generation.accepted;
    ++reply_->accepted_tokens;
  } else {
    drop_guesses(generation.context.size());
  }
  return *token;
}

// Leaves in the KV cache what a reply without guesses would have, which is its first `length` tokens.
void Session::drop_guesses(size_t length) noexcept {
  if (generation_->guesses.empty()) return;
  sequence_.truncate(length);
  generation_->guesses.clear();
  generation_->accepted = 0;
}

// Generates one token and adds to `chunk` whatever text that releases, or says why the reply is over.
std::optional<Finish> Session::advance(ReplyText& chunk) {
  Generation& generation = *generation_;
  const ReplyOptions& options = generation.options;
  const Tokenizer& tokenizer = *model_->tokenizer;
  if (reply_->tokens.size() >= options.max_tokens) return Finish::kLength;
  if (!make_room()) {
    options_.events.emit(
        {EventKind::kNote, "context_full",
         formatted("the reply was cut short, as it filled the context of {} tokens", options_.context_length)});
    return Finish::kLength;
  }

  const Token token = next_token();
  const std::vector<Token>& stop_tokens = tokenizer.vocabulary().stop_tokens;
  std::optional<grammar::Constraint>& constraint = generation.constraint;
  const bool is_stop = std::ranges::find(stop_tokens, token) != stop_tokens.end();
  if (is_stop && (!options.ignore_stop_tokens || (constraint && !constraint->is_in_text()))) return Finish::kStop;
  if (constraint) constraint->accept(token);

  if (generation.scorer) reply_->scores.push_back(generation.scorer->score(token));
  generation.context.push_back(token);
  reply_->tokens.push_back(token);
  std::string_view bytes = tokenizer.bytes(token);
  if (constraint ? !constraint->is_spelled(token) : tokenizer.is_special(token) && !is_thinking_marker(bytes)) {
    return std::nullopt;
  }
  if (generation.skip_spaces) {
    bytes.remove_prefix(std::min(bytes.size(), bytes.find_first_not_of(' ')));
    generation.skip_spaces = bytes.empty();
  }
  chunk += generation.stream.push(bytes, generation.answer_filter());
  if (generation.stream.stopped() || (constraint && constraint->is_over())) return Finish::kStop;
  return std::nullopt;
}

// An id comes from the seed and from all that went before, so a reply can be repeated, and no two calls share one.
void Session::collect_calls() {
  if (!generation_->splitter) return;
  for (ToolCall& call : generation_->splitter->take_calls()) {
    std::string origin = formatted("{} {}", reply_->seed, reply_->calls.size());
    for (const Token token : generation_->context) origin += std::to_string(token);
    call.id = short_id(origin);
    reply_->calls.push_back(std::move(call));
  }
}

void Session::end(Finish finish) {
  if (!generation_) return;
  drop_guesses(generation_->context.size() - 1);
  const Origin origin = generation_->origin;
  generation_.reset();
  sequence_.rest();
  reply_->finish = finish;
  if (origin == Origin::kCompletion) return;
  if (finish == Finish::kStop || finish == Finish::kLength || !reply_->text.answer.empty() || !reply_->calls.empty()) {
    Message message{Role::kAssistant, reply_->text.answer, reply_->calls};
    // Models that think are trained on earlier turns without their thinking, unless a result is to come.
    if (!message.calls.empty()) message.thinking = reply_->text.thinking;
    conversation_.messages().push_back(std::move(message));
  } else if (origin == Origin::kNewMessage) {
    conversation_.messages().pop_back();
  }
}

}  // namespace surefoot
