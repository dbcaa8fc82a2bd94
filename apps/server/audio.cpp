// POST /v1/audio/transcriptions and /v1/audio/translations

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <surefoot/speech.hpp>

#include "cli/transcript.h"
#include "server/form.h"
#include "server/routes.h"
#include "server/system.h"
#include "server/transcript_json.h"
#include "server/words.h"

namespace surefoot::server {
namespace {

constexpr auto kAudioFields = std::to_array<std::string_view>(
    {"model", "language", "prompt", "response_format", "temperature", "timestamp_granularities", "stream",
     "chunking_strategy",
     // These are refused.
     "include", "keywords", "known_speaker_names", "known_speaker_references", "languages"});
constexpr size_t kMaxFormFieldBytes = 65536;

// A form's fields but its file, as they would be in JSON.
Json fields_of(const std::vector<FormPart>& parts) {
  Json fields = Json::object();
  for (const auto& [spelling, content] : parts) {
    if (spelling == "file" || content.empty()) continue;
    const std::string name = spelling.substr(0, spelling.find('['));
    if (content.size() > kMaxFormFieldBytes) {
      Field(fields, name).refuse(fmt::format("has more than {} bytes", kMaxFormFieldBytes));
    }
    if (!is_utf8(content)) Field(fields, name).refuse("is not UTF-8");
    Json value = std::string(content);
    // What is neither a number nor a flag stays text, to be refused as that.
    if ((name == "temperature" || name == "stream") && content.find_first_of("[{") == std::string_view::npos) {
      Json parsed = Json::parse(lower_case(content), nullptr, /*allow_exceptions=*/false);
      if (!parsed.is_discarded()) value = std::move(parsed);
    }
    if (name == "timestamp_granularities") {
      fields[name].push_back(std::move(value));
    } else {
      fields[name] = std::move(value);
    }
  }
  return fields;
}

struct AudioRequest {
  TranscriberOptions options;
  std::string format = "json";
  bool has_segments = true;  // In verbose_json.
  bool streams = false;
};

AudioRequest read_audio_request(const Field& form, bool translates) {
  form.allow_only(kAudioFields);
  for (const char* name : {"include", "keywords", "known_speaker_names", "known_speaker_references", "languages"}) {
    if (form[name]) form[name].refuse_unsupported("Whisper has no such feature");
  }
  if (const Field field = form["chunking_strategy"]; field && field.text() != "auto") {
    field.refuse_unsupported("only 'auto' is");
  }
  AudioRequest request;
  TranscriberOptions& options = request.options;
  options.translate = translates;
  if (const Field field = form["language"]) options.language = field.text();
  if (const Field field = form["prompt"]) options.prompt = field.text();
  if (const Field field = form["temperature"]) options.temperature = field.number(0, 1);
  if (const Field field = form["response_format"]) {
    request.format = field.one_of({"json", "text", "srt", "verbose_json", "vtt"});
  }
  if (const Field field = form["timestamp_granularities"]) {
    request.has_segments = false;
    for (const Field& each : field.items()) {
      if (each.one_of({"word", "segment"}) == "segment") {
        request.has_segments = true;
      } else if (request.format == "verbose_json") {
        options.timestamps = Timestamps::kWords;
      } else {
        field.refuse("needs 'response_format' to be 'verbose_json'");
      }
    }
  }
  request.streams = form["stream"].flag_or(false);
  if (request.streams && request.format != "json" && request.format != "text") {
    form["stream"].refuse("needs 'response_format' to be 'json' or 'text'");
  }
  return request;
}

// One recording, from its place in the queue to its last segment.
class Transcription {
 public:
  // Fails here if the options do not suit the model, or the file holds no audio.
  Transcription(ServedModel& served, Client& client, AudioRequest request, std::string_view recording)
      : served_(served), request_(std::move(request)), place_(served.queue.enter(client)), file_(recording) {
    TranscriberOptions& options = request_.options;
    options.cancel = &client.cancel();
    options.on_segment = [this](const Segment& segment) { add(segment); };
    options.on_event = [this](const Event& event) {
      if (event.code == "audio_damaged") {
        warning_ = without_path(event.reason);
      } else if (!event.device.empty()) {
        served_.note(event);
      }
    };
    try {
      transcriber_.emplace(served.model, options);
    } catch (const Error& error) {
      if (error.status() != SF_ERROR_ARGUMENT && error.status() != SF_ERROR_UNSUPPORTED) throw;
      throw Failure(400, "unsupported_value", error.what(), options.language ? "language" : "model");
    }
    if (request_.streams) blaming_file([&] { probe(client); });
  }

