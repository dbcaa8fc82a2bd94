#include "hub/blob.h"

#include "hub/files.h"
#include "hub/sha.h"

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;

// The hash that names a file's blob: SHA-256 in large-file storage, and otherwise Git's SHA-1 of a header and the
// bytes.
class Digest {
 public:
  explicit Digest(const File& file) : sha_(file.sha256.empty() ? Sha::Kind::k1 : Sha::Kind::k256) {
    if (file.sha256.empty()) add(fmt::format("blob {}", file.size) + '\0');
  }

  void add(std::string_view bytes) { sha_.add(bytes); }

  std::string finish() {
    std::string text;
    for (const unsigned char byte : sha_.finish()) text += fmt::format("{:02x}", byte);
    return text;
  }

 private:
  Sha sha_;
};

// The start of a file on the disk, and its hash so far.
class Download {
 public:
  Download(const File& file, const fs::path& path, const Observer& observer)
      : file_(file), observer_(observer), output_(path), digest_(file) {
    read_pieces(path, [&](std::string_view earlier) { count(earlier); });
    if (size_ > file.size) restart();
  }

  [[nodiscard]] uint64_t size() const { return size_; }

  // Gets the rest, and returns the hash of it all.
  std::string finish(HttpClient& http, const std::string& url) {
    http.with_retries([&] { attempt(http, url); }, [&] { return size_; });
    return digest_.finish();
  }

  void restart() {
    output_.clear();
    digest_ = Digest(file_);
    size_ = 0;
  }

  void publish(const fs::path& blob) { output_.publish(blob); }
  void discard() { output_.discard(); }

 private:
  void attempt(HttpClient& http, const std::string& url) {
    if (size_ == file_.size) return;
    http.get_file(url, size_, [&](uint64_t position, std::string_view bytes) { receive(position, bytes); });
    if (size_ == file_.size) return;
    HttpError error("the server sent only {} of the {} bytes of {}", size_, file_.size, file_.path);
    error.transient = true;
    throw std::move(error);
  }

  void receive(uint64_t position, std::string_view bytes) {
    if (position == 0 && size_ > 0) restart();
    if (position != size_) throw Error("the server resumed {} at byte {}, not at {}", file_.path, position, size_);
    if (bytes.size() > file_.size - size_) {
      restart();
      throw Error("the server sent more of {} than the {} bytes that it listed", file_.path, file_.size);
    }
    output_.append(bytes);
    count(bytes);
  }

  void count(std::string_view bytes) {
    digest_.add(bytes);
    size_ += bytes.size();
    observer_.on_progress(file_.path, std::min(size_, file_.size), file_.size);
  }

  const File& file_;
  const Observer& observer_;
  PendingFile output_;
  Digest digest_;
  uint64_t size_ = 0;
};

}  // namespace

fs::path incomplete_path(const fs::path& blob) { return fs::path(blob) += ".incomplete"; }

void download_blob(HttpClient& http, const std::string& url, const File& file, const fs::path& blob,
                   const Observer& observer) {
  Download download(file, incomplete_path(blob), observer);
  const bool resumed = download.size() > 0;
  std::string hash = download.finish(http, url);
  if (hash != file.blob_name() && resumed) {
    observer.on_message(fmt::format("the earlier part of {} was damaged; starting again", file.path));
    download.restart();
    hash = download.finish(http, url);
  }
  if (hash != file.blob_name()) {
    download.discard();
    throw Error("{} arrived damaged: its hash is {}, but the hub lists {}", file.path, hash, file.blob_name());
  }
  download.publish(blob);
}

}  // namespace surefoot::hub
