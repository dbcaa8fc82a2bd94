#include "decoders/windows/container.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "decoders/samples.h"

namespace surefoot::decoder {
namespace {

using namespace std::string_view_literals;

constexpr size_t kStartBytes = size_t{64} << 10;

// The first bytes after any ID3 tags, which `place` is moved past.
std::string read_start(const sfa_source& source, int64_t& place) {
  Cursor cursor{source};
  for (;;) {
    std::string start(kStartBytes, '\0');
    start.resize(cursor.seek(place, SEEK_SET) < 0 ? 0 : cursor.read(start.data(), std::ssize(start)));
    if (start.size() < 10 || !start.starts_with("ID3")) return start;
    int64_t length = 0;
    for (const char digit : start.substr(6, 4)) length = (length << 7) | (digit & 0x7F);
    const bool has_footer = (start[5] & 0x10) != 0;
    place += length + (has_footer ? 20 : 10);
  }
}

// Of the frame of MPEG audio, layer II or III, that `bytes` starts with. 0 if they start with none.
size_t mpeg_frame_bytes(std::string_view bytes) {
  if (bytes.size() < 3 || bytes[0] != '\xFF' || (bytes[1] & 0xE0) != 0xE0) return 0;
  constexpr std::array<std::array<int, 16>, 3> kKilobits{{
      {0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},  // MPEG-1, layer II.
      {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},   // MPEG-1, layer III.
      {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},       // MPEG-2 and 2.5.
  }};
  constexpr std::array kRates{44100, 48000, 32000, 0};
  constexpr std::array kRateDivisors{4, 0, 2, 1};  // By the version's two bits.
  const int divisor = kRateDivisors[(bytes[1] >> 3) & 3];
  const int layer = 4 - ((bytes[1] >> 1) & 3);
  const int rate = kRates[(bytes[2] >> 2) & 3];
  if (divisor == 0 || rate == 0 || (layer != 2 && layer != 3)) return 0;
  const int kilobits = kKilobits[divisor == 1 ? layer - 2 : 2][(bytes[2] >> 4) & 15];
  const int samples = layer == 3 && divisor > 1 ? 576 : 1152;
  const int padding = (bytes[2] >> 1) & 1;
  return kilobits == 0 ? 0 : (samples * 125 * kilobits / (rate / divisor)) + padding;
}

// One frame's header could be chance.
bool starts_mpeg_audio(std::string_view bytes) {
  for (int frames = 0; frames < 3; ++frames) {
    const size_t length = mpeg_frame_bytes(bytes);
    if (length == 0 || length > bytes.size()) return false;
    bytes.remove_prefix(length);
  }
  return true;
}

// An MP4 is a row of boxes, each of which starts with its length and its type. A recorder writes the index last.
bool has_whole_index(const sfa_source& source, int64_t place) {
  Cursor cursor{source};
  for (std::array<uint8_t, 16> box{}; cursor.seek(place, SEEK_SET) >= 0 && cursor.read(box.data(), 16) == 16;) {
    const auto left = static_cast<uint64_t>(source.size - place);
    uint64_t length = unsigned_of(std::span(box).first(4), true);
    if (length <= 1) length = length == 0 ? left : unsigned_of(std::span(box).last(8), true);
    if (length < 8 || length > left) return false;
    if (std::ranges::equal(std::span(box).subspan(4, 4), "moov"sv)) return true;
    place += static_cast<int64_t>(length);
  }
  return false;
}

std::optional<Container> container_of(const std::string& start) {
  const auto from = [&](size_t at) { return std::string_view(start).substr(std::min(at, start.size())); };
  const auto has = [&](size_t at, std::string_view mark) { return from(at).starts_with(mark); };
  // Of packets of a fixed length, which each begin with "G".
  const auto has_packets = [&](size_t first, size_t length) {
    return std::ranges::all_of(std::array{0U, 1U, 2U, 3U, 4U},
                               [&](size_t n) { return has(first + (n * length), "G"); });
  };
  for (const std::string_view box : {"ftyp", "moov", "mdat", "free", "wide"}) {
    if (has(4, box)) return Container{"MP4", L"audio.mp4", 600, true};
  }
  if (has(0, "RIFF") && has(8, "WAVE")) return Container{"WAV", L"audio.wav"};
  if (has(0, "RIFF") && has(8, "AVI ")) return Container{"AVI", L"audio.avi", 600};
  if (has(0, "fLaC")) return Container{"FLAC", L"audio.flac", 600, true};
  if (has(0, "OggS")) return Container{"Ogg", L"audio.ogg"};
  if (has(0, "#!AMR")) return Container{"AMR", L"audio.amr"};
  if (has(0, "\x30\x26\xB2\x75\x8E\x66\xCF\x11")) return Container{"Windows Media", L"audio.asf", 600};
  if (has(0, "\x1A\x45\xDF\xA3")) return Container{"Matroska", L"audio.mkv", 600};
  if (has(0, "\0\0\1\xBA"sv)) return Container{"MPEG", L"audio.mpg", 10};
  if (has_packets(0, 188)) return Container{"MPEG-TS", L"audio.ts", 10};
  if (has_packets(4, 192)) return Container{"MPEG-TS", L"audio.m2ts", 10};
  if (has(0, "\x0B\x77")) return Container{"AC-3", L"audio.ac3"};
  if (has(0, "\xFF") && start.size() > 1 && (start[1] & 0xF6) == 0xF0) return Container{"AAC", L"audio.aac"};
  // These may hold MP3 frames, but in pieces.
  if (has(0, "FLV") || has(0, "caff")) return std::nullopt;
  // Padding may come first, or the rest of a frame where it was cut from a broadcast.
  for (size_t at = 0; at < start.size(); ++at) {
    if (starts_mpeg_audio(from(at)))
      return Container{.name = "MP3", .file_name = L"audio.mp3", .start = static_cast<int64_t>(at)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Container> recognise_container(const sfa_source& source) {
  int64_t place = 0;
  std::optional<Container> container = container_of(read_start(source, place));
  if (!container) return std::nullopt;
  container->start += place;
  if (container->name == "MP4"sv && !has_whole_index(source, place)) {
    fail(SF_ERROR_CORRUPT, "the MP4 file is cut or damaged: it has no index, like a recording that was never finished");
  }
  return container;
}

}  // namespace surefoot::decoder
