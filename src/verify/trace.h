// Traces: the records of one run, in a safetensors file. docs/verify.md describes the format.
#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "checkpoint/stored_tensor.h"
#include "verify/record.h"

namespace surefoot::verification {

// A new trial, or a change to the inputs of one, makes a new version too.
inline constexpr uint32_t kTraceVersion = 1;

struct TraceIndex {
  Subject subject;
  std::vector<Record> records;  // With no matrices.
  std::map<std::string, StoredTensor> tensors;
};

// Checks all of a file that is in memory. Each record is known to have its matrices there, in one shape.
TraceIndex parse_trace(std::span<const std::byte> contents, const std::filesystem::path& path);

class Trace {
 public:
  // Fails for a file that is cut, damaged, of a newer version, or no trace at all.
  explicit Trace(const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return file_.path(); }
  [[nodiscard]] const Subject& subject() const { return index_.subject; }
  [[nodiscard]] std::vector<Label> labels() const;

  [[nodiscard]] Record read(const Label& label) const;
  // Fails unless it has this shape.
  [[nodiscard]] Record read(const Label& label, size_t rows, size_t columns) const;

  // Fails, naming both models, unless the trace is of this one.
  void require_model(const Subject& other) const;

 private:
  [[nodiscard]] Matrix matrix(const std::string& name) const;

  File file_;
  TraceIndex index_;
};

// The file appears only once it is whole. Until then the records go to a file beside it, and take no memory.
class TraceWriter {
 public:
  // Fails at once if the folder cannot be written to, or if `path` holds anything but a trace.
  explicit TraceWriter(std::filesystem::path path);

  void add(const Record& record);
  void finish(const Subject& subject);

 private:
  // It is removed with the object, unless it has been renamed.
  struct Scratch {
    explicit Scratch(const std::filesystem::path& destination);
    ~Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

    std::filesystem::path path;
    std::fstream stream;
  };

  void add_matrix(std::string name, const Matrix& matrix);
  void require_written(const std::ios& stream) const;

  std::filesystem::path path_;
  Scratch data_;
  std::vector<Record> records_;  // With no matrices.
  std::vector<StoredTensor> tensors_;
  uint64_t data_bytes_ = 0;
};

}  // namespace surefoot::verification
