// The C table of an audio module.

#include <cstring>

#include "base/guard.h"
#include "decoders/stream.h"

namespace surefoot::decoder {
namespace {

template <typename Action>
sf_status with_reason(sfp_reason* reason, const Action& action) {
  return guarded(action, [&](const char* message) { std::snprintf(reason->text, sizeof reason->text, "%s", message); });
}

constexpr sfa_decoder kTable = {SFA_VERSION,
                                [](const sfa_source* source, sfa_stream** stream, sfp_reason* reason) {
                                  return with_reason(reason, [&] { *stream = open_stream(*source).release(); });
                                },
                                [](sfa_stream* stream, sfa_block* block, sfp_reason* reason) {
                                  return with_reason(reason, [&] { *block = stream->read(); });
                                },
                                [](sfa_stream* stream) { delete stream; }};

}  // namespace
}  // namespace surefoot::decoder

#ifdef _WIN32
#define SUREFOOT_EXPORT __declspec(dllexport)
#else
#define SUREFOOT_EXPORT __attribute__((visibility("default")))
#endif

extern "C" SUREFOOT_EXPORT const sfa_decoder* sfa_get_decoder() { return &surefoot::decoder::kTable; }
