// The little that is read from a container's own bytes: what decides the module, and the cuts that the libraries pass
// without complaint. `start` is a file's first kContainerStartBytes, or all of a shorter one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace surefoot {

inline constexpr size_t kContainerStartBytes = 28;  // Up to the end of RF64's length.
inline constexpr size_t kMostOggPageBytes = 27 + (size_t{255} * 256);

bool is_wav(std::string_view start);
bool is_big_endian_wav(std::string_view start);
bool is_ogg(std::string_view start);
// Whether FFmpeg may need its end first: MP4, M4A, MOV, CAF and WavPack.
bool needs_seeking(std::string_view start);

// Whether it is a WAV that says it is longer than `size`.
bool is_cut_wav(std::string_view start, int64_t size);
// `end` is the last kMostOggPageBytes of an Ogg file.
bool ends_within_ogg_page(std::string_view end);

}  // namespace surefoot
