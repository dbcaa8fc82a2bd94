#include "hub/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "hub/common.h"

namespace surefoot::hub {
namespace {

constexpr size_t npos = std::string_view::npos;

constexpr std::array kFolderFiles{"config.json",           "generation_config.json",  "tokenizer.json",
                                  "tokenizer_config.json", "special_tokens_map.json", "chat_template.jinja"};

constexpr const char* kOnnxSettings = "genai_config.json";

// Whisper can do without tokenizer.json. The second file only tells it from a language model, here and in the cache.
constexpr std::array kBareWhisperFiles{"vocab.json", "preprocessor_config.json"};

// The formats that Surefoot runs, from the usual balance of size and quality outwards. The coarsest are a last resort.
constexpr std::array kDefaultQuants{"Q4_K_M", "Q4_K",   "Q4_K_S", "Q5_K_M", "Q5_K", "Q5_K_S", "Q4_0", "Q4_1", "Q4",
                                    "IQ4_XS", "IQ4_NL", "Q5_0",   "Q5_1",   "Q6_K", "Q8_0",   "BF16", "F16",  "FP16",
                                    "F32",    "FP32",   "Q3_K_L", "Q3_K_M", "Q3_K", "Q3_K_S", "Q2_K"};

// One GGUF or ggml file, or the parts of a split GGUF one.
struct FileModel {
  std::string stem;   // The path in upper case, without a part's number and the extension.
  std::string quant;  // Empty if the path names none.
  size_t part_count = 1;
  std::map<size_t, const File*> parts;  // By their numbers, from 1.
  std::string short_name;               // Of a ggml file: "base.en-q5_1" for "ggml-base.en-q5_1.bin".

