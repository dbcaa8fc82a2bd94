// verify.h for C++20, under the rules of surefoot.hpp.
#ifndef SUREFOOT_VERIFY_HPP
#define SUREFOOT_VERIFY_HPP

#include <optional>
#include <string>

#include "surefoot.hpp"
#include "verify.h"

namespace surefoot::inline v1 {

struct VerifyOptions {
  std::optional<std::string> against{};
  std::optional<std::string> against_trace{};
  std::optional<std::string> prompt{};
  std::optional<std::string> save_trace{};
};

struct Verification {
  bool passed = false;
  std::string json;
};

[[nodiscard]] inline Verification verify(const std::string& path, const ModelOptions& model_options = {},
                                         const VerifyOptions& options = {}) {
  sf_verify_options raw = SF_VERIFY_OPTIONS_INIT;
  raw.against = detail::c_string(options.against);
  raw.against_trace = detail::c_string(options.against_trace);
  raw.prompt = detail::c_string(options.prompt);
  raw.save_trace = detail::c_string(options.save_trace);
  int32_t passed = 0;
  detail::Owned<char> owned;
  detail::with_options(model_options, [&](const sf_model_options* raw_model_options) {
    char* json = nullptr;
    const sf_status status = sf_verify(detail::c_string(path), raw_model_options, &raw, &passed, &json);
    owned.reset(json);
    return status;
  });
  return {passed != 0, owned.get()};
}

[[nodiscard]] inline Verification compare_traces(const std::string& trace, const std::string& against_trace) {
  int32_t passed = 0;
  char* json = nullptr;
  detail::check(sf_compare_traces(detail::c_string(trace), detail::c_string(against_trace), &passed, &json));
  return {passed != 0, detail::Owned<char>(json).get()};
}

}  // namespace surefoot::inline v1

#endif  // SUREFOOT_VERIFY_HPP
