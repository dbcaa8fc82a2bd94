#include "verify/trace.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/file_system.h"
#include "base/process.h"
#include "checkpoint/bad_file.h"
#include "checkpoint/json_file.h"
#include "checkpoint/safetensors.h"
#include "verify/checksum.h"

namespace surefoot::verification {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// The header opens with this, and then the version. A file can so be told for a trace however little of it is sound.
constexpr std::string_view kMarker = R"({"__metadata__":{"surefoot.trace":")";
constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr size_t kChecksumBytes = sizeof(uint32_t);
constexpr const char* kBaseline = "/baseline";
constexpr const char* kTolerance = "/tolerance";

bool has_marker(std::string_view contents) {
  return contents.size() >= kLengthBytes && contents.substr(kLengthBytes).starts_with(kMarker);
}

[[noreturn]] void refuse_damaged(const fs::path& path, std::string_view sign) {
  refuse(SF_ERROR_CORRUPT, path, "the trace is damaged: {}; copy it again, as a binary file", sign);
}

void require_length(std::string_view contents, uint64_t start, uint64_t bytes, const fs::path& path) {
  if (bytes <= contents.size() - start) return;
  refuse(SF_ERROR_CORRUPT, path, "the trace is cut short: it has {} bytes of at least {}; copy it again",
         contents.size(), std::max(bytes, start + bytes));
}

// The header of a file that is known to be whole, and of this version.
json checked_header(std::span<const std::byte> bytes, const fs::path& path) {
  const std::string_view contents = as_text(bytes);
  if (!has_marker(contents)) {
    refuse(SF_ERROR_CORRUPT, path, "{}; `surefoot verify MODEL --save FILE` writes one",
           contents.empty() ? "the file is empty, and so not a trace" : "this is not a trace");
  }
  uint32_t version = 0;
  const std::string_view digits = contents.substr(kLengthBytes + kMarker.size());
  std::from_chars(digits.data(), digits.data() + digits.size(), version);
  if (version > kTraceVersion) {
    refuse(SF_ERROR_UNSUPPORTED, path, "the trace is of version {}, and this Surefoot reads up to {}; use a newer one",
           version, kTraceVersion);
  }

  uint64_t header_bytes = 0;
  std::memcpy(&header_bytes, contents.data(), kLengthBytes);
  require_length(contents, kLengthBytes, header_bytes, path);
  json header;
  try {
    header = parse_json(contents.substr(kLengthBytes, header_bytes), path);
  } catch (const Error& error) {
    if (error.status() != SF_ERROR_CORRUPT) throw;
    refuse_damaged(path, "its header is not JSON");
  }
  require_length(contents, kLengthBytes + header_bytes, header.at("checksum").at("data_offsets").at(1), path);

  uint32_t checksum = 0;
  std::memcpy(&checksum, bytes.last(kChecksumBytes).data(), kChecksumBytes);
  if (checksum != crc32(bytes.first(bytes.size() - kChecksumBytes))) refuse_damaged(path, "its checksum is wrong");
  if (version == 0) refuse_damaged(path, "it has no version");
  return header;
}

json stored_form(const Record& record) {
  const Label& label = record.label;
  json entry = {{"name", label.name}, {"step", label.step},       {"scope", label.scope},     {"op", label.op},
                {"type", label.type}, {"weights", label.weights}, {"kernels", record.kernels}};
  if (label.layer) entry["layer"] = *label.layer;
  if (record.absence) entry[record.absence->unsupported ? "unsupported" : "skipped"] = record.absence->reason;
  return entry;
}

Record record_from(const json& entry) {
  Record record{.label = Label{entry.at("name"), entry.at("step"), entry.at("scope"), entry.at("op"), entry.at("type"),
                               entry.at("weights")},
                .kernels = entry.at("kernels")};
  if (entry.contains("layer")) record.label.layer = entry.at("layer").get<uint32_t>();
  if (entry.contains("unsupported")) record.absence = Absence{true, entry.at("unsupported")};
  if (entry.contains("skipped")) record.absence = Absence{false, entry.at("skipped")};
  return record;
}

