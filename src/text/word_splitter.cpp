#include "text/word_splitter.h"

#include <pcre2.h>

#include <algorithm>
#include <array>
#include <new>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/unicode.h"
#include "text/regex_dialect.h"

namespace surefoot {
namespace {

// Work is counted as PCRE2's match limit counts it. Any search may do the first amount. One that needs more, as a
// very long word does, draws on an allowance for the whole text, which keeps the total linear for any pattern.
constexpr uint32_t kWorkPerSearch = 4096;
constexpr uint64_t kSpareWorkPerByte = 256;
constexpr uint64_t kSpareWork = uint64_t{1} << 20;

std::string message_of(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

}  // namespace

WordSplitter::WordSplitter(std::span<const WordPattern> patterns) {
  for (const WordPattern& pattern : patterns) {
    const std::string source = "(*LF)" + to_pcre2_syntax(pattern.regex);
    int error = 0;
    PCRE2_SIZE offset = 0;
    Owned<pcre2_code> code(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                                         PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE, &error, &offset, nullptr),
                           pcre2_code_free);
    if (!code) fail(SF_ERROR_UNSUPPORTED, "the tokenizer's pattern does not compile: {}", message_of(error));
    // Where this fails, as in a sandbox without executable memory, pcre2_match interprets the pattern.
    pcre2_jit_compile(code.get(), PCRE2_JIT_COMPLETE);
    steps_.push_back({std::move(code), pattern.drops_unmatched});
  }
}

WordSplitter::Run::Run(const WordSplitter& splitter, size_t text_bytes, WordSink sink)
    : splitter_(splitter),
      sink_(std::move(sink)),
      spare_work_(kSpareWork + kSpareWorkPerByte * text_bytes),
      match_(pcre2_match_data_create(1, nullptr), pcre2_match_data_free),
      context_(pcre2_match_context_create(nullptr), pcre2_match_context_free) {
  if (!match_ || !context_) throw std::bad_alloc();
}

void WordSplitter::Run::split_from(size_t step, std::string_view text) {
  if (text.empty()) return;
  if (step == splitter_.steps_.size()) return sink_(text);

  const auto& [code, drops_unmatched] = splitter_.steps_[step];
  size_t done = 0;
  for (size_t start = 0; start < text.size() && search(code.get(), text, start);) {
    const size_t begin = pcre2_get_ovector_pointer(match_.get())[0];
    const size_t end = pcre2_get_ovector_pointer(match_.get())[1];
    if (!drops_unmatched) split_from(step + 1, text.substr(done, begin - done));
    split_from(step + 1, text.substr(begin, end - begin));
    start = done = end;
    if (begin == end && end < text.size()) start += first_character(text.substr(end)).length;
  }
  if (!drops_unmatched) split_from(step + 1, text.substr(done));
}

bool WordSplitter::Run::search(const pcre2_code* code, std::string_view text, size_t start) {
  for (uint64_t work = kWorkPerSearch;;) {
    pcre2_set_match_limit(context_.get(), static_cast<uint32_t>(work));
    // The check of UTF-8 would read the rest of the text again for every word.
    const int result = pcre2_match(code, reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), start,
                                   PCRE2_NO_UTF_CHECK, match_.get(), context_.get());
    if (result >= 0 || result == PCRE2_ERROR_NOMATCH) return result >= 0;
    work *= 4;
    if (result != PCRE2_ERROR_MATCHLIMIT || work > std::min<uint64_t>(spare_work_, UINT32_MAX)) {
      fail(SF_ERROR_LIMIT, "the tokenizer's pattern takes too much work on this text: {}", message_of(result));
    }
    spare_work_ -= work;
  }
}

}  // namespace surefoot
