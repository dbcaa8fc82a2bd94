// A GPU's latest trouble on any model, for the questions that name no model.
#pragma once

#include "devices/catalog.h"
#include "devices/events.h"
#include "devices/verdicts.h"

namespace surefoot {

class GpuRecord {
 public:
  GpuRecord(const Verdict& gpu, const std::filesystem::path& cache);

  void note_setback(const Setback& setback);
  // A model has loaded, with the variants that `memo` leaves.
  void note_pass(const Memo& memo);

  // Gives each trouble its event. False if the last thing that it did was to fail, and it is not due another try.
  [[nodiscard]] bool tell(const Events& events) const;

 private:
  std::string id_;
  Verdicts verdicts_;
  std::string key_;
  Memo memo_;
};

// For a `memo` with features off.
Event dropped_variants(const Memo& memo, const std::string& gpu);
Event layers_disabled(std::string_view subject, const std::string& fault, const std::string& gpu);

}  // namespace surefoot