void require_matrices(const TraceIndex& index, const Record& record, const fs::path& path) {
  const auto shape_of = [&](const std::string& name) {
    const auto found = index.tensors.find(name);
    if (found == index.tensors.end() || found->second.format != Format::kF32 || found->second.shape.size() != 2 ||
        found->second.weights == 0) {
      refuse_damaged(path, formatted("it has no matrix {}", in_quotes(name)));
    }
    return found->second.shape;
  };
  const std::string key = record.label.key();
  const std::vector<uint64_t> shape = shape_of(key + kBaseline);
  if (!record.absence && (shape_of(key) != shape || shape_of(key + kTolerance) != shape)) {
    refuse_damaged(path, formatted("the matrices of {} differ in shape", in_quotes(key)));
  }
}

std::string compact(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

std::string model_text(const Subject& subject) {
  return formatted("{}{}{} (fingerprint {})", in_quotes(subject.model),
                   subject.quantize.empty() ? "" : " quantised to ", subject.quantize, subject.fingerprint);
}

// A slip of the hand must not replace a model.
fs::path replaceable(fs::path path) {
  if (const FolderEntry entry = entry_at(path); entry.kind == FolderEntry::kAbsent || entry.failure) return path;
  const File file(path);
  std::string start(std::min<uint64_t>(file.size(), kLengthBytes + kMarker.size()), '\0');
  file.read(0, std::as_writable_bytes(std::span(start)));
  if (!start.empty() && !has_marker(start)) refuse(SF_ERROR_IO, path, "this is not a trace, so it is not written over");
  return path;
}

}  // namespace

TraceIndex parse_trace(std::span<const std::byte> contents, const fs::path& path) {
  try {
    const json about = checked_header(contents, path).at("__metadata__");
    const json run = parse_json(about.at("run").get_ref<const std::string&>(), path);
    TraceIndex index{.subject = {about.at("model"), about.at("fingerprint"), about.at("quantize"), about.at("device"),
                                 about.at("device_name"), about.at("baseline"), run.at("tokens")}};
    for (StoredTensor& tensor : parse_safetensors(contents, path).tensors) index.tensors.emplace(tensor.name, tensor);
    for (const json& entry : run.at("tensors")) {
      require_matrices(index, index.records.emplace_back(record_from(entry)), path);
    }
    if (index.records.empty()) refuse_damaged(path, "it lists no tensors");
    return index;
  } catch (const json::exception&) {
    refuse_damaged(path, "its header lacks a field, or has one of the wrong type");
  }
}

Trace::Trace(const fs::path& path) : file_(path), index_(parse_trace(MappedFile(path).bytes(), path)) {}

std::vector<Label> Trace::labels() const {
  std::vector<Label> all(index_.records.size());
  std::ranges::transform(index_.records, all.begin(), &Record::label);
  return all;
}

Record Trace::read(const Label& label) const {
  const auto found = std::ranges::find_if(index_.records, [&](const Record& record) {
    return record.label.name == label.name && record.label.step == label.step;
  });
  const std::string key = label.key();
  if (found == index_.records.end()) refuse(SF_ERROR_CORRUPT, path(), "the trace has no tensor {}", in_quotes(key));
  Record record = *found;
  record.baseline = matrix(key + kBaseline);
  if (record.absence) return record;
  record.values = matrix(key);
  record.tolerances = matrix(key + kTolerance);
  return record;
}

Record Trace::read(const Label& label, size_t rows, size_t columns) const {
  Record record = read(label);
  if (record.baseline.rows() != rows || record.baseline.columns != columns) {
    refuse(SF_ERROR_CORRUPT, path(), "tensor {} of the trace is {}x{}, not {}x{}", in_quotes(label.key()),
           record.baseline.rows(), record.baseline.columns, rows, columns);
  }
  return record;
}

void Trace::require_model(const Subject& other) const {
  if (subject().fingerprint == other.fingerprint) return;
  refuse(SF_ERROR_UNSUPPORTED, path(),
         "the trace is of the model {}, not of {}; use the same files, --quantize and --kv-cache",
         model_text(subject()), model_text(other));
}

Matrix Trace::matrix(const std::string& name) const {
  const StoredTensor& tensor = index_.tensors.at(name);
  Matrix stored = Matrix::zeros(tensor.shape[0], tensor.shape[1]);
  file_.read(tensor.offset, std::as_writable_bytes(std::span(stored.values)));
  return stored;
}

