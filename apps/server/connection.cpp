#include "server/connection.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "server/words.h"

namespace surefoot::server {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxHeadBytes = 32768;
constexpr size_t kSlowestBytesPerSecond = 8192;  // Of a body.
constexpr auto kGlance = 100ms;                  // How often a wait looks whether the server is stopping.
constexpr auto kLongestLinger = 3s;

}  // namespace

bool Connection::await_head() {
  buffer_.erase(0, std::exchange(taken_, 0));
  if (has_served_) idle_since_ = Clock::now();
  deadline_ = Clock::now() + idle_timeout_;
  size_t line_start = 0;
  std::optional<size_t> length;
  for (bool may_skip = true;;) {
    // Some clients send a line break after a body.
    if (buffer_.starts_with("\r\n") && std::exchange(may_skip, false)) buffer_.erase(0, 2);
    if (buffer_ != "\r") length = find_head(line_start);
    if (length) break;
    const bool has_begun = !buffer_.empty();
    if (!fill()) {
      // A client that only kept its connection open would take a 408 for the answer to its next request.
      if (!is_late_ || (has_served_ && !has_begun)) return false;
      throw Failure(408, "request_timeout", "the request's headers did not arrive in time");
    }
    if (has_served_ && !has_begun) deadline_ = Clock::now() + idle_timeout_;
  }
  idle_since_ = Clock::time_point::max();
  has_served_ = true;
  allowance_ = *length;
  return true;
}

// Its length, once all of it is in the buffer. `line_start` keeps how far it has been looked at.
std::optional<size_t> Connection::find_head(size_t& line_start) {
  if (!buffer_.empty() && (buffer_[0] < 'A' || buffer_[0] > 'Z')) {
    throw Failure(400, "invalid_http", "the request is not plain HTTP/1.1");
  }
  for (;;) {
    const size_t end = buffer_.find('\n', line_start);
    if (std::min(end, buffer_.size()) >= kMaxHeadBytes) {
      throw Failure(431, "headers_too_large", fmt::format("the request's headers are over {} bytes", kMaxHeadBytes));
    }
    if (end == std::string::npos) return std::nullopt;
    const std::string_view line = std::string_view(buffer_).substr(line_start, end + 1 - line_start);
    if (!line.ends_with("\r\n")) throw Failure(400, "invalid_http", "a line of the request does not end in CR LF");
    if (line.size() == 2) return end + 1;
    // No route has ranges, and the parser matches them with a pattern that takes stack for each character.
    if (lower_case(line.substr(0, 6)) == "range:") {
      buffer_.erase(line_start, line.size());
    } else {
      line_start = end + 1;
    }
  }
}

void Connection::allow(size_t bytes) {
  allowance_ = bytes;
  deadline_ = Clock::now() + idle_timeout_;
}

ptrdiff_t Connection::read(std::span<char> into) {
  if (allowance_ == 0) return -1;
  if (taken_ == buffer_.size()) {
    buffer_.clear();
    taken_ = 0;
    if (!fill()) return -1;
    // Bytes buy time, so that a large body may take long but a trickle may not.
    const std::chrono::microseconds earned(buffer_.size() * 1'000'000 / kSlowestBytesPerSecond);
    deadline_ = std::min<Clock::time_point>(deadline_ + earned, Clock::now() + idle_timeout_);
  }
  const size_t count = buffer_.copy(into.data(), std::min(into.size(), allowance_), taken_);
  taken_ += count;
  allowance_ -= count;
  return static_cast<ptrdiff_t>(count);
}

bool Connection::fill() {
  std::array<char, 32768> block;
  while (client_.state() != Client::State::kDismissed) {
    if (Clock::now() >= deadline_) {
      is_late_ = true;
      return false;
    }
    const ptrdiff_t count = receive_some(socket_, block);
    if (count > 0) buffer_.append(block.data(), count);
    if (count != 0) return count > 0;
    await_socket(socket_, Direction::kIn, kGlance);
  }
  return false;
}

bool Connection::write(std::string_view bytes) {
  for (Clock::time_point progress = Clock::now(); !bytes.empty();) {
    const ptrdiff_t count = send_some(socket_, bytes);
    const bool is_present = client_.state() == Client::State::kPresent;
    if (count > 0) {
      bytes.remove_prefix(count);
      if (is_present) progress = Clock::now();
    } else if (count < 0 || Clock::now() - progress > (is_present ? idle_timeout_ : 1s)) {
      if (is_present) client_.drop(Client::State::kLeft);
      stop_both_ways(socket_);  // Whatever came next would follow a gap.
      return false;
    } else {
      await_socket(socket_, Direction::kOut, kGlance);
    }
  }
  return true;
}

void Connection::linger() {
  stop_sending(socket_);
  idle_since_ = Clock::now();
  deadline_ = Clock::now() + kLongestLinger;
  while (fill()) buffer_.clear();
}

}  // namespace surefoot::server
