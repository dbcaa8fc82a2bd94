#include "audio/modules.h"

#include "audio/containers.h"

namespace surefoot {

// FFmpeg takes a tenth of a second and 30 MB to load, which a WAV file can do without unless it has outgrown its 32-bit
// lengths, and it misreads big-endian ones. For all else, libsndfile stands in where FFmpeg is absent or finds a file
// damaged. A machine with neither still reads plain WAV.
std::vector<AudioModule> modules_for(const AudioSource& source) {
  const std::string_view start = source.start();
  const AudioModule sndfile{.name = "sndfile",
                            .needs_seeking = true,
                            .hands_on_damaged = true,
                            .hands_on_unknown = true,
                            .advice = "FLAC, MP3, Ogg and compressed WAV need libsndfile or FFmpeg"};
  const AudioModule ffmpeg{.name = "ffmpeg",
                           .needs_seeking = needs_seeking(start),
                           .hands_on_damaged = !is_ogg(start),  // libsndfile leaks memory when it fails to open Vorbis.
                           .advice = "Formats other than WAV, FLAC, MP3 and Ogg need the FFmpeg module"};
  const AudioModule wav{.name = "wav", .stands_in = true};
  if (is_big_endian_wav(start) || (is_wav(start) && source.can_seek() && source.table().size <= UINT32_MAX)) {
    return {sndfile, ffmpeg, wav};
  }
  if (is_wav(start)) return {ffmpeg, sndfile, wav};
  return {ffmpeg, sndfile};
}

}  // namespace surefoot
