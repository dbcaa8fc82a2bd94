// Finds the GPUs. Each driver is asked in a worker of its own, all at once, and what it says or does is remembered.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "devices/background.h"
#include "devices/catalog.h"
#include "devices/events.h"
#include "devices/request.h"

namespace surefoot {

class Discovery {
 public:
  // kRemembered starts no driver that listed its devices lately, so their free memory is as it was then.
  enum class Listing { kFresh, kRemembered };

  Discovery(DeviceRequest request, Listing listing) : request_(std::move(request)), listing_(listing) {}

  // A verdict on each device of an API such as "vulkan", and on each driver that failed. Where there are none, one
  // verdict has the API's name as its id and says why. Only the first call for an API asks, and has events.
  const std::vector<Verdict>& gpus(std::string_view api, const Events& events);

  // Those of every API that this build has.
  std::vector<Verdict> all_gpus(const Events& events);
  // In its place where no driver may be started: one verdict for each back end.
  [[nodiscard]] std::vector<Verdict> unasked() const;

  // It lasts as long as this does.
  Background& background() { return background_; }

 private:
  [[nodiscard]] bool lacks_module(std::string_view api) const;
  std::vector<Verdict> find(std::string_view api, const Events& events);

  DeviceRequest request_;
  Listing listing_;
  std::map<std::string, std::vector<Verdict>, std::less<>> found_;
  Background background_;
};

}  // namespace surefoot
