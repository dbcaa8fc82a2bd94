// The rows of sf_verify's report, and the words in which both the terminal and the page show them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace surefoot::cli {

struct VerifiedTensor {
  std::string name;
  std::string step;
  std::string scope;
  std::string status;
  std::string kernels;
  std::optional<uint32_t> layer;
  std::optional<double> ratio;     // Of the worst error to its tolerance. Infinite for a NaN.
  std::vector<std::string> cells;  // One for each heading.
};

struct VerifyRows {
  std::string title;
  bool passed = false;
  std::vector<std::string> headings;
  std::vector<VerifiedTensor> tensors;
  std::vector<std::pair<std::string, std::string>> summary;  // A label and a value.
};

VerifyRows rows_of_report(const std::string& report_json);

}  // namespace surefoot::cli
