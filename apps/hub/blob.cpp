#include "hub/blob.h"

#include <openssl/evp.h>

#include <array>
#include <fstream>
#include <vector>

#include "hub/posix_file.h"

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;

// The hash that names a file's blob: SHA-256 in large-file storage, and otherwise Git's SHA-1 of a header and the
// bytes.
class Digest {
 public:
  explicit Digest(const File& file) {
    check(context_ && EVP_DigestInit_ex(context_.get(), file.sha256.empty() ? EVP_sha1() : EVP_sha256(), nullptr) == 1);
    if (file.sha256.empty()) add(fmt::format("blob {}", file.size) + '\0');
  }

  void add(std::string_view bytes) { check(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1); }

  std::string finish() {
    std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
    unsigned count = 0;
    check(EVP_DigestFinal_ex(context_.get(), bytes.data(), &count) == 1);
    std::string text;
    for (unsigned i = 0; i < count; ++i) text += fmt::format("{:02x}", bytes[i]);
    return text;
  }

 private:
  static void check(bool succeeded) {
    if (!succeeded) throw Error("OpenSSL could not compute a hash");
  }

  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

// The start of a file on the disk, and its hash so far.
class Download {
 public:
  Download(const File& file, const fs::path& path, const Observer& observer)
      : file_(file), observer_(observer), output_(path), digest_(file) {
    std::ifstream earlier(path, std::ios::binary);
    std::vector<char> buffer(size_t{1} << 20);
    while (earlier.read(buffer.data(), std::ssize(buffer)).gcount() > 0) {
      count({buffer.data(), static_cast<size_t>(earlier.gcount())});
    }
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
    fs::remove(incomplete_path(blob));
    throw Error("{} arrived damaged: its hash is {}, but the hub lists {}", file.path, hash, file.blob_name());
  }
  download.publish(blob);
}

}  // namespace surefoot::hub
