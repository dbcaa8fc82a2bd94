#include "hub/hub.h"

#include <algorithm>

#include "hub/blob.h"
#include "hub/cache.h"
#include "hub/http.h"
#include "hub/selection.h"
#include "hub/url.h"

namespace surefoot::hub {
namespace {

constexpr int kMaxListingPages = 200;
constexpr size_t kMaxListedFiles = 200'000;

// Works out a model's files, and has `obtain` bring each batch of them into the snapshot or throw.
CachedModel assemble(const Name& name, const Cache& cache, const std::string& commit, const Listing& listing,
                     const std::function<void(const std::vector<File>&)>& obtain) {
  Selection selection = select_files(name, listing);
  obtain(selection.files);
  if (selection.sharded) {
    const std::vector<File> shards = select_shards(name, listing, selection.entry,
                                                   read_shard_names(cache.place(commit, selection.files.back().path)));
    obtain(shards);
    selection.files.insert(selection.files.end(), shards.begin(), shards.end());
  }
  CachedModel model{selection.entry.empty() ? cache.snapshot(commit) : cache.place(commit, selection.entry), commit};
  for (const File& file : selection.files) {
    model.files.push_back(file.path);
    model.bytes += file.size;
  }
  return model;
}

// Throws an Error that says what the latest snapshot lacks.
CachedModel require_cached(const Name& name, const Settings& settings) {
  const Cache cache(settings, name.repository);
  std::string lack;
  // Pulling one variant moves refs/main on, and leaves the others in older snapshots.
  for (const std::string& commit : cache.commits()) {
    try {
      return assemble(name, cache, commit, cache.listing(commit), [&](const std::vector<File>& files) {
        for (const File& file : files) {
          if (!cache.has(commit, file)) throw Error("{} is missing", file.path);
        }
      });
    } catch (const Error& error) {
      if (lack.empty()) lack = fmt::format(" ({})", error.what());
    }
  }
  throw NotFound("{} holds no whole copy of {}{}", to_utf8(settings.cache), name.place(), lack);
}

class Pull {
 public:
  Pull(const Name& name, const Settings& settings, const Observer& observer)
      : name_(name),
        settings_(settings),
        observer_(observer),
        cache_(settings, name.repository),
        http_(settings, observer) {}

  CachedModel run() try {
    const std::string api = fmt::format("{}/api/models/{}", settings_.endpoint, name_.repository);
    commit_ = parse_commit(http_.get_page(api + "/revision/main").body);
    const Listing listing = list_files(fmt::format("{}/tree/{}?recursive=true&expand=false", api, commit_));
    CachedModel model =
        assemble(name_, cache_, commit_, listing, [&](const std::vector<File>& files) { download(files); });
    cache_.record(commit_, listing);
    model.downloaded_bytes = downloaded_bytes_;
    return model;
  } catch (const HttpError& error) {
    if (error.code == "GatedRepo") throw gated();
    // So as not to reveal private repositories, the hub answers a stranger with 401 for one that does not exist.
    if (commit_.empty() && (error.status == 401 || error.status == 404)) {
      throw NotFound("{} has no model {}. If it is private, {}", settings_.endpoint, name_.repository, token_advice());
    }
    throw Error("cannot download {} from {}: {}", name_.repository, settings_.endpoint, error.what());
  }

 private:
  [[nodiscard]] const char* token_advice() const {
    return settings_.token.empty() ? "set HF_TOKEN to an access token of your account"
                                   : "check that your access token is valid and may read it";
  }

  [[nodiscard]] Error gated() const {
    return Error("{0} is gated: ask for access at {1}/{0}, and {2}", name_.repository, settings_.endpoint,
                 token_advice());
  }

  Listing list_files(std::string url) {
    Listing listing;
    for (int pages = 0; !url.empty(); ++pages) {
      if (pages == kMaxListingPages || listing.size() > kMaxListedFiles) {
        throw Error("the list of files of {} goes on past {} pages or {} files", name_.repository, kMaxListingPages,
                    kMaxListedFiles);
      }
      Page page = http_.get_page(url);
      std::ranges::move(parse_tree_page(page.body), std::back_inserter(listing));
      url = std::move(page.next_url);
    }
    return listing;
  }

  void download(const std::vector<File>& files) {
    uint64_t missing = 0;
    for (const File& file : files) {
      // The hub lists a gated repository's files to anyone, with asterisks for their hashes.
      if (file.blob_name().starts_with('*')) throw gated();
      missing += std::min(cache_.missing_bytes(commit_, file), UINT64_MAX - missing);
    }
    cache_.reserve(missing);
    if (missing > 0 && downloaded_bytes_ == 0) {
      observer_.on_message(fmt::format("downloading {} into {}", name_.place(), to_utf8(settings_.cache)));
    }
    for (const File& file : files) {
      const std::filesystem::path place = cache_.place(commit_, file.path);
      if (observer_.before_weights && to_utf8(place.filename()).starts_with("model.safetensors")) {
        observer_.before_weights(place.parent_path() / "model.safetensors");
      } else if (observer_.before_weights && file.path.ends_with("data")) {
        observer_.before_weights(place.parent_path());
      }
      cache_.add(commit_, file, observer_, [&](const std::filesystem::path& blob) {
        downloaded_bytes_ += cache_.missing_bytes(commit_, file);
        const std::string url =
            fmt::format("{}/{}/resolve/{}/{}", settings_.endpoint, name_.repository, commit_, escape_path(file.path));
        download_blob(http_, url, file, blob, observer_);
      });
    }
  }

  const Name& name_;
  const Settings& settings_;
  const Observer& observer_;
  Cache cache_;
  HttpClient http_;
  std::string commit_;
  uint64_t downloaded_bytes_ = 0;
};

}  // namespace

std::optional<CachedModel> find_cached(const Name& name, const Settings& settings) try {
  return require_cached(name, settings);
} catch (const NotFound&) {
  return std::nullopt;
}

CachedModel pull(const Name& name, const Settings& settings, const Observer& observer) {
  if (!settings.offline) return Pull(name, settings, observer).run();
  try {
    return require_cached(name, settings);
  } catch (const NotFound& error) {
    throw NotFound("{}; HF_HUB_OFFLINE forbids downloading it", error.what());
  }
}

}  // namespace surefoot::hub