  void stream(const Writer& write) {
    write_ = &write;
    hear();
    Json done = member("type", "transcript.text.done");
    done["text"] = text_of(segments_);
    write(event_of(text_of(done)) + event_of("[DONE]"));
  }

  Response answer() {
    hear();
    Response response{.type = request_.format == "vtt" ? "text/vtt; charset=utf-8" : "text/plain; charset=utf-8"};
    if (request_.format == "text") {
      response.body = text_of(segments_) + '\n';
    } else if (request_.format == "srt" || request_.format == "vtt") {
      cli::Transcript subtitles(request_.format, [&](std::string_view text) { response.body += text; });
      const sf_transcriber_info& info = transcriber_->info();
      for (const Segment& segment : segments_) subtitles.add(segment, info.audio_seconds);
      subtitles.finish({}, info, {});
    } else {
      response = {.body = text_of(json())};
    }
    if (!warning_.empty()) response.headers.emplace_back("Surefoot-Warning", warning_);
    return response;
  }

 private:
  void probe(Client& client) const {
    const sf_audio_file_options options{sizeof options, client.cancel().get()};
    sf_audio_file* opened = nullptr;
    const sf_status status = sf_audio_file_open(file_.path().c_str(), &options, &opened);
    if (status != SF_OK) throw Error(status, sf_last_error());
    sf_audio_file_free(opened);
  }

  void hear() {
    blaming_file([&] { transcriber_->push_file(file_.path()); });
    transcriber_->flush();
    place_.reset();
  }

  void add(const Segment& segment) {
    const bool is_first = segments_.empty();
    segments_.push_back(segment);
    if (write_ == nullptr) return;
    Json delta = member("type", "transcript.text.delta");
    delta["delta"] = segment.text.substr(is_first && segment.text.starts_with(' ') ? 1 : 0);
    (*write_)(event_of(text_of(delta)));
  }

  Json json() {
    const sf_transcriber_info& info = transcriber_->info();
    const bool translates = request_.options.translate;
    Json answer = member("text", text_of(segments_));
    if (request_.format == "verbose_json") {
      answer["task"] = translates ? "translate" : "transcribe";
      answer["language"] = translates ? "english" : info.language != nullptr ? served_.languages.at(info.language) : "";
      answer["duration"] = info.audio_seconds;
      if (request_.has_segments) answer["segments"] = segments_json(segments_, served_.tokenizer);
      if (request_.options.timestamps == Timestamps::kWords) answer["words"] = words_json(segments_);
    }
    if (!translates) {
      answer["usage"] = member("type", "duration");
      answer["usage"]["seconds"] = static_cast<int64_t>(std::ceil(info.audio_seconds));
    }
    return answer;
  }

  void blaming_file(const std::function<void()>& work) const {
    try {
      work();
    } catch (const Error& error) {
      const sf_status status = error.status();
      if (status != SF_ERROR_CORRUPT && status != SF_ERROR_UNSUPPORTED && status != SF_ERROR_LIMIT) throw;
      throw Failure(400, "invalid_audio", without_path(error.what()), "file");
    }
  }

  // The library's messages start with it.
  [[nodiscard]] std::string without_path(const std::string& message) const {
    return message.starts_with(file_.path()) ? "'file'" + message.substr(file_.path().size()) : message;
  }

  ServedModel& served_;
  AudioRequest request_;
  Queue::Place place_;
  ScratchFile file_;
  std::optional<Transcriber> transcriber_;
  std::vector<Segment> segments_;
  std::string warning_;
  const Writer* write_ = nullptr;
};

Response answer_audio(Catalog& catalog, const Request& request, std::string body, bool translates) {
  const std::vector<FormPart> parts = parse_form(request.header("content-type"), body);
  const Json fields = fields_of(parts);
  ServedModel& served = catalog.find(Field(fields)["model"], Catalog::Kind::kSpeech);
  const AudioRequest asked = read_audio_request(Field(fields), translates);
  if (std::ranges::count(parts, "file", &FormPart::name) != 1) {
    Field(fields, "file").refuse("is required, once", "missing_required_parameter");
  }
  const auto transcription = std::make_shared<Transcription>(
      served, request.client, asked, std::ranges::find(parts, "file", &FormPart::name)->content);
  std::string().swap(body);  // The transcription has a copy.
  if (!asked.streams) return transcription->answer();
  return {.events = [transcription](const Writer& write) { transcription->stream(write); }};
}

}  // namespace

Response answer_transcription(Catalog& catalog, const Request& request, std::string body) {
  return answer_audio(catalog, request, std::move(body), /*translates=*/false);
}

Response answer_translation(Catalog& catalog, const Request& request, std::string body) {
  return answer_audio(catalog, request, std::move(body), /*translates=*/true);
}

}  // namespace surefoot::server
