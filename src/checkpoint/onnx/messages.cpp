// The numbers of the fields are those of onnx.proto.

#include "checkpoint/onnx/messages.h"

#include <algorithm>
#include <charconv>
#include <protozero/pbf_reader.hpp>

#include "checkpoint/bad_file.h"
#include "checkpoint/stored_tensor.h"

namespace surefoot::onnx {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

constexpr uint32_t varint_field(uint32_t tag) { return protozero::tag_and_type(tag, pbf_wire_type::varint); }
constexpr uint32_t float_field(uint32_t tag) { return protozero::tag_and_type(tag, pbf_wire_type::fixed32); }
constexpr uint32_t bytes_field(uint32_t tag) { return protozero::tag_and_type(tag, pbf_wire_type::length_delimited); }

std::string_view view_of(pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

class Parser {
 public:
  explicit Parser(const std::filesystem::path& file) : file_(file) {}

  // Calls `part`, with protozero's errors made ours.
  template <typename Message>
  Message parse(Message (Parser::*part)(pbf_reader), std::string_view bytes) {
    try {
      return (this->*part)({bytes.data(), bytes.size()});
    } catch (const protozero::exception& error) {
      refuse(SF_ERROR_CORRUPT, file_, "the file is truncated, damaged or not an ONNX model ({})", error.what());
    }
  }

  GraphMessage model(pbf_reader reader) {
    const size_t size = reader.length();
    if (!reader.next(7, pbf_wire_type::length_delimited)) {
      refuse(SF_ERROR_CORRUPT, file_, "the file is truncated or not an ONNX model: its {} bytes hold no graph", size);
    }
    // The graph is nearly all of the file, so its length says how much a cut file lacks.
    const char* start = reader.data().data();
    const char* end = start + reader.length();
    const uint64_t length = protozero::decode_varint(&start, end);
    if (const auto left = static_cast<size_t>(end - start); length > left && length <= kMaxGraphBytes) {
      refuse_cut(file_, size - left + length, size);
    }
    return graph(reader.get_message());
  }

  GraphMessage graph(pbf_reader reader) {
    GraphMessage parsed;
    while (next(reader)) {
      switch (reader.tag_and_type()) {
        case bytes_field(1):
          parsed.nodes.push_back(node(reader.get_message()));
          break;
        case bytes_field(5):
          parsed.initializers.push_back(constant(reader.get_message()));
          break;
        case bytes_field(12):
          parsed.outputs.push_back(text_at(1, reader.get_message()));
          break;
        default:
          reader.skip();
      }
    }
    return parsed;
  }

  Constant constant(pbf_reader reader) {
    Constant parsed;
    bool is_scattered = false;
    while (next(reader)) {
      switch (reader.tag_and_type()) {
        case varint_field(1):
        case bytes_field(1):
          add_integers(reader, parsed.shape);
          break;
        case varint_field(2):
          parsed.type = Type{reader.get_int32()};
          break;
        case bytes_field(4):  // Packed floats are the same bytes as raw ones.
        case bytes_field(9):
          parsed.raw = view_of(reader);
          break;
        case bytes_field(5):
        case bytes_field(7):
          is_scattered = is_scattered || !parsed.listed.empty();
          parsed.listed = view_of(reader);
          break;
        case varint_field(5):
        case varint_field(7):
          is_scattered = true;
          reader.skip();
          break;
        case bytes_field(8):
          parsed.name = view_of(reader);
          break;
        case bytes_field(13):
          add_external_entry(reader.get_message(), parsed);
          break;
        case varint_field(14):
          parsed.is_external = reader.get_int32() == 1;
          break;
        default:
          reader.skip();
      }
    }
    if (is_scattered) {
      refuse(SF_ERROR_UNSUPPORTED, file_, "the numbers of tensor {} are not packed into one list, as onnx.proto asks",
             in_quotes(parsed.name));
    }
    if (parsed.shape.size() > kMaxTensorRank) {
      refuse(SF_ERROR_LIMIT, file_, "tensor {} has more than the limit of {} dimensions", in_quotes(parsed.name),
             kMaxTensorRank);
    }
    parsed.elements = count_weights(parsed.shape, parsed.name, file_);
    return parsed;
  }

 private:
  void count_field() {
    if (++fields_ > kMaxGraphFields) {
      refuse(SF_ERROR_LIMIT, file_, "the graph has more than the limit of {} fields", kMaxGraphFields);
    }
  }

  bool next(pbf_reader& reader) {
    count_field();
    return reader.next();
  }

  static std::string_view text_at(uint32_t tag, pbf_reader reader) {
    return reader.next(tag, pbf_wire_type::length_delimited) ? view_of(reader) : "";
  }

  // A list may come packed, or a number at a time.
  template <typename Number>
  void add_integers(pbf_reader& reader, std::vector<Number>& list) {
    if (reader.has_wire_type(pbf_wire_type::varint)) return list.push_back(static_cast<Number>(reader.get_int64()));
    for (const int64_t number : reader.get_packed_int64()) {
      count_field();
      list.push_back(static_cast<Number>(number));
    }
  }

  void add_external_entry(pbf_reader entry, Constant& parsed) {
    const std::string_view key = text_at(1, entry);
    const std::string_view value = text_at(2, entry);
    if (key == "location") parsed.location = value;
    if (key != "offset" && key != "length") return;
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
    if (error != std::errc() || end != value.data() + value.size() || number >= uint64_t{1} << 62) {
      refuse(SF_ERROR_CORRUPT, file_, "the {} of tensor {} is {}, which is not a number of bytes", key,
             in_quotes(parsed.name), in_quotes(value));
    }
    (key == "offset" ? parsed.offset : parsed.length.emplace()) = number;
  }

  Node node(pbf_reader reader) {
    Node parsed;
    std::string_view op;
    std::string_view domain;
    while (next(reader)) {
      switch (reader.tag_and_type()) {
        case bytes_field(1):
          parsed.inputs.push_back(view_of(reader));
          break;
        case bytes_field(2):
          parsed.outputs.push_back(view_of(reader));
          break;
        case bytes_field(3):
          parsed.name = view_of(reader);
          break;
        case bytes_field(4):
          op = view_of(reader).substr(0, kMaxNameBytes);
          break;
        case bytes_field(5):
          parsed.attributes.push_back(attribute(reader.get_message()));
          break;
        case bytes_field(7):
          domain = view_of(reader).substr(0, kMaxNameBytes);
          break;
        default:
          reader.skip();
      }
    }
    parsed.op = domain.empty() || domain == "ai.onnx" ? std::string(op) : formatted("{}.{}", domain, op);
    return parsed;
  }

  Attribute attribute(pbf_reader reader) {
    Attribute parsed;
    while (next(reader)) {
      switch (reader.tag_and_type()) {
        case bytes_field(1):
          parsed.name = view_of(reader);
          break;
        case float_field(2):
        case float_field(7):
          parsed.numbers.push_back(reader.get_float());
          break;
        case varint_field(3):
        case varint_field(8):
        case bytes_field(8):
          add_integers(reader, parsed.numbers);
          break;
        case bytes_field(4):
          parsed.text = view_of(reader);
          break;
        case bytes_field(5):
        case bytes_field(6):
          parsed.message = view_of(reader);
          break;
        default:
          reader.skip();
      }
    }
    return parsed;
  }

  const std::filesystem::path& file_;
  size_t fields_ = 0;
};

}  // namespace

const Attribute* Node::attribute(std::string_view wanted) const {
  const auto found = std::ranges::find(attributes, wanted, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

double Node::number(std::string_view wanted, double otherwise) const {
  const Attribute* found = attribute(wanted);
  if (found == nullptr) return otherwise;
  return found->numbers.empty() ? 0 : found->numbers.front();  // A writer may leave a zero out.
}

GraphMessage parse_model(std::string_view bytes, const std::filesystem::path& file) {
  refuse_lookalike(bytes, file);
  if (bytes.size() > kMaxGraphBytes) refuse(SF_ERROR_LIMIT, file, "the file is longer than the limit of 2 GiB");
  return Parser(file).parse(&Parser::model, bytes);
}

GraphMessage parse_graph(std::string_view message, const std::filesystem::path& file) {
  return Parser(file).parse(&Parser::graph, message);
}

Constant parse_constant(std::string_view message, const std::filesystem::path& file) {
  return Parser(file).parse(&Parser::constant, message);
}

}  // namespace surefoot::onnx
