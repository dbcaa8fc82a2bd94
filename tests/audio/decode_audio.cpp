// decode_audio MODULE-FOLDER FILE...
//
// For each file it writes a line "STATUS RATE CHANNELS SAMPLES HEARD MESSAGE", and then that many floats: the file's
// own samples, and those that Whisper would hear. With a status of 0, the message is the warning.

#include <cstdio>
#include <span>
#include <vector>

#include "audio/audio_file.h"
#include "base/error.h"

int main(int argc, char** argv) {
  using namespace surefoot;
  for (const char* path : std::span(argv, argc).subspan(2)) {
    try {
      AudioFile file(path, argv[1]);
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
      std::printf("0 %u %u %zu %zu %s\n", last.rate, last.channels, samples.size(), heard.size(),
                  file.damage().c_str());
      std::fwrite(samples.data(), sizeof(float), samples.size(), stdout);
      std::fwrite(heard.data(), sizeof(float), heard.size(), stdout);
    } catch (const Error& error) {
      std::printf("%d 0 0 0 0 %s\n", error.status(), error.what());
    }
  }
}
