// What the sequences of one model have in the KV cache, so that one whose prompt starts alike need not evaluate that
// again. It holds no page itself: a sequence withdraws its offer of one before it lets go of it. Any thread may call.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

namespace surefoot {

// The start of a sequence. Only those of one era, and turned by the same frequencies, are alike.
struct Prefix {
  uint64_t era = 0;
  bool turns_long = false;
  std::span<const int32_t> tokens;
  std::span<const uint32_t> pages;
};

class Prefixes {
 public:
  class Offer {
   public:
    explicit Offer(Prefixes& prefixes);
    ~Offer();
    Offer(const Offer&) = delete;
    Offer& operator=(const Offer&) = delete;

    // To all of `prefix`, which starts with what is on offer.
    void extend(const Prefix& prefix);
    void truncate(size_t length) noexcept;

   private:
    friend Prefixes;

    Prefixes& prefixes_;
    uint64_t era_ = 0;
    bool turns_long_ = false;
    std::vector<int32_t> tokens_;
    std::vector<uint32_t> pages_;
  };

  // Calls `take` with the longest start of `wanted` that is on offer, if that is well past the `held` tokens which the
  // caller has, and says whether it did. Its pages are held until `take` returns.
  bool find(const Prefix& wanted, size_t held, const std::function<void(const Prefix&)>& take);

 private:
  std::mutex mutex_;  // Guards the offers too.
  std::vector<const Offer*> offers_;
};

}  // namespace surefoot
