#include "runtime/page_table.h"

namespace surefoot {
namespace {

size_t pages_for(size_t positions) { return (positions + SFP_PAGE_TOKENS - 1) / SFP_PAGE_TOKENS; }

}  // namespace

PageTable::PageTable(Executor& executor, Executor::Era era, std::span<const uint32_t> pages)
    : executor_(&executor), era_(era), pages_(pages.begin(), pages.end()) {
  for (const uint32_t page : pages_) executor_->share_page(era_, page);
}

PageTable& PageTable::operator=(PageTable other) noexcept {
  std::swap(executor_, other.executor_);
  std::swap(era_, other.era_);
  pages_.swap(other.pages_);
  return *this;
}

void PageTable::prepare(size_t length, size_t new_length, const Control& control) {
  if (length % SFP_PAGE_TOKENS != 0) {
    uint32_t& page = pages_[length / SFP_PAGE_TOKENS];
    page = executor_->make_page_private(era_, page, control);
  }
  executor_->take_pages(era_, pages_, pages_for(new_length), control);
}

void PageTable::truncate(size_t length) noexcept {
  for (; pages_.size() > pages_for(length); pages_.pop_back()) executor_->release_page(era_, pages_.back());
}

}  // namespace surefoot
