// The edge of a C ABI, which no exception may cross.
#pragma once

#include <exception>
#include <new>

#include "base/error.h"

namespace surefoot {

// Runs `action`. If that throws, passes a message to `report`, which must not throw, and returns the status.
template <typename Action, typename Report>
sf_status guarded(const Action& action, const Report& report) noexcept {
  try {
    action();
    return SF_OK;
  } catch (const Error& error) {
    report(error.what());
    return error.status();
  } catch (const std::bad_alloc&) {
    report("out of memory");
    return SF_ERROR_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    report(error.what());
    return SF_ERROR_INTERNAL;
  } catch (...) {
    report("an unknown exception");
    return SF_ERROR_INTERNAL;
  }
}

}  // namespace surefoot
