// decode_audio MODULE-FOLDER FILE...
//
// For each file it writes a line "STATUS RATE CHANNELS SAMPLES HEARD MESSAGE", and then that many floats: the file's
// own samples, and those that Whisper would hear. With a status of 0, the message is the warning.

#include <cstdio>
#include <future>
#include <span>
#include <vector>

#include "audio/audio_file.h"
#include "base/error.h"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#include <objbase.h>
#endif

namespace surefoot {
namespace {

void write_samples(AudioFile& file) {
  Resampler resampler;
  std::vector<float> samples;
  std::vector<float> heard;
  Pcm last;
  while (const std::optional<Pcm> block = file.read()) {
    last = *block;
    samples.insert(samples.end(), last.samples.begin(), last.samples.end());
    resampler.push(last, heard);
  }
  resampler.flush(heard);
  std::printf("0 %u %u %zu %zu %s\n", last.rate, last.channels, samples.size(), heard.size(), file.damage().c_str());
  std::fwrite(samples.data(), sizeof(float), samples.size(), stdout);
  std::fwrite(heard.data(), sizeof(float), heard.size(), stdout);
}

// As an app may, it opens and closes a file on one thread and reads it on another.
void decode_files(const std::vector<std::filesystem::path>& arguments) {
  for (const std::filesystem::path& path : std::span(arguments).subspan(2)) {
    try {
      AudioFile file(path, arguments[1]);
      std::async(std::launch::async, [&] { write_samples(file); }).get();
    } catch (const Error& error) {
      std::printf("%d 0 0 0 0 %s\n", error.status(), error.what());
    }
  }
}

}  // namespace
}  // namespace surefoot

#ifdef _WIN32
// Its thread is in a single-threaded apartment, as a window's is, and must be left there.
int wmain(int argc, wchar_t** argv) {
  _setmode(_fileno(stdout), _O_BINARY);
  CoInitializeEx(nullptr, COINIT_APARTMENTTHREADED);
  surefoot::decode_files({argv, argv + argc});
  return CoInitializeEx(nullptr, COINIT_APARTMENTTHREADED) == S_FALSE ? 0 : 1;
}
#else
int main(int argc, char** argv) { surefoot::decode_files({argv, argv + argc}); }
#endif
