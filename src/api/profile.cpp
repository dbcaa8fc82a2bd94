// Where a model's time went, and what its GPU was asked to do.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/boundary.h"

namespace surefoot::api {
namespace {

using ProfileJson = nlohmann::ordered_json;

std::string text_of(const ProfileJson& json) {
  return json.dump(-1, ' ', false, ProfileJson::error_handler_t::replace);
}

const char* phase_name(Profile::Phase phase) { return phase == Profile::kPrefill ? "prefill" : "decode"; }

double seconds_in(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

ProfileJson summary_of(const Profile& profile, Profile::Phase phase) {
  std::vector<std::pair<Profile::Label, Profile::Total>> rows;
  for (const auto& row : profile.totals()) {
    if (row.first.phase == phase) rows.emplace_back(row);
  }
  std::ranges::sort(rows, std::greater(), [](const auto& row) { return row.second.nanoseconds; });
  ProfileJson ops = ProfileJson::array();
  for (const auto& [label, total] : rows) {
    ops.push_back({{"op", label.ops},
                   {"kernel", label.kernel},
                   {"device", label.device},
                   {"calls", total.calls},
                   {"seconds", seconds_in(total.nanoseconds)}});
  }
  const Profile::Steps& steps = profile.steps(phase);
  return {{"steps", steps.total.calls},
          {"tokens", steps.tokens},
          {"seconds", seconds_in(steps.total.nanoseconds)},
          {"ops", ops}};
}

std::string report_on_profile(Executor& executor) {
  ProfileJson report = {{"counters", nullptr}};
  if (const std::optional<sfp_counters> counters = executor.gpu_counters()) {
    report["counters"] = {{"submissions", counters->submissions},
                          {"dispatches", counters->dispatches},
                          {"allocations", counters->allocations},
                          {"recordings", counters->recordings},
                          {"weight_bytes_read", counters->weight_bytes_read}};
  }
  const Profile profile = executor.profile();
  for (const Profile::Phase phase : {Profile::kPrefill, Profile::kDecode}) {
    report[phase_name(phase)] = summary_of(profile, phase);
  }
  report["untraced"] = profile.dropped_slices();
  return text_of(report);
}

// In the Trace Event Format, whose times are microseconds. Each event is written as it is made, since a tree of them
// all would take several times the text's memory.
std::string trace_of(const Profile& profile) {
  std::string events = text_of({{"name", "process_name"}, {"ph", "M"}, {"pid", 1}, {"args", {{"name", "surefoot"}}}});
  const auto add = [&](const ProfileJson& event) { events.append(",\n").append(text_of(event)); };
  std::map<std::string, size_t> tracks;
  for (const Profile::Slice& slice : profile.slices()) {
    const Profile::Label& label = profile.label(slice);
    const bool is_step = label.device.empty();
    const auto [track, is_new] = tracks.try_emplace(label.device, tracks.size() + 1);
    if (is_new) {
      add({{"name", "thread_name"},
           {"ph", "M"},
           {"pid", 1},
           {"tid", track->second},
           {"args", {{"name", is_step ? "steps" : label.device}}}});
    }
    ProfileJson event = {{"name", is_step             ? phase_name(label.phase)
                                  : label.ops.empty() ? label.kernel
                                                      : label.ops},
                         {"cat", phase_name(label.phase)},
                         {"ph", "X"},
                         {"ts", static_cast<double>(slice.start_ns) / 1e3},
                         {"dur", static_cast<double>(slice.duration_ns) / 1e3},
                         {"pid", 1},
                         {"tid", track->second}};
    if (!is_step) event["args"]["kernel"] = label.kernel;
    add(event);
  }
  return formatted("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{}\n]}}", events);
}

}  // namespace
}  // namespace surefoot::api

using namespace surefoot::api;

sf_status sf_model_get_profile(const sf_model* model, char** json) {
  return attempt([&] {
    char*& result = output(json, "json");
    result = hand_over(report_on_profile(*Held(model, "model")->model->executor));
  });
}

sf_status sf_model_get_timeline(const sf_model* model, char** json) {
  return attempt([&] {
    char*& result = output(json, "json");
    result = hand_over(trace_of(Held(model, "model")->model->executor->profile()));
  });
}
