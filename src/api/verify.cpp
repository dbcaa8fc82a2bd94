// Verifying devices, and comparing their traces.

#include "surefoot/verify.h"

#include "api/boundary.h"
#include "base/path.h"
#include "verify/verify.h"

namespace surefoot::api {
namespace {

template <typename Check>
sf_status hand_over_report(int32_t* passed, char** json, const Check& check) {
  if (passed != nullptr) *passed = 0;
  if (json != nullptr) *json = nullptr;
  return attempt([&] {
    const verification::Report report = check();
    if (json != nullptr) *json = hand_over(report.json());
    if (passed != nullptr) *passed = report.passed() ? 1 : 0;
  });
}

}  // namespace
}  // namespace surefoot::api

using namespace surefoot;
using namespace surefoot::api;

sf_status sf_verify(const char* path, const sf_model_options* model_options, const sf_verify_options* options,
                    int32_t* passed, char** json) {
  return hand_over_report(passed, json, [&] {
    const sf_verify_options given = read_options(options, sf_verify_options SF_VERIFY_OPTIONS_INIT);
    const ModelOptions model = api::model_options(model_options);
    verification::Options own{model.device, model.conversion, model.control, model.kv_cache};
    if (names_in(own.device).front() == "auto") {
      std::vector<Contestant> ranking;
      const auto discovery = std::make_shared<Discovery>(own.device, Discovery::Listing::kRemembered);
      const Pipeline chosen = preview_placement(network_at(required(path, "path"), model), model.placement(), discovery,
                                                {own.control.cancel}, ranking);
      own.device.order = chosen.leader().verdict.id;
    }
    if (given.against != nullptr) own.against = given.against;
    if (given.against_trace != nullptr) own.against_trace = to_path(given.against_trace);
    if (given.prompt != nullptr) own.prompt = given.prompt;
    if (given.save_trace != nullptr) own.save = to_path(given.save_trace);
    return verification::verify_model(to_path(required(path, "path")), own);
  });
}

sf_status sf_compare_traces(const char* trace, const char* against_trace, int32_t* passed, char** json) {
  return hand_over_report(passed, json, [&] {
    return verification::compare_traces(to_path(required(trace, "trace")),
                                        to_path(required(against_trace, "against_trace")));
  });
}
