#include "audio/streams.h"

namespace surefoot {

Stream open_standard_input() {
  return {stdin, [](std::FILE*) { return 0; }};
}

Stream open_temporary_file() { return {std::tmpfile(), std::fclose}; }

bool seek_stream(std::FILE* stream, int64_t position) { return fseeko(stream, position, SEEK_SET) == 0; }

}  // namespace surefoot
