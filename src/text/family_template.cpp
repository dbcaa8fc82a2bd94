// The chat formats of the model families, for files that carry no template.
#include <algorithm>
#include <string>

#include "base/error.h"
#include "text/chat_template.h"

namespace surefoot {
namespace {

constexpr FamilyTemplate kLlama3 = {"llama3", R"(
{{- bos_token }}
{%- for turn in messages %}
  {{- '<|start_header_id|>' ~ turn.role ~ '<|end_header_id|>\n\n' ~ turn.content.strip() ~ '<|eot_id|>' }}
{%- endfor %}
{{- '<|start_header_id|>assistant<|end_header_id|>\n\n' if add_generation_prompt }})"};

constexpr FamilyTemplate kChatMl = {"chatml", R"(
{%- for turn in messages %}
  {{- '<|im_start|>' ~ turn.role ~ '\n' ~ turn.content ~ '<|im_end|>\n' }}
{%- endfor %}
{{- '<|im_start|>assistant\n' if add_generation_prompt }})"};

// Mistral's formats differ in their spaces. These two have no place for a system prompt of their own.
constexpr FamilyTemplate kMistral = {"mistral-v1", R"(
{{- bos_token }}
{%- for turn in messages if turn.role != 'system' %}
  {{- '[INST] ' ~ turn.content ~ ' [/INST]' if turn.role == 'user' else ' ' ~ turn.content ~ eos_token }}
{%- endfor %})"};

// From version 3 on, [INST] is one token.
constexpr FamilyTemplate kMistralV3 = {"mistral-v3", R"(
{{- bos_token }}
{%- for turn in messages if turn.role != 'system' %}
  {{- '[INST] ' ~ turn.content ~ '[/INST]' if turn.role == 'user' else ' ' ~ turn.content.strip() ~ eos_token }}
{%- endfor %})"};

// With the byte-level vocabulary of Mistral NeMo there are no spaces, and the system prompt opens the last turn.
constexpr FamilyTemplate kMistralNemo = {"mistral-nemo", R"(
{{- bos_token }}
{%- set preface = messages[0].content ~ '\n\n' if messages[0].role == 'system' %}
{%- for turn in messages if turn.role != 'system' %}
  {%- if turn.role == 'user' %}
    {{- '[INST]' ~ (preface if loop.last) ~ turn.content ~ '[/INST]' }}
  {%- else %}
    {{- turn.content ~ eos_token }}
  {%- endif %}
{%- endfor %})"};

constexpr FamilyTemplate kLlama2 = {"llama2", R"(
{%- set preface = '<<SYS>>\n' ~ messages[0].content ~ '\n<</SYS>>\n\n' if messages[0].role == 'system' %}
{%- for turn in messages if turn.role != 'system' %}
  {%- set words = ((preface if loop.first) ~ turn.content).strip() %}
  {{- bos_token ~ '[INST] ' ~ words ~ ' [/INST]' if turn.role == 'user' else ' ' ~ words ~ ' ' ~ eos_token }}
{%- endfor %})"};

constexpr FamilyTemplate kPhi3 = {"phi3", R"(
{%- for turn in messages %}
  {{- '<|' ~ turn.role ~ '|>\n' ~ turn.content ~ '<|end|>\n' }}
{%- endfor %}
{{- '<|assistant|>\n' if add_generation_prompt }})"};

constexpr FamilyTemplate kPhi4Mini = {"phi4-mini", R"(
{%- for turn in messages %}
  {{- '<|' ~ turn.role ~ '|>' ~ turn.content ~ '<|end|>' }}
{%- endfor %}
{{- '<|assistant|>' if add_generation_prompt }})"};

constexpr FamilyTemplate kGemma = {"gemma", R"(
{{- bos_token }}
{%- set preface = messages[0].content ~ '\n\n' if messages[0].role == 'system' %}
{%- for turn in messages if turn.role != 'system' %}
  {{- '<start_of_turn>' ~ ('user' if turn.role == 'user' else 'model') ~ '\n' }}
  {{- (preface if loop.first) ~ turn.content.strip() ~ '<end_of_turn>\n' }}
{%- endfor %}
{{- '<start_of_turn>model\n' if add_generation_prompt }})"};

bool names_mistral(std::string_view model_name) {
  std::string name(model_name);
  for (char& letter : name) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return name.find("mistral") != std::string::npos || name.find("mixtral") != std::string::npos;
}

}  // namespace

std::string_view template_source(std::string_view source_or_name) {
  const auto holds = [&](std::string_view part) { return source_or_name.find(part) != std::string_view::npos; };
  if (holds("{{") || holds("{%")) return source_or_name;
  std::string names;
  for (const FamilyTemplate& family :
       {kChatMl, kGemma, kLlama2, kLlama3, kMistral, kMistralV3, kMistralNemo, kPhi3, kPhi4Mini}) {
    if (family.name == source_or_name) return family.source;
    names += formatted("{}{}", names.empty() ? "" : ", ", family.name);
  }
  fail(SF_ERROR_TEMPLATE, "the chat template is neither Jinja nor one of the names {}", names);
}

FamilyTemplate family_template(const Vocabulary& vocabulary, std::string_view model_name) {
  const auto has = [&](std::string_view piece) {
    return std::ranges::find(vocabulary.pieces, piece) != vocabulary.pieces.end();
  };
  // Fine-tunes add ChatML's markers to a vocabulary that keeps those of its base, so they count first.
  if (has("<|im_start|>") && has("<|im_end|>")) return kChatMl;
  if (has("<|start_header_id|>") && has("<|eot_id|>")) return kLlama3;
  if (has("<start_of_turn>") && has("<end_of_turn>")) return kGemma;
  // Only SentencePiece has byte pieces.
  if (has("<|assistant|>") && has("<|end|>")) return has("<0x0A>") ? kPhi3 : kPhi4Mini;
  if (has("[INST]")) return has("<0x0A>") ? kMistralV3 : kMistralNemo;
  return names_mistral(model_name) ? kMistral : kLlama2;
}

}  // namespace surefoot
