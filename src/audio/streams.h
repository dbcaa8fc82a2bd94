// The C streams that an audio source needs of the system, all binary. One that is empty leaves its cause in errno.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>

namespace surefoot {

using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// Closing it leaves standard input open.
Stream open_standard_input();

// To write and to read. It goes when it is closed, or when the process ends.
Stream open_temporary_file();

bool seek_stream(std::FILE* stream, int64_t position);

}  // namespace surefoot
