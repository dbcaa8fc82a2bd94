// Cuts a text into the words that merges work within.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "checkpoint/vocabulary.h"

// pcre2.h's own types, so that only one file includes it.
struct pcre2_real_code_8;
struct pcre2_real_match_context_8;
struct pcre2_real_match_data_8;

namespace surefoot {

class WordSplitter {
  template <typename Object>
  using Owned = std::unique_ptr<Object, void (*)(Object*)>;

 public:
  using WordSink = std::function<void(std::string_view)>;

  explicit WordSplitter(std::span<const WordPattern> patterns);

  // The working state of one thread.
  class Run {
   public:
    // `text_bytes` sets how much backtracking all calls together may do. More than that is SF_ERROR_LIMIT.
    Run(const WordSplitter& splitter, size_t text_bytes, WordSink sink);

    // Gives the sink each word of `text`, which is valid UTF-8. None is empty.
    void split(std::string_view text) { split_from(0, text); }

   private:
    void split_from(size_t step, std::string_view text);
    bool search(const pcre2_real_code_8* code, std::string_view text, size_t start);

    const WordSplitter& splitter_;
    WordSink sink_;
    uint64_t spare_work_;
    Owned<pcre2_real_match_data_8> match_;
    Owned<pcre2_real_match_context_8> context_;
  };

 private:
  struct Step {
    Owned<pcre2_real_code_8> code;
    bool drops_unmatched;
  };

  std::vector<Step> steps_;
};

}  // namespace surefoot
