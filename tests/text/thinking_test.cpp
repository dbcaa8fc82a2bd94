#include "text/thinking.h"

#include <gtest/gtest.h>

#include <random>

#include "text/reply_stream.h"

namespace surefoot {
namespace {

using Parts = std::pair<std::string, std::string>;

// The thinking and the answer, from pushes of `step` bytes.
Parts parts_of(std::string_view bytes, ReplyStage stage = ReplyStage::kOpening, size_t step = 1,
               std::vector<std::string> stop = {}) {
  ReplyStream stream(std::move(stop));
  stream.start_at(stage);
  ReplyText text;
  for (size_t at = 0; at < bytes.size(); at += step) text += stream.push(bytes.substr(at, step));
  text += stream.finish();
  return {text.thinking, text.answer};
}

TEST(Thinking, IsKeptApartFromTheAnswer) {
  EXPECT_EQ(parts_of("<think>\nSo: 1 < 2.\n\nYes.\n</think>\n\n  It is.\n"), Parts("So: 1 < 2.\n\nYes.", "  It is.\n"));
  EXPECT_EQ(parts_of("\n<think>\n\n</think>\n\nNo."), Parts("", "No."));
  EXPECT_EQ(parts_of("<think>a</think>b</think><think>c"), Parts("a", "b</think><think>c"));
}

TEST(Thinking, LeavesOtherRepliesAsTheyAre) {
  for (const char* reply : {"", " \n", "\n <thin", "<thing>", "< think>", "Type <think> and </think>."}) {
    EXPECT_EQ(parts_of(reply), Parts("", reply));
  }
  EXPECT_EQ(parts_of("<think>a</think>b", ReplyStage::kAnswer), Parts("", "<think>a</think>b"));
}

TEST(Thinking, ThatIsCutOffHasNoAnswer) {
  EXPECT_EQ(parts_of("<think>\nLet me\n</th"), Parts("Let me\n</th", ""));
  EXPECT_EQ(parts_of("<think>\xf0\x9f"), Parts("\ufffd", ""));
}

TEST(Thinking, MayBeOpenedOrClosedByTheTemplateAlone) {
  EXPECT_EQ(stage_after({{"Hi", false}, {"assistant\n<think>\n", true}}), ReplyStage::kThinking);
  EXPECT_EQ(stage_after({{"<think>\n\n</think>\n\n", true}}), ReplyStage::kThought);
  EXPECT_EQ(stage_after({{"<think>", false}}), ReplyStage::kOpening);
  EXPECT_EQ(parts_of("Hm.\n</think>\n\nYes.", ReplyStage::kThinking), Parts("Hm.", "Yes."));
  EXPECT_EQ(parts_of("\n\nYes.", ReplyStage::kThought), Parts("", "Yes."));
}

TEST(Thinking, IsNotEndedByAStopString) {
  EXPECT_EQ(parts_of("<think>a.b</think>c.d", ReplyStage::kOpening, 3, {"."}), Parts("a.b", "c"));
}

// The expectation is the way that Qwen3's chat template takes a finished reply apart.
TEST(Thinking, DoesNotDependOnHowTokensCutIt) {
  const auto trimmed = [](std::string text, bool at_end) {
    text.erase(0, text.find_first_not_of('\n'));
    return at_end ? text.erase(text.find_last_not_of('\n') + 1) : text;
  };
  const std::vector<std::string> pieces = {"\n", " ", "<", "</", "think", ">", "</think>", "é", "</th"};
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string rest;
    for (size_t count = random() % 10; count > 0; --count) rest += pieces[random() % pieces.size()];
    rest += "</think>" + pieces[random() % pieces.size()];
    const size_t end = rest.find("</think>");
    ASSERT_EQ(parts_of("<think>" + rest, ReplyStage::kOpening, 1 + (random() % 9)),
              Parts(trimmed(rest.substr(0, end), true), trimmed(rest.substr(end + 8), false)))
        << rest;
  }
}

}  // namespace
}  // namespace surefoot