  [[nodiscard]] const std::string& path() const { return parts.begin()->second->path; }
};

const File* find_file(const Listing& listing, std::string_view path) {
  const auto found = std::ranges::find(listing, path, &File::path);
  return found == listing.end() ? nullptr : &*found;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_quant(std::string_view word) {
  for (const std::string_view family : {"Q", "IQ", "TQ", "MXFP"}) {
    if (word.starts_with(family) && word.size() > family.size() && is_digit(word[family.size()])) return true;
  }
  return std::ranges::find(kDefaultQuants, word) != kDefaultQuants.end();
}

// The last word of a stem that names a quantisation. A word may start after an underscore but never ends at one.
std::string quant_of(std::string_view stem) {
  for (size_t start = stem.size(); start-- > 0;) {
    if (start > 0 && std::string_view("-./_").find(stem[start - 1]) == npos) continue;
    const std::string_view word = stem.substr(start, stem.find_first_of("-./", start) - start);
    // "UD-Q4_K_M" is another mix of formats than "Q4_K_M", and repositories hold both.
    if (is_quant(word)) return (stem.substr(0, start).ends_with("-UD-") ? "UD-" : "") + std::string(word);
  }
  return "";
}

// Takes "-00002-OF-00003" off the end of a stem, and returns the two numbers.
std::pair<size_t, size_t> take_part_number(std::string& stem) {
  constexpr std::string_view kPattern = "-#####-OF-#####";
  if (stem.size() < kPattern.size()) return {1, 1};
  const std::string end = stem.substr(stem.size() - kPattern.size());
  if (!std::ranges::equal(end, kPattern,
                          [](char c, char wanted) { return wanted == '#' ? is_digit(c) : c == wanted; })) {
    return {1, 1};
  }
  stem.resize(stem.size() - kPattern.size());
  return {std::stoul(end.substr(1)), std::stoul(end.substr(kPattern.rfind('-') + 1))};
}

std::vector<FileModel> gguf_models(const Listing& listing) {
  constexpr std::string_view kExtension = ".GGUF";
  std::map<std::pair<std::string, size_t>, FileModel> by_stem_and_count;
  for (const File& file : listing) {
    std::string stem = ascii_upper(file.path);
    // A vision projector is a GGUF file too, and its name holds a format.
    if (!stem.ends_with(kExtension) || stem.find("MMPROJ") != npos) continue;
    stem.resize(stem.size() - kExtension.size());
    const auto [number, count] = take_part_number(stem);
    if (number == 0 || number > count) continue;
    by_stem_and_count.try_emplace({stem, count}, FileModel{stem, quant_of(stem), count})
        .first->second.parts.emplace(number, &file);
  }
  std::vector<FileModel> models;
  for (auto& [key, model] : by_stem_and_count) {
    // Of a model that is there both whole and split, the whole one will do.
    if (models.empty() || models.back().stem != model.stem) models.push_back(std::move(model));
  }
  return models;
}

std::vector<FileModel> ggml_models(const Listing& listing) {
  constexpr std::string_view kStart = "ggml-";
  constexpr std::string_view kExtension = ".bin";
  std::vector<FileModel> models;
  for (const File& file : listing) {
    const size_t name = file.path.rfind('/') + 1;
    if (!file.path.substr(name).starts_with(kStart) || !file.path.ends_with(kExtension)) continue;
    const std::string stem = file.path.substr(0, file.path.size() - kExtension.size());
    models.push_back(
        {ascii_upper(stem), quant_of(ascii_upper(stem)), 1, {{1, &file}}, stem.substr(name + kStart.size())});
  }
  std::ranges::sort(models, {}, &FileModel::stem);
  return models;
}

// Whether they differ only in their quantisation. One repository holds every size of Whisper.
bool are_one_model(const std::vector<FileModel>& models) {
  const auto before_quant = [](const FileModel& model) {
    const std::string start = model.stem.substr(0, model.stem.rfind(model.quant));
    return start.substr(0, start.find_last_not_of("-._") + 1);
  };
  return std::ranges::count(models, before_quant(models.front()), before_quant) == std::ssize(models);
}

// What to write after the colon for each model: its short name or quantisation where that is enough, or else its path.
std::string choices(const std::vector<FileModel>& models) {
  std::map<std::string, int> uses;
  const auto label = [](const FileModel& model) { return model.short_name.empty() ? model.quant : model.short_name; };
  for (const FileModel& model : models) ++uses[label(model)];
  std::string text;
  for (const FileModel& model : models) {
    text += text.empty() ? "" : ", ";
    text += label(model).empty() || uses[label(model)] > 1 ? model.path() : label(model);
  }
  return text;
}

std::vector<FileModel> matching(std::vector<FileModel> models, const std::string& variant) {
  std::erase_if(models, [wanted = ascii_upper(variant)](const FileModel& model) {
    return model.quant != wanted && ascii_upper(model.short_name) != wanted &&
           !("/" + ascii_upper(model.path())).ends_with("/" + wanted);
  });
  return models;
}

std::vector<FileModel> matching_default(const std::vector<FileModel>& models) {
  if (!models.front().short_name.empty() && !are_one_model(models)) return models;
  for (const char* quant : kDefaultQuants) {
    if (std::vector<FileModel> found = matching(models, quant); !found.empty()) return found;
  }
  return models;
}

Selection select_file_model(const Name& name, const std::vector<FileModel>& models) {
  const std::vector<FileModel> found = name.variant.empty() ? matching_default(models) : matching(models, name.variant);
  if (found.empty()) throw Error("{} has no {}; it has {}", name.place(), name.variant, choices(models));
  if (found.size() > 1) {
    throw Error("{0} has several such models; write {0}:CHOICE with one of {1}", name.place(), choices(found));
  }
  const FileModel& model = found.front();
  if (model.parts.size() != model.part_count) {
    throw Error("{} has only {} of the {} parts of {}", name.place(), model.parts.size(), model.part_count,
                model.path());
  }
  Selection selection{.entry = model.path()};
  for (const auto& [number, file] : model.parts) selection.files.push_back(*file);
  return selection;
}

bool has_tokenizer(const Listing& listing) {
  const auto has = [&](const char* path) { return find_file(listing, path) != nullptr; };
  return has("tokenizer.json") || std::ranges::all_of(kBareWhisperFiles, has);
}

std::optional<Selection> select_folder(const Listing& listing) {
  const File* single = find_file(listing, "model.safetensors");
  const File* weights = single ? single : find_file(listing, "model.safetensors.index.json");
  if (!weights || !find_file(listing, "config.json") || !has_tokenizer(listing)) return std::nullopt;
  Selection selection{.sharded = single == nullptr};
  if (!find_file(listing, "tokenizer.json")) {
    for (const char* path : kBareWhisperFiles) selection.files.push_back(*find_file(listing, path));
  }
  for (const char* path : kFolderFiles) {
    if (const File* file = find_file(listing, path)) selection.files.push_back(*file);
  }
  selection.files.push_back(*weights);
  return selection;
}

// Only the graph says what its data's file is called, so all files that are named as such data come with it.
std::optional<Selection> select_onnx_folder(const Listing& listing) {
  Selection selection;
  const auto add_all = [&](std::initializer_list<std::string_view> parts) {
    const size_t before = selection.files.size();
    std::ranges::copy_if(listing, std::back_inserter(selection.files), [&](const File& file) {
      const std::string_view path = file.path;
      const std::string_view extension = path.substr(std::min(path.size(), path.rfind('.')));
      return path.find('/') == npos && std::ranges::count(parts, extension) > 0;
    });
    return selection.files.size() > before;
  };
  const File* settings = find_file(listing, kOnnxSettings);
  if (!settings || !has_tokenizer(listing)) return std::nullopt;
  selection.files.push_back(*settings);
  for (const char* path : kFolderFiles) {
    if (const File* file = find_file(listing, path)) selection.files.push_back(*file);
  }
  if (!add_all({".onnx"})) return std::nullopt;
  add_all({".data", ".onnx_data"});
  return selection;
}

std::string joined(const std::string& folder, const std::string& path) {
  return folder.empty() || path.empty() ? folder + path : folder + '/' + path;
}

// With paths from that folder.
Listing inside(const Listing& listing, const std::string& folder) {
  const std::string start = folder + '/';
  Listing found;
  for (const File& file : listing) {
    if (file.path.starts_with(start)) found.emplace_back(file).path.erase(0, start.size());
  }
  return found;
}

std::vector<std::string> onnx_folders(const Listing& listing) {
  const std::string end = std::string("/") + kOnnxSettings;
  std::vector<std::string> folders;
  for (const File& file : listing) {
    if (file.path.ends_with(end)) folders.push_back(file.path.substr(0, file.path.size() - end.size()));
  }
  return folders;
}

Selection within(const std::string& folder, Selection selection) {
  for (File& file : selection.files) file.path = joined(folder, file.path);
  selection.entry = joined(folder, selection.entry);
  return selection;
}

// The listing is that of the name's folder.
Selection select_model(const Name& name, const Listing& listing) {
  std::optional<Selection> folder = select_folder(listing);
  if (!folder) folder = select_onnx_folder(listing);
  if (folder && name.variant.empty()) return std::move(*folder);
  std::vector<FileModel> models = gguf_models(listing);
  const std::vector<FileModel> ggml = ggml_models(listing);
  if (models.empty() || (!name.variant.empty() && matching(models, name.variant).empty())) {
    models.insert(models.end(), ggml.begin(), ggml.end());
  }
  if (!models.empty()) return select_file_model(name, models);
  if (folder) {
    throw Error("{} has no GGUF files; leave out ':{}' to use its folder, whose floats --quantize can convert",
                name.place(), name.variant);
  }
  if (const std::vector<std::string> exports = onnx_folders(listing); exports.size() > 1) {
    throw Error("{0} has several ONNX models, and each runs on any device; write {0}/FOLDER with one of {1}",
                name.place(), fmt::join(exports, ", "));
  } else if (exports.size() == 1) {
    if (auto only = select_onnx_folder(inside(listing, exports[0]))) return within(exports[0], std::move(*only));
  }
  const bool is_onnx = find_file(listing, kOnnxSettings) != nullptr;
  const char* missing = !is_onnx && !find_file(listing, "config.json") ? "config.json"
                        : !has_tokenizer(listing)                      ? "tokenizer.json"
                        : is_onnx                                      ? ".onnx file"
                                                                       : "model.safetensors";
  throw Error("{} holds no model that Surefoot reads: it has no GGUF or ggml file, and no {}", name.place(), missing);
}

}  // namespace

Selection select_files(const Name& name, const Listing& listing) {
  if (name.folder.empty()) return select_model(name, listing);
  if (name.variant.empty() && find_file(listing, name.folder)) {
    return select_model({name.repository, name.folder}, listing);
  }
  const Listing part = inside(listing, name.folder);
  if (part.empty()) {
    const std::vector<std::string> exports = onnx_folders(listing);
    throw Error("{} has no folder {}{}{}", name.repository, name.folder, exports.empty() ? "" : "; it has ",
                fmt::join(exports, ", "));
  }
  return within(name.folder, select_model(name, part));
}

std::vector<File> select_shards(const Name& name, const Listing& listing, const std::string& folder,
                                const std::vector<std::string>& shard_names) {
  std::vector<File> files;
  for (const std::string& path : shard_names) {
    const File* file = find_file(listing, joined(folder, path));
    if (!file) throw Error("the index of {} names {}, which the repository lacks", name.place(), path);
    files.push_back(*file);
  }
  return files;
}

}  // namespace surefoot::hub
