#include "verify/report.h"

#include <algorithm>
#include <array>
#include <functional>
#include <nlohmann/json.hpp>

namespace surefoot::verification {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array kStatusNames = {"passed", "wrong", "unsupported", "skipped"};

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json json_of(const Finding& finding) {
  const Label& label = finding.label;
  Json entry = {{"name", label.name},
                {"step", label.step},
                {"scope", label.scope},
                {"op", label.op},
                {"layer", label.layer ? Json(*label.layer) : Json()},
                {"shape", {finding.rows, finding.columns}},
                {"type", label.type},
                {"weights", or_null(label.weights)},
                {"kernels", finding.kernels},
                {"status", kStatusNames.at(static_cast<size_t>(finding.status))},
                {"reason", or_null(finding.reason)}};
  const Comparison found = finding.comparison.value_or(Comparison{});
  const Json figures = {{"max_error", found.max_error},
                        {"rms_error", found.rms_error},
                        {"nan_count", found.not_finite},
                        {"tolerance", found.tolerance},
                        {"beyond", found.beyond},
                        {"ratio", found.ratio},
                        {"coverage", found.coverage},
                        {"worst",
                         {{"row", found.worst.index / finding.columns},
                          {"column", found.worst.index % finding.columns},
                          {"actual", found.worst.actual},
                          {"expected", found.worst.expected},
                          {"tolerance", found.worst.tolerance}}}};
  for (const auto& figure : figures.items()) entry[figure.key()] = finding.comparison ? figure.value() : Json();
  return entry;
}

}  // namespace

Finding judge(const Record& record, const Record& against) {
  Finding finding{record.label, record.kernels, record.baseline.rows(), record.baseline.columns};
  if (record.absence) {
    finding.status = record.absence->unsupported ? Status::kUnsupported : Status::kSkipped;
    finding.reason = record.absence->reason;
    return finding;
  }
  if (against.absence) {
    finding.status = Status::kSkipped;
    finding.reason = "the other device gave nothing to compare with, as " + against.absence->reason;
    return finding;
  }

  std::vector<float> tolerances = record.tolerances.values;
  std::ranges::transform(tolerances, against.tolerances.values, tolerances.begin(), std::plus());
  const Comparison& found =
      finding.comparison.emplace(compare(record.values.values, against.values.values, tolerances));
  if (found.beyond > 0) {
    finding.status = Status::kWrong;
  } else if (found.coverage == 0) {
    finding.status = Status::kSkipped;
    finding.reason = "rounding alone could account for any result, even zeros";
  }
  return finding;
}

bool Report::passed() const {
  return std::ranges::none_of(findings, [](const Finding& finding) {
    return finding.status == Status::kWrong || finding.status == Status::kUnsupported;
  });
}

const Finding* Report::first_divergence() const {
  const auto found = std::ranges::find(findings, Status::kWrong, &Finding::status);
  return found == findings.end() ? nullptr : &*found;
}

std::string Report::json() const {
  const Finding* first = first_divergence();
  Json report = {{"passed", passed()},
                 {"model", subject.model},
                 {"device", subject.device},
                 {"device_name", subject.device_name},
                 {"against", against},
                 {"against_trace", or_null(against_trace)},
                 {"tokens", subject.tokens},
                 {"counts", Json::object()},
                 {"first_divergence", first != nullptr ? json_of(*first) : Json()},
                 {"tensors", Json::array()}};
  for (size_t status = 0; status < kStatusNames.size(); ++status) {
    report["counts"][kStatusNames[status]] =
        std::ranges::count(findings, static_cast<Status>(status), &Finding::status);
  }
  for (const Finding& finding : findings) report["tensors"].push_back(json_of(finding));
  return report.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace surefoot::verification
