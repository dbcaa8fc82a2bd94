#include "checkpoint/gguf.h"

#include <gtest/gtest.h>

#include <limits>

#include "checkpoint/fixtures.h"
#include "checkpoint/gguf_config.h"

namespace surefoot::test {
namespace {

Gguf parse(const std::string& bytes) { return {std::as_bytes(std::span(bytes)), "model.gguf"}; }

std::string patched(std::string bytes, size_t at, const std::string& patch) {
  return bytes.replace(at, patch.size(), patch);
}

std::string with_tensor(std::vector<uint64_t> shape, Format format) {
  return GgufWriter().add_tensor("w", std::move(shape), static_cast<uint32_t>(format), {}).bytes();
}

std::string with_value(uint32_t type, const std::string& value) {
  return GgufWriter().set_encoded("key", bytes_of(type) + value).bytes();
}

TEST(Gguf, ReadsValuesOfEveryType) {
  const std::string bytes = GgufWriter()
                                .set("u8", uint8_t{200})
                                .set("i8", int8_t{-100})
                                .set("u16", uint16_t{60000})
                                .set("i16", int16_t{-30000})
                                .set("u32", uint32_t{4'000'000'000})
                                .set("i32", int32_t{-2'000'000'000})
                                .set("u64", uint64_t{1} << 62)
                                .set("i64", -(int64_t{1} << 62))
                                .set("nested", std::vector<std::vector<std::string>>{{"a", "bc"}, {}})
                                .set("f32", 0.5F)
                                .set("f64", 0.1)
                                .set("flag", true)
                                .set("text", "caf\xc3\xa9")
                                .set("texts", std::vector<std::string>{"", "b", "\xff"})
                                .set("shorts", std::vector<int16_t>{-1, 2})
                                .set("floats", std::vector<float>{0.25F, -3})
                                .bytes();
  const Gguf gguf = parse(bytes);
  EXPECT_EQ(gguf.integer("u8"), 200);
  EXPECT_EQ(gguf.integer("i8"), -100);
  EXPECT_EQ(gguf.integer("u16"), 60000);
  EXPECT_EQ(gguf.integer("i16"), -30000);
  EXPECT_EQ(gguf.integer("u32"), 4'000'000'000);
  EXPECT_EQ(gguf.integer("i32"), -2'000'000'000);
  EXPECT_EQ(gguf.integer("u64"), int64_t{1} << 62);
  EXPECT_EQ(gguf.integer("i64"), -(int64_t{1} << 62));
  EXPECT_EQ(gguf.number("f32"), 0.5);
  EXPECT_EQ(gguf.number("f64"), 0.1);
  EXPECT_EQ(gguf.number("u8"), 200.0);
  EXPECT_EQ(gguf.flag("flag"), true);
  EXPECT_EQ(gguf.string("text"), "caf\xc3\xa9");
  EXPECT_EQ(gguf.strings("texts"), (std::vector<std::string_view>{"", "b", "\xff"}));
  EXPECT_EQ(gguf.integers("shorts"), (std::vector<int64_t>{-1, 2}));
  EXPECT_EQ(gguf.numbers("floats"), (std::vector<double>{0.25, -3}));
  EXPECT_EQ(gguf.integer("absent"), std::nullopt);
  expect_refusal(SF_ERROR_CORRUPT, {"model.gguf", "\"f32\" must be an integer"}, [&] { (void)gguf.integer("f32"); });
  expect_refusal(SF_ERROR_CORRUPT, {"array of strings"}, [&] { (void)gguf.strings("floats"); });
}

TEST(Gguf, FindsTensorsInBothVersionsAtAnyAlignment) {
  for (const auto& [version, alignment] : {std::pair{2U, 32U}, {3U, 8U}, {3U, 4096U}}) {
    const std::string bytes = GgufWriter()
                                  .set("general.alignment", alignment)
                                  .add_tensor("odd", {3}, std::vector<float>{1, 2, 3})
                                  .add_tensor("matrix", {2, 1}, std::vector<float>{4, 5})
                                  .bytes(version, alignment);
    const Gguf gguf = parse(bytes);
    EXPECT_EQ(gguf.version(), version);
    const StoredTensor& matrix = gguf.tensors().at(1);
    EXPECT_EQ(matrix.shape, (std::vector<uint64_t>{2, 1}));
    EXPECT_EQ(matrix.offset % alignment, 0);
    EXPECT_EQ(bytes.substr(matrix.offset, matrix.bytes), bytes_of(4.0F) + bytes_of(5.0F));
  }
}

TEST(Gguf, RefusesAFileCutAnywhereWithBothSizes) {
  const std::string whole = llama_gguf().bytes();
  const uint64_t data_start = parse(whole).tensors().front().offset;
  expect_refusal(SF_ERROR_CORRUPT, {"empty (0 bytes)"}, [] { parse(""); });
  for (size_t size = 1; size < whole.size(); ++size) {
    const std::string expected = size < data_start ? "expected at least" : formatted("at least {} bytes", whole.size());
    expect_refusal(SF_ERROR_CORRUPT, {"truncated", expected, formatted("it has {};", size)},
                   [&] { parse(whole.substr(0, size)); });
  }
}

TEST(Gguf, NamesWhatIsWrongWithABadFile) {
  constexpr uint64_t kHuge = std::numeric_limits<uint64_t>::max();
  const std::string good = llama_gguf().bytes();
  const std::vector<float> one = {1};
  const std::string pair = GgufWriter().add_tensor("a", {1}, one).add_tensor("b", {1}, one).bytes();
  const size_t last_offset = 24 + (2 * 33) - 8;  // Each of the two entries is 33 bytes, and ends with its offset.
  const std::string two_keys = GgufWriter().set("a", true).set("b", true).bytes();
  std::string deep;
  for (int i = 0; i < 100000; ++i) deep += bytes_of(9U) + bytes_of<uint64_t>(1);

  const struct {
    std::string bytes;
    sf_status status;
    std::string words;
  } cases[] = {
      {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", SF_ERROR_CORRUPT, "Git LFS pointer"},
      {"\n<!DOCTYPE html><title>404</title>", SF_ERROR_CORRUPT, "web page"},
      {"Entry not found", SF_ERROR_CORRUPT, "not a GGUF file: it starts with \"Entry not found\""},
      {std::string(4096, '\0'), SF_ERROR_CORRUPT, "unfinished download"},
      {bytes_of(0x67676a74U) + bytes_of(3U), SF_ERROR_UNSUPPORTED, "old GGML"},
      {bytes_of(0x67676d6cU) + bytes_of(32000U), SF_ERROR_UNSUPPORTED, "old GGML"},
      {"PK\3\4 archive", SF_ERROR_UNSUPPORTED, "PyTorch"},
      {patched(good, 4, bytes_of(1U)), SF_ERROR_UNSUPPORTED, "GGUF version 1 "},
      {patched(good, 4, bytes_of(4U)), SF_ERROR_UNSUPPORTED, "GGUF version 4 "},
      {patched(good, 4, bytes_of(0x03000000U)), SF_ERROR_UNSUPPORTED, "big-endian"},
      {patched(good, 8, bytes_of(kHuge)), SF_ERROR_LIMIT, "number of tensors"},
      {patched(good, 16, bytes_of(kHuge)), SF_ERROR_LIMIT, "number of metadata keys"},
      {patched(good, 24, bytes_of(kHuge)), SF_ERROR_LIMIT, "name's length"},
      {with_value(8, bytes_of(kHuge)), SF_ERROR_LIMIT, "string's length"},
      {with_value(9, bytes_of(4U) + bytes_of(uint64_t{1} << 62)), SF_ERROR_LIMIT, "array's length"},
      {with_value(9, bytes_of(8U) + bytes_of(kMaxGgufArrayLength)), SF_ERROR_CORRUPT, "truncated"},
      {with_value(9, deep), SF_ERROR_LIMIT, "nest deeper"},
      {with_value(13, ""), SF_ERROR_CORRUPT, "unknown value type 13"},
      {patched(two_keys, two_keys.rfind('b'), "a"), SF_ERROR_CORRUPT, "key \"a\" appears twice"},
      {GgufWriter().set("general.alignment", 0U).bytes(), SF_ERROR_CORRUPT, "general.alignment is 0"},
      {with_tensor(std::vector<uint64_t>(9, 1), Format::kF32), SF_ERROR_LIMIT, "number of dimensions"},
      {with_tensor({uint64_t{1} << 32, uint64_t{1} << 32}, Format::kF32), SF_ERROR_LIMIT, "\"w\" has more than"},
      {with_tensor({0, kHuge}, Format::kF32), SF_ERROR_LIMIT, "\"w\" has more than"},
      {with_tensor({4, 576}, Format::kQ4_K), SF_ERROR_CORRUPT, "rows of 576 weights, which are not whole Q4_K blocks"},
      {patched(pair, pair.find('b'), "a"), SF_ERROR_CORRUPT, "tensor \"a\" appears twice"},
      {patched(pair, last_offset, bytes_of<uint64_t>(0)), SF_ERROR_CORRUPT, "overlap"},
      {patched(pair, last_offset, bytes_of<uint64_t>(4)), SF_ERROR_CORRUPT, "not a multiple of the alignment"},
      {patched(pair, last_offset, bytes_of(kHuge - 31)), SF_ERROR_LIMIT, "tensor's offset"},
  };
  for (const auto& bad : cases) expect_refusal(bad.status, {bad.words, "model.gguf: "}, [&] { parse(bad.bytes); });
}

TEST(Gguf, KeepsItsPromisesUnderMutation) {
  read_mutations(llama_gguf().bytes(), [](const std::string& bytes) {
    GgufParts parts{.first = parse(bytes)};
    for (const StoredTensor& tensor : parts.first.tensors()) EXPECT_LE(tensor.offset + tensor.bytes, bytes.size());
    parts.files.add({.tensors = parts.first.tensors()});
    const DecoderConfig config = read_gguf_config(parts);
    EXPECT_EQ(config.heads % config.kv_heads, 0);
    EXPECT_GT(config.head_size, 0);
    EXPECT_GT(config.norm_epsilon, 0);
  });
}

}  // namespace
}  // namespace surefoot::test
