#include "cli/verify_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "cli/output.h"

namespace surefoot::cli {
namespace {

using nlohmann::json;

std::string field(const json& object, const char* key) {
  return object.at(key).is_null() ? "" : object.at(key).get<std::string>();
}

// JSON has null for what is not finite.
std::string value_text(const json& value) {
  return value.is_null() ? "NaN or infinity" : fmt::format("{:.7g}", value.get<double>());
}

std::string error_text(const json& value) { return value.is_null() ? "-" : fmt::format("{:.1e}", value.get<double>()); }

VerifiedTensor tensor_from(const json& entry) {
  VerifiedTensor tensor{field(entry, "name"), field(entry, "step"), field(entry, "scope"), field(entry, "status")};
  for (const json& kernel : entry.at("kernels")) {
    tensor.kernels += (tensor.kernels.empty() ? "" : ", ") + kernel.get<std::string>();
  }
  if (!entry.at("layer").is_null()) tensor.layer = entry.at("layer").get<uint32_t>();
  const bool compared = !entry.at("worst").is_null();
  if (compared) {
    const json& ratio = entry.at("ratio");
    tensor.ratio = ratio.is_null() ? std::numeric_limits<double>::infinity() : ratio.get<double>();
  }
  const std::string weights = field(entry, "weights");
  tensor.cells = {tensor.name,
                  tensor.step,
                  fmt::format("{}x{}", entry.at("shape").at(0).get<size_t>(), entry.at("shape").at(1).get<size_t>()),
                  field(entry, "type"),
                  weights.empty() ? "-" : weights,
                  error_text(entry.at("max_error")),
                  error_text(entry.at("rms_error")),
                  compared ? entry.at("nan_count").dump() : "-",
                  error_text(entry.at("tolerance")),
                  compared ? fmt::format(fmt::runtime(*tensor.ratio < 100 ? "{:.2f}" : "{:.0e}"), *tensor.ratio) : "-",
                  tensor.status};
  return tensor;
}

void describe_divergence(const json& entry, VerifyRows& rows) {
  const VerifiedTensor tensor = tensor_from(entry);
  const std::string weights = field(entry, "weights");
  const json& worst = entry.at("worst");
  const size_t elements = entry.at("shape").at(0).get<size_t>() * entry.at("shape").at(1).get<size_t>();
  rows.summary.emplace_back("first wrong", fmt::format("{}, in the {} step", tensor.name, tensor.step));
  rows.summary.emplace_back("op", field(entry, "op") + (weights.empty() ? "" : " on " + weights + " weights"));
  if (!tensor.kernels.empty()) rows.summary.emplace_back("kernels", tensor.kernels);
  rows.summary.emplace_back("elements",
                            fmt::format("{} of {} are beyond tolerance", entry.at("beyond").dump(), elements));
  rows.summary.emplace_back("worst", fmt::format("row {}, column {} is {}, not {} within {}", worst.at("row").dump(),
                                                 worst.at("column").dump(), value_text(worst.at("actual")),
                                                 value_text(worst.at("expected")), error_text(worst.at("tolerance"))));
  if (worst.at("expected").is_null())
    rows.summary.emplace_back("", "so the fault is on the side that it is compared with");
}

void describe_first(const json& tensors, const std::string& status, VerifyRows& rows) {
  const auto first =
      std::find_if(tensors.begin(), tensors.end(), [&](const json& entry) { return field(entry, "status") == status; });
  if (first == tensors.end()) return;
  rows.summary.emplace_back(status, fmt::format("first {}: {}", field(*first, "name"), field(*first, "reason")));
}

}  // namespace

VerifyRows rows_of_report(const std::string& report_json) {
  const json report = json::parse(report_json);
  VerifyRows rows{.title = fmt::format("{} on {}", field(report, "model"), field(report, "device")),
                  .passed = report.at("passed").get<bool>(),
                  .headings = {"tensor", "step", "shape", "type", "weights", "max error", "RMS error", "NaNs",
                               "tolerance", "ratio", "status"}};
  for (const json& entry : report.at("tensors")) rows.tensors.push_back(tensor_from(entry));

  const std::string trace = field(report, "against_trace");
  std::string counts;
  for (const char* status : {"passed", "wrong", "unsupported", "skipped"}) {
    const auto count = report.at("counts").at(status).get<size_t>();
    if (count > 0) counts += fmt::format("{}{} {}", counts.empty() ? "" : ", ", count, status);
  }
  rows.summary = {{"model", field(report, "model")},
                  {"device", fmt::format("{} ({})", field(report, "device"), field(report, "device_name"))},
                  {"against", field(report, "against") + (trace.empty() ? "" : " in " + trace)},
                  {"steps", fmt::format("a prefill of {}, and a decode of one",
                                        count_text(report.at("tokens").size() - 1, "token"))},
                  {"tensors", counts}};
  describe_first(report.at("tensors"), "skipped", rows);
  describe_first(report.at("tensors"), "unsupported", rows);
  if (const json& first = report.at("first_divergence"); !first.is_null()) describe_divergence(first, rows);
  return rows;
}

}  // namespace surefoot::cli
