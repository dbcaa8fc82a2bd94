#include "checkpoint/safetensors.h"

#include <gtest/gtest.h>

#include "checkpoint/fixtures.h"

namespace surefoot::test {
namespace {

StoredFile parse_header(const std::string& bytes) {
  return parse_safetensors(std::as_bytes(std::span(bytes)), "model.safetensors");
}

std::string entry(std::string_view name, std::string_view type, std::string_view shape, std::string_view range) {
  return formatted(R"("{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{}]}})", name, type, shape, range);
}

TEST(Safetensors, FindsTensorsWhateverTheHeadersOrder) {
  const std::string bytes =
      safetensors("{" + entry("a", "BF16", "1,2", "6,10") + "," + entry("b", "F16", "", "0,2") + "," +
                      entry("c", "F8_E4M3", "4", "2,6") + "," + entry("d", "F32", "0,3", "6,6") + "}",
                  "bbccccaaaa");
  const StoredFile file = parse_header(bytes);
  ASSERT_EQ(file.tensors.size(), 4);
  for (const StoredTensor& tensor : file.tensors) {
    EXPECT_EQ(bytes.substr(tensor.offset, tensor.bytes), std::string(tensor.bytes, tensor.name[0]));
  }
  EXPECT_EQ(file.tensors[0].format, Format::kBF16);
  EXPECT_EQ(file.tensors[0].shape, (std::vector<uint64_t>{1, 2}));
  EXPECT_EQ(file.tensors[1].format, Format::kF16);
  EXPECT_EQ(file.tensors[2].format, std::nullopt);
  EXPECT_EQ(file.tensors[2].format_name, "F8_E4M3");
}

TEST(Safetensors, RefusesAFileCutAnywhereWithBothSizes) {
  const std::string whole = safetensors_of({"a", "b"});
  const size_t data_start = whole.size() - 8;
  expect_refusal(SF_ERROR_CORRUPT, {"empty (0 bytes)"}, [] { parse_header(""); });
  for (size_t size = 1; size < whole.size(); ++size) {
    const size_t expected = size < 8 ? 8 : size < data_start ? data_start : whole.size();
    expect_refusal(SF_ERROR_CORRUPT, {formatted("expected at least {} bytes, but it has {};", expected, size)},
                   [&] { parse_header(whole.substr(0, size)); });
  }
}

TEST(Safetensors, NamesWhatIsWrongWithABadFile) {
  const auto with = [](const std::string& entries) { return safetensors("{" + entries + "}", "12345678"); };
  const struct {
    std::string bytes;
    sf_status status;
    std::string words;
  } cases[] = {
      {"version https://git-lfs.github.com/spec/v1\r\n", SF_ERROR_CORRUPT, "Git LFS pointer"},
      {"<html><body>Sign in</body></html>", SF_ERROR_CORRUPT, "web page"},
      {std::string(64, '\xff'), SF_ERROR_CORRUPT, "not a safetensors file"},
      {safetensors("[]", ""), SF_ERROR_CORRUPT, "expected a JSON object"},
      {with("\"\xff\":1"), SF_ERROR_CORRUPT, "malformed"},
      {with("\"a\":" + std::string(100000, '[')), SF_ERROR_LIMIT, "nests deeper"},
      {with("\"a\":1"), SF_ERROR_CORRUPT, "no valid \"dtype\""},
      {with(entry(std::string(2000, 'a'), "F32", "2", "0,8")), SF_ERROR_LIMIT, "a name past the limit"},
      {with(entry("a", "F32", "-2", "0,8")), SF_ERROR_CORRUPT, "no valid \"shape\""},
      {with(entry("a", "F32", "4611686018427387906", "0,8")), SF_ERROR_LIMIT, "more than the limit"},
      {with(entry("a", "F32", "2", "8,0")), SF_ERROR_CORRUPT, "no valid \"data_offsets\""},
      {with(entry("a", "U8", "2", "0,18446744073709551615")), SF_ERROR_CORRUPT, "no valid \"data_offsets\""},
      {with(entry("a", "F32", "3", "0,8")), SF_ERROR_CORRUPT, "has 8 bytes, but its shape and type need 12"},
      {with(entry("a", "F32", "2", "0,8") + "," + entry("b", "F32", "1", "4,8")), SF_ERROR_CORRUPT, "overlap"},
      {with(entry("a", "F32", "1", "0,4") + "," + entry("a", "F32", "1", "4,8")), SF_ERROR_CORRUPT,
       "4 bytes of the file belong to no tensor"},
  };
  for (const auto& bad : cases) {
    expect_refusal(bad.status, {bad.words, "model.safetensors: "}, [&] { parse_header(bad.bytes); });
  }
}

TEST(Safetensors, KeepsItsPromisesUnderMutation) {
  read_mutations(safetensors_of({"a", "b", "c"}), [](const std::string& bytes) {
    for (const StoredTensor& tensor : parse_header(bytes).tensors) {
      EXPECT_LE(tensor.offset + tensor.bytes, bytes.size());
      EXPECT_TRUE(!tensor.format || info(*tensor.format).bytes_for(tensor.weights) == tensor.bytes);
    }
  });
}

}  // namespace
}  // namespace surefoot::test