TraceWriter::Scratch::Scratch(const fs::path& destination) : path(destination) {
  static std::atomic<uint32_t> made = 0;
  path += formatted(".{}-{}.partial", process_id(), made++);
  stream.open(system_path(path), std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary);
}

TraceWriter::Scratch::~Scratch() {
  stream.close();
  discard_file(path);
}

TraceWriter::TraceWriter(fs::path path) : path_(replaceable(std::move(path))), data_(path_) {
  require_written(data_.stream);
}

void TraceWriter::add(const Record& record) {
  records_.push_back({record.label, record.kernels, record.absence});
  add_matrix(record.label.key() + kBaseline, record.baseline);
  if (record.absence) return;
  add_matrix(record.label.key(), record.values);
  add_matrix(record.label.key() + kTolerance, record.tolerances);
}

void TraceWriter::finish(const Subject& subject) {
  json run = {{"tokens", subject.tokens}, {"tensors", json::array()}};
  for (const Record& record : records_) run["tensors"].push_back(stored_form(record));
  const json about = {{"model", subject.model},   {"fingerprint", subject.fingerprint}, {"quantize", subject.quantize},
                      {"device", subject.device}, {"device_name", subject.device_name}, {"baseline", subject.baseline},
                      {"run", compact(run)}};
  json table;
  const auto list = [&](const std::string& name, const char* type, const json& shape, uint64_t first, uint64_t bytes) {
    table[name] = {{"dtype", type}, {"shape", shape}, {"data_offsets", {first, first + bytes}}};
  };
  for (const StoredTensor& tensor : tensors_) list(tensor.name, "F32", tensor.shape, tensor.offset, tensor.bytes);
  list("checksum", "U32", json::array({1}), data_bytes_, kChecksumBytes);

  // Each object gives up its opening brace, to follow the marker.
  std::string header =
      formatted(R"({}{}",{},{})", kMarker, kTraceVersion, compact(about).substr(1), compact(table).substr(1));
  header.resize((header.size() + 7) / 8 * 8, ' ');

  Scratch whole(path_);
  uint32_t checksum = 0;
  const auto write = [&](const void* data, size_t bytes) {
    require_written(whole.stream.write(static_cast<const char*>(data), static_cast<std::streamsize>(bytes)));
    checksum = crc32({static_cast<const std::byte*>(data), bytes}, checksum);
  };
  const uint64_t header_bytes = header.size();
  write(&header_bytes, kLengthBytes);
  write(header.data(), header.size());
  std::vector<char> buffer(size_t{1} << 20);
  data_.stream.seekg(0);
  for (uint64_t done = 0; done < data_bytes_; done += buffer.size()) {
    const size_t bytes = std::min<uint64_t>(buffer.size(), data_bytes_ - done);
    require_written(data_.stream.read(buffer.data(), static_cast<std::streamsize>(bytes)));
    write(buffer.data(), bytes);
  }
  write(&checksum, kChecksumBytes);
  whole.stream.close();
  require_written(whole.stream);

  const std::error_code error = move_file(whole.path, path_);
  if (error) refuse(SF_ERROR_IO, path_, "the trace cannot be written: {}", error.message());
}

void TraceWriter::add_matrix(std::string name, const Matrix& matrix) {
  if (tensors_.size() + 1 >= kMaxTensors) {
    refuse(SF_ERROR_LIMIT, path_, "the trace would pass the limit of {} tensors", kMaxTensors);
  }
  const uint64_t bytes = matrix.values.size() * sizeof(float);
  tensors_.push_back(
      {.name = std::move(name), .shape = {matrix.rows(), matrix.columns}, .offset = data_bytes_, .bytes = bytes});
  data_bytes_ += bytes;
  require_written(
      data_.stream.write(reinterpret_cast<const char*>(matrix.values.data()), static_cast<std::streamsize>(bytes)));
}

void TraceWriter::require_written(const std::ios& stream) const {
  if (!stream) refuse(SF_ERROR_IO, path_, "the trace cannot be written: {}", std::generic_category().message(errno));
}

}  // namespace surefoot::verification
