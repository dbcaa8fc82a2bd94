// The verdict on each record, and on a whole run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verify/comparison.h"
#include "verify/record.h"

namespace surefoot::verification {

enum class Status { kPassed, kWrong, kUnsupported, kSkipped };

struct Finding {
  Label label;
  std::vector<std::string> kernels;
  size_t rows = 0;
  size_t columns = 0;
  Status status = Status::kPassed;
  std::string reason;                    // Why it is unsupported or skipped.
  std::optional<Comparison> comparison;  // If both sides have values.
};

// Holds a record against another of the same shape and the same inputs. Their tolerances add up.
Finding judge(const Record& record, const Record& against);

struct Report {
  Subject subject;
  std::string against;            // A device,
  std::string against_trace;      // and the file that holds its results, if one does.
  std::vector<Finding> findings;  // In the order of the model's ops.

  // Nothing is wrong, and the device lacks no op.
  [[nodiscard]] bool passed() const;
  [[nodiscard]] const Finding* first_divergence() const;
  // As docs/verify.md has it.
  [[nodiscard]] std::string json() const;
};

}  // namespace surefoot::verification
