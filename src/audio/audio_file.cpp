#include "audio/audio_file.h"

#include <map>
#include <mutex>
#include <utility>

#include "audio/audio_source.h"
#include "audio/modules.h"
#include "base/error.h"
#include "base/library.h"
#include "base/path.h"
#include "surefoot/audio_plugin.h"

namespace surefoot {
namespace {

namespace fs = std::filesystem;

// A module stays loaded, since the libraries behind FFmpeg do not all survive being unloaded.
const sfa_decoder& decoder_in(const fs::path& folder, std::string_view name) {
  static std::mutex mutex;
  static auto& loaded = *new std::map<fs::path, Library>;
  const fs::path path = folder / module_file_name(name);
  const std::scoped_lock lock(mutex);
  const Library& library = loaded.try_emplace(path, path).first->second;
  const sfa_decoder& decoder = *reinterpret_cast<sfa_entry_point>(library.symbol("sfa_get_decoder"))();
  if (decoder.version != SFA_VERSION) fail(SF_ERROR_DEVICE, "{} is of another version of Surefoot", to_utf8(path));
  return decoder;
}

}  // namespace

// One module's reading of a source, which has its first block.
class AudioFile::Decoding {
 public:
  Decoding(const sfa_decoder& decoder, AudioSource& source) : decoder_(decoder), stream_(nullptr, decoder.close) {
    source.seek(0);
    sfa_stream* opened = nullptr;
    check(decoder.open(&source.table(), &opened, &reason_));
    stream_.reset(opened);
    advance();
    if (block.frames > 0) return;
    const bool promises_audio = block.stated_seconds > 0 && block.is_guessed == 0;
    if (promises_audio || block.is_damaged != 0 || source.is_cut()) {
      fail(SF_ERROR_CORRUPT, "the file is cut or damaged before any audio");
    }
    fail(SF_ERROR_CORRUPT, "it holds no audio");
  }

  void advance() {
    check(decoder_.read(stream_.get(), &block, &reason_));
    if (block.frames > 0) check_pcm_format(block.rate, block.channels);
  }

  sfa_block block = {};

 private:
  void check(sf_status status) const {
    if (status != SF_OK) fail(status, "{}", std::string_view(reason_.text));
  }

  const sfa_decoder& decoder_;
  std::unique_ptr<sfa_stream, void (*)(sfa_stream*)> stream_;
  sfp_reason reason_ = {};
};

AudioFile::AudioFile(const fs::path& path, const fs::path& module_folder,
                     const std::shared_ptr<const std::atomic<bool>>& cancel)
    : name_(to_utf8(path)) {
  try {
    source_ = std::make_unique<AudioSource>(path, cancel);
    start_decoding(module_folder);
  } catch (const Error& error) {
    fail(error.status(), "{}: {}", name_, error.what());
  }
  stated_seconds_ = decoding_->block.stated_seconds;
}

AudioFile::~AudioFile() = default;

void AudioFile::start_decoding(const fs::path& module_folder) {
  std::optional<Error> refusal;
  std::string absence;  // What a module that did not load is needed for, and why it did not.
  for (const AudioModule& module : modules_for(*source_)) {
    if (module.stands_in && refusal) break;
    try {
      const sfa_decoder& decoder = decoder_in(module_folder, module.name);
      if (module.needs_seeking) source_->make_seekable();
      decoding_ = std::make_unique<Decoding>(decoder, *source_);
      return;
    } catch (const Error& error) {
      source_->require_readable();
      if (error.status() == SF_ERROR_DEVICE) {
        if (!module.advice.empty()) absence += formatted(". {}: {}", module.advice, error.what());
        continue;
      }
      if (!refusal) refusal = error;
      const bool may_suit_next = (error.status() == SF_ERROR_CORRUPT && module.hands_on_damaged) ||
                                 (error.status() == SF_ERROR_UNSUPPORTED && module.hands_on_unknown);
      if (!may_suit_next || !source_->can_seek()) break;
    }
  }
  if (!refusal) fail(SF_ERROR_UNSUPPORTED, "no module that decodes audio of this kind could be loaded{}", absence);
  if (refusal->status() != SF_ERROR_UNSUPPORTED) fail(refusal->status(), "{}", refusal->what());
  if (source_->is_cut()) fail(SF_ERROR_CORRUPT, "the file is cut, and what is there cannot be decoded");
  fail(SF_ERROR_UNSUPPORTED, "{}{}", refusal->what(), absence);
}

std::optional<Pcm> AudioFile::read() {
  const sfa_block& block = decoding_->block;
  try {
    if (!std::exchange(has_unread_block_, false) && block.frames > 0 && failure_.empty()) decoding_->advance();
    source_->require_readable();
  } catch (const Error& error) {
    if (error.status() == SF_CANCELLED) throw;
    failure_ = error.what();
  }
  if (block.frames == 0 || !failure_.empty()) return std::nullopt;
  seconds_ += static_cast<double>(block.frames) / block.rate;
  return Pcm{{block.samples, block.frames * block.channels}, block.rate, block.channels};
}

std::string AudioFile::damage() const {
  constexpr double kPadding = 0.25;  // A codec's own delay may count in the stated length.
  const sfa_block& block = decoding_->block;
  if (!failure_.empty()) return formatted("only {:.1f} seconds of {} could be read: {}", seconds_, name_, failure_);
  if (block.is_guessed == 0 && seconds_ + kPadding < stated_seconds_) {
    return formatted("{} is cut or damaged: {:.1f} of its {:.1f} seconds could be read", name_, seconds_,
                     stated_seconds_);
  }
  if (block.is_damaged == 0 && !source_->is_cut()) return "";
  return formatted("{} is cut or damaged: {:.1f} seconds of it could be read", name_, seconds_);
}

}  // namespace surefoot
