// `surefoot transcribe`: recordings to text or subtitles. One that fails does not stop the others.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <optional>

#include "cli/commands.h"
#include "cli/input.h"
#include "cli/loading.h"
#include "cli/output.h"
#include "cli/profile.h"
#include "cli/system.h"
#include "cli/terminal.h"
#include "cli/transcript.h"

namespace surefoot::cli {
namespace {

namespace fs = std::filesystem;

struct FileFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::string format_of(const Arguments& arguments) {
  std::string format = arguments.transcribe.format.value_or(arguments.json ? "json" : "txt");
  if (arguments.json && format != "json")
    throw UsageError(fmt::format("--json and --format {} differ; give one", format));
  return format;
}

// One for each recording, or none for standard output. The folder is made now, so that no work is done in vain.
std::vector<fs::path> destinations_of(const std::vector<std::string>& files, const Arguments::Transcribe& request,
                                      const std::string& format) {
  std::vector<fs::path> paths;
  if (!request.output_folder) return paths;
  const fs::path folder = as_path(*request.output_folder);
  const auto is_its_ending = [&](const char* ending) { return folder.extension() == ending; };
  if (std::error_code absent; std::ranges::any_of(std::array{".txt", ".srt", ".vtt", ".json"}, is_its_ending) &&
                              !is_directory(folder, absent)) {
    throw UsageError(fmt::format("-o takes a folder; for one file, write -f {} > {}",
                                 folder.extension().string().substr(1), folder.string()));
  }
  std::map<fs::path, std::string> sources;
  for (const std::string& file : files) {
    const fs::path name = file == "-" ? fs::path("stdin") : as_path(file).filename();
    paths.push_back(folder / fs::path(name).replace_extension(format));
    if (const auto [other, is_new] = sources.emplace(paths.back(), file); !is_new) {
      throw UsageError(
          fmt::format("{} and {} would both be written to {}", other->second, file, paths.back().string()));
    }
    if (std::error_code absent; equivalent(paths.back(), as_path(file), absent)) {
      throw UsageError(fmt::format("the transcript of {} would be written over it", file));
    }
  }
  if (std::error_code error; !create_directories(folder, error) && error) {
    throw std::runtime_error(fmt::format("cannot make the folder {}: {}", *request.output_folder, error.message()));
  }
  return paths;
}

// It grows as PATH.part, which keeps what is done if the program is stopped, and replaces PATH only once it is whole.
class OutputFile {
 public:
  explicit OutputFile(const fs::path& path) : path_(path), part_(fs::path(path) += ".part") {}

  void write(std::string_view text) {
    if (!stream_.is_open()) stream_.open(part_, std::ios::binary);
    stream_ << text << std::flush;
    require_written();
  }

  void finish() {
    write("");
    stream_.close();
    require_written();
    std::error_code error;
    rename(part_, path_, error);
    if (error) throw FileFailure(fmt::format("cannot write {}: {}", path_.string(), error.message()));
  }

 private:
  void require_written() const {
    if (!stream_) throw FileFailure(fmt::format("cannot write {}: {}", part_.string(), std::strerror(errno)));
  }

  fs::path path_;
  fs::path part_;
  std::ofstream stream_;
};

void explain(const std::string& file, const sf_transcriber_info& info) {
  const std::string language = info.language != nullptr
                                   ? fmt::format("{} ({:.0f}%)", info.language, 100 * info.language_probability)
                                   : "unknown";
  tell(fmt::format("{}: {:.1f} s, language {}, {}, {:.2f} s in the encoder and {:.2f} s in the decoder", file,
                   info.audio_seconds, language, count_text(info.windows, "window"), info.encoder_seconds,
                   info.decoder_seconds));
}

std::string path_of(const std::string& file) { return file == "-" ? "/dev/stdin" : file; }

// The library names the file only where the fault is the file's.
std::string naming(const std::string& file, std::string_view message) {
  if (const std::string name = path_of(file) + ": "; message.starts_with(name)) message.remove_prefix(name.size());
  return fmt::format("{}: {}", file == "-" ? "standard input" : file, message);
}

// The log is a copy, with the events of loading.
void transcribe_file(const Arguments& arguments, const Model& model, EventLog log, const std::string& file,
                     const std::function<void(std::string_view)>& write) {
  Transcript transcript(format_of(arguments), write);
  ProgressBar bar(ProgressBar::Unit::kMilliseconds, /*delay=*/{});  // The next report may be a window away.
  Cancel cancel;
  std::optional<Transcriber> transcriber;
  TranscriberOptions options = arguments.transcribe.options;
  options.cancel = &cancel;
  bool has_speech = false;
  options.on_segment = [&](const Segment& segment) {
    has_speech = true;
    try {
      transcript.add(segment, transcriber->info().audio_seconds);
    } catch (...) {
      cancel.raise();  // Or the failure would come out only at the end of the recording.
      throw;
    }
  };
  options.on_progress = [&](uint64_t done, uint64_t total) { bar.update(file, done, total); };
  options.on_event = log.callback();

  transcriber.emplace(model, options);
  std::optional<InterruptDelay> delay;  // Ctrl-C is how a live recording ends.
  if (std::error_code absent; !fs::is_regular_file(as_path(path_of(file)), absent)) delay.emplace();
  transcriber->push_file(path_of(file));
  transcriber->flush();
  transcript.finish(file, transcriber->info(), log.events());
  if (!has_speech) tell("note: " + naming(file, "no speech was found"));
  if (arguments.verbose) explain(file, transcriber->info());
}

}  // namespace

int run_transcribe(const Arguments& arguments) {
  std::vector<std::string> files;
  for (const std::string& argument : arguments.transcribe.files) {
    std::ranges::copy(files_meant_by(argument), std::back_inserter(files));
  }
  const std::string format = format_of(arguments);
  if (std::ranges::count(files, "-") > (is_terminal(stdin) ? 0 : 1)) {
    throw UsageError("- stands for audio that is piped to standard input, and can be given once");
  }
  check_utf8(arguments.transcribe.options.prompt.value_or(""), "the prompt");
  const std::vector<fs::path> destinations = destinations_of(files, arguments.transcribe, format);
  EventLog log(arguments.verbose);
  const LoadedModel loaded = load_model(arguments, log);
  // Options that do not suit the model are no fault of any one file.
  static_cast<void>(Transcriber(loaded.model, arguments.transcribe.options));

  int status = 0;
  for (size_t i = 0; i < files.size(); ++i) {
    const auto report = [&](const std::string& message) {
      tell_error(message);
      if (format == "json" && destinations.empty()) print(json_failure(files[i], message));
      status = 1;
    };
    try {
      if (destinations.empty()) {
        if (files.size() > 1 && format != "json") print(fmt::format("{}==> {} <==\n", i > 0 ? "\n" : "", files[i]));
        transcribe_file(arguments, loaded.model, log, files[i], print);
      } else {
        OutputFile output(destinations[i]);
        transcribe_file(arguments, loaded.model, log, files[i], [&](std::string_view text) { output.write(text); });
        output.finish();
      }
    } catch (const Error& error) {
      report(naming(files[i], error.what()));
    } catch (const FileFailure& failure) {
      report(failure.what());
    }
  }
  report_profile(arguments, loaded.model);
  return status;
}

}  // namespace surefoot::cli
