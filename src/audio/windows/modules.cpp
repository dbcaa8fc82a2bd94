#include "audio/modules.h"

#include "audio/containers.h"

namespace surefoot {

// Media Foundation is not in every edition, reads no pipe, and knows Ogg only with an extension from the Store.
std::vector<AudioModule> modules_for(const AudioSource& source) {
  const AudioModule system{.name = "media-foundation",
                           .needs_seeking = true,
                           .advice =
                               "Formats other than plain WAV and Ogg need Media Foundation, which an N edition of "
                               "Windows gets with the Media Feature Pack, under Optional features in Settings"};
  if (is_wav(source.start())) return {AudioModule{.name = "wav", .hands_on_unknown = true}, system};
  if (is_ogg(source.start())) return {AudioModule{.name = "ogg", .hands_on_unknown = true}, system};
  return {system};
}

}  // namespace surefoot
