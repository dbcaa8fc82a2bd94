#include "runtime/prefixes.h"

#include <algorithm>

#include "surefoot/plugin.h"

namespace surefoot {

Prefixes::Offer::Offer(Prefixes& prefixes) : prefixes_(prefixes) {
  const std::scoped_lock lock(prefixes_.mutex_);
  prefixes_.offers_.push_back(this);
}

Prefixes::Offer::~Offer() {
  const std::scoped_lock lock(prefixes_.mutex_);
  std::erase(prefixes_.offers_, this);
}

void Prefixes::Offer::extend(const Prefix& prefix) {
  const std::scoped_lock lock(prefixes_.mutex_);
  era_ = prefix.era;
  turns_long_ = prefix.turns_long;
  pages_.assign(prefix.pages.begin(), prefix.pages.end());
  tokens_.insert(tokens_.end(), prefix.tokens.begin() + std::ssize(tokens_), prefix.tokens.end());
}

void Prefixes::Offer::truncate(size_t length) noexcept {
  const std::scoped_lock lock(prefixes_.mutex_);
  if (length < tokens_.size()) tokens_.resize(length);
}

bool Prefixes::find(const Prefix& wanted, size_t held, const std::function<void(const Prefix&)>& take) {
  // For fewer, copying the last page is not worth it.
  constexpr size_t kFewestTokens = 16;
  const size_t least = held + kFewestTokens;
  if (wanted.tokens.size() < least) return false;
  const std::scoped_lock lock(mutex_);
  const Offer* best = nullptr;
  size_t longest = 0;
  for (const Offer* offer : offers_) {
    if (offer->era_ != wanted.era || offer->turns_long_ != wanted.turns_long) continue;
    const size_t length = std::ranges::mismatch(offer->tokens_, wanted.tokens).in1 - offer->tokens_.begin();
    if (length < least || length <= longest) continue;
    best = offer;
    longest = length;
  }
  if (best == nullptr) return false;
  take({wanted.era, wanted.turns_long, wanted.tokens.first(longest),
        std::span(best->pages_).first((longest + SFP_PAGE_TOKENS - 1) / SFP_PAGE_TOKENS)});
  return true;
}

}  // namespace surefoot
