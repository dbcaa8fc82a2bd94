#include "checkpoint/onnx/folder.h"

#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/file.h"
#include "base/file_system.h"
#include "checkpoint/bad_file.h"
#include "checkpoint/hf_config.h"
#include "checkpoint/hf_vocabulary.h"
#include "checkpoint/json_file.h"
#include "checkpoint/location.h"
#include "checkpoint/onnx/decoder.h"
#include "checkpoint/onnx/nodes.h"
#include "checkpoint/settings.h"

namespace surefoot::onnx {
namespace {

GenAiConfig read_genai_config(const std::filesystem::path& given) {
  const std::filesystem::path file = given.parent_path() / kGenAiConfig;
  GenAiConfig genai = parse_genai_config(read_json_file(file), file);
  if (given.filename() != kGenAiConfig) genai.graph_file = given;
  if (entry_at(genai.graph_file).kind == FolderEntry::kAbsent) {
    refuse(SF_ERROR_NOT_FOUND, file, "the graph {} is missing; download it too",
           in_quotes(to_utf8(genai.graph_file.filename())));
  }
  return genai;
}

// Named as ONNX Runtime's quantiser names them, with a Z for zero points: "Q4G32".
void join_quantised(const Node& node, std::map<Value, StoredTensor>& tensors) {
  const auto codes = tensors.find(node.input(1));
  const double rows = node.number("N", 0);
  const double columns = node.number("K", 0);
  const bool is_matrix = rows >= 1 && rows <= kMaxEmbeddingRows && columns >= 1 && columns <= kMaxWidth;
  if (codes == tensors.end() || !is_matrix) return;
  StoredTensor& matrix = codes->second;
  matrix.format_name =
      formatted("Q{}G{}{}", node.number("bits", 4), node.number("block_size", 0), node.input(3).empty() ? "" : "Z");
  matrix.shape = {static_cast<uint64_t>(rows), static_cast<uint64_t>(columns)};
  matrix.weights = matrix.shape[0] * matrix.shape[1];
  for (const Value part : {node.input(2), node.input(3), node.input(4)}) {
    if (const auto found = tensors.find(part); found != tensors.end() && found != codes) {
      matrix.bytes += found->second.bytes;
      tensors.erase(found);
    }
  }
}

}  // namespace

Checkpoint open_folder(const std::filesystem::path& file) {
  const GenAiConfig genai = read_genai_config(file);
  Checkpoint checkpoint = read_decoder(as_text(MappedFile(genai.graph_file).bytes()), genai.graph_file, genai);
  checkpoint.name = read_hf_name(file.parent_path());
  checkpoint.sampling = genai.sampling;
  checkpoint.default_context = genai.max_length;
  checkpoint.vocabulary = read_hf_vocabulary(file.parent_path());
  return checkpoint;
}

StoredFiles list_files(const std::filesystem::path& file) {
  const std::filesystem::path graph_file = read_genai_config(file).graph_file;
  const MappedFile mapped(graph_file);
  const GraphMessage graph = parse_model(as_text(mapped.bytes()), graph_file);
  Storage(as_text(mapped.bytes()), graph_file, graph.initializers).require_all_present();

  std::map<Value, StoredTensor> tensors;
  for (const Constant& constant : graph.initializers) {
    StoredTensor& tensor = tensors[constant.name];
    tensor.name = constant.name;
    tensor.format_name = name_of(constant.type);
    tensor.shape = constant.shape;
    tensor.weights = constant.elements;
    tensor.bytes = bytes_of(constant);
  }
  for (const Node& node : graph.nodes) {
    if (node.op == "com.microsoft.MatMulNBits") join_quantised(node, tensors);
  }

  std::map<std::filesystem::path, std::vector<StoredTensor>> homes{{graph_file, {}}};
  for (const Constant& constant : graph.initializers) {
    auto& home = homes[constant.is_external ? graph_file.parent_path() / to_path(constant.location) : graph_file];
    if (auto tensor = tensors.extract(constant.name)) home.push_back(std::move(tensor.mapped()));
  }
  StoredFiles files;
  for (auto& [path, held] : homes) files.add({path, entry_at(path).size, std::move(held)});
  return files;
}

}  // namespace surefoot::onnx
