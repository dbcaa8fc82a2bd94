// Names and the choice of files. test_pull.py covers all that needs a server.

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "hub_properties.h"

namespace surefoot::hub {
namespace {

// The chosen paths, or the message.
std::string choose(const std::string& variant, const std::string& files, const std::string& folder = "") try {
  std::string chosen;
  for (const File& file : select_files({"o/r", variant, folder}, listing_of(files)).files) chosen += file.path + ' ';
  return chosen.substr(0, chosen.size() - 1);
} catch (const Error& error) {
  return error.what();
}

TEST(HubNames, FollowTheHubsRules) {
  EXPECT_EQ(parse_name("The_Bloke/Llama-2.7B:q4_k_m").value().repository, "The_Bloke/Llama-2.7B");
  EXPECT_EQ(parse_name("a/b:sub/c.gguf").value().variant, "sub/c.gguf");
  for (const char* text :
       {"", "a", "a/", "/a", "a/b/../c", "a/b//c", "./a", "../a", "a/..", "a/b:", "a--b/c", "a/b c", "a/é"}) {
    EXPECT_FALSE(parse_name(text)) << text;
  }
}

TEST(HubNames, MayNameAFolder) {
  for (const char* text : {"a/b/c/d", "a/b/c/d/", "a/b/c/d:Q4_0", "https://huggingface.co/a/b/tree/main/c/d"}) {
    EXPECT_EQ(parse_name(text).value().repository, "a/b") << text;
    EXPECT_EQ(parse_name(text).value().folder, "c/d") << text;
  }
  EXPECT_EQ(parse_name("hf.co/a/b/tree/main").value().folder, "");
  EXPECT_EQ(parse_name("a/b/tree/main").value().folder, "tree/main");
}

TEST(HubNames, PathsCannotLeaveTheirFolder) {
  for (const char* path : {"a", "a/b.c", ".gitattributes", "a..b", "模型 #1"}) EXPECT_TRUE(is_contained_path(path));
  for (const char* path : {"", "/a", "..", "a/../b", "a//b", "a/", "./a", "..\\a", "C:a", ".. /a", "a\nb"}) {
    EXPECT_FALSE(is_contained_path(path)) << path;
  }
}

TEST(HubNames, PathsMeanTheSameOnWindows) {
  for (const char* path : {"console.gguf", "com10", "a.nul", "aux-1/b", "COM", " a"}) {
    EXPECT_TRUE(is_contained_path(path)) << path;
  }
  for (const char* path : {"NUL", "nul.gguf", "a/Con .tar.gz", "aux/b", "com1.gguf", "LPT²", "conin$", "a.", "a /b",
                           "a.gguf:stream", "a\\b", "a*", "a?", "a|b", "<a>", "\"a\""}) {
    EXPECT_FALSE(is_contained_path(path)) << path;
  }
}

TEST(HubUrls, ReferencesResolveAsInRfc3986) {
  for (const auto& [reference, url] : std::initializer_list<std::pair<const char*, const char*>>{
           {"g:h", "g:h"},
           {"g", "http://a/b/c/g"},
           {"/g", "http://a/g"},
           {"//g", "http://g"},
           {"?y", "http://a/b/c/d;p?y"},
           {"g?y/x:z#s", "http://a/b/c/g?y/x:z"},
           {"", "http://a/b/c/d;p?q"},
           {"/é %2F", "http://a/%C3%A9%20%2F"},
       }) {
    EXPECT_EQ(resolve_url("http://a/b/c/d;p?q", reference), url);
  }
  EXPECT_EQ(resolve_url("http://a?q/r", "g"), "http://a/g");
}

TEST(HubUrls, AnOriginIsASchemeAHostAndAPort) {
  for (const char* url : {"https://hub.test/a", "HTTPS://Hub.Test:443?a"}) {
    EXPECT_TRUE(is_same_origin(url, "https://hub.test/mirror")) << url;
  }
  for (const char* url : {"http://hub.test/", "https://hub.test:80/", "https://hub.test.other/", "https://a.hub.test/",
                          "https://hub.test@other/", "https://hub.test\\@other/", "https://other#@hub.test/"}) {
    EXPECT_FALSE(is_same_origin(url, "https://hub.test")) << url;
  }
}

TEST(HubSelection, FindsTheModelThatANameMeans) {
  constexpr const char* kWhispers =
      "ggml-base.bin\nggml-base.en.bin\nggml-base-q5_1.bin\nggml-base-encoder.mlmodelc.zip\nggml-large-v3-q5_0.bin";
  struct Case {
    const char* variant;
    const char* files;
    const char* chosen;
  };
  for (const auto& [variant, files, chosen] : std::initializer_list<Case>{
           {"", "m.Q2_K.gguf\nm.Q4_K_M.gguf\nm.Q8_0.gguf", "m.Q4_K_M.gguf"},
           {"", "m-IQ2_XS.gguf\nm-Q2_K.gguf\nm-Q3_K_M.gguf", "m-Q3_K_M.gguf"},
           {"", "m-IQ2_XS.gguf\nm-f16.gguf\nm-q8_0.gguf\nimatrix.gguf", "m-q8_0.gguf"},
           {"", "only.gguf\nmmproj-f16.gguf", "only.gguf"},
           {"", "Phi-fp16.gguf\nPhi-q4.gguf", "Phi-q4.gguf"},
           {"", "m-Q4_K_M.gguf\nmodel.safetensors\ntokenizer.json\nconfig.json",
            "config.json tokenizer.json model.safetensors"},
           {"f16", "m-BF16.gguf\nm-F16.gguf\nmmproj-m-F16.gguf", "m-F16.gguf"},
           {"Q4_0", "m-Q4_0_4_4.gguf\nm_q4_0.gguf", "m_q4_0.gguf"},
           {"Q6_K", "m-Q6_K_L.gguf\nm-Q6_K.gguf", "m-Q6_K.gguf"},
           {"Q4_K_M", "m-UD-Q4_K_M.gguf\nm-Q4_K_M.gguf", "m-Q4_K_M.gguf"},
           {"ud-q4_k_m", "m-UD-Q4_K_M.gguf\nm-Q4_K_M.gguf", "m-UD-Q4_K_M.gguf"},
           {"Q8_0", "Qwen-f16-Q8_0.gguf\nQwen-f16.gguf", "Qwen-f16-Q8_0.gguf"},
           {"Q8_0", "Q8_0/m-00002-of-00002.gguf\nQ8_0/m-00001-of-00002.gguf",
            "Q8_0/m-00001-of-00002.gguf Q8_0/m-00002-of-00002.gguf"},
           {"Q8_0", "m-q8_0-00001-of-00002.gguf\nm-q8_0-00002-of-00002.gguf\nm-q8_0.gguf", "m-q8_0.gguf"},
           {"b-Q8_0.gguf", "a-Q8_0.gguf\nx/b-Q8_0.gguf", "x/b-Q8_0.gguf"},
           {"Q8_0", "a-Q8_0.gguf\nb-Q8_0.gguf",
            "o/r has several such models; write o/r:CHOICE with one of a-Q8_0.gguf, b-Q8_0.gguf"},
           {"Q4_K", "m-Q4_K_M.gguf\nm-Q4_K_S.gguf", "o/r has no Q4_K; it has Q4_K_M, Q4_K_S"},
           {"", "m-00002-of-00003.gguf", "o/r has only 1 of the 3 parts of m-00002-of-00003.gguf"},
           {"", "config.json\nmodel.safetensors\ntokenizer.model",
            "o/r holds no model that Surefoot reads: it has no GGUF or ggml file, and no tokenizer.json"},
           {"", "config.json\nmodel.safetensors\nvocab.json\nmerges.txt",
            "o/r holds no model that Surefoot reads: it has no GGUF or ggml file, and no tokenizer.json"},
           {"", "config.json\nmodel.safetensors\nvocab.json\nmerges.txt\npreprocessor_config.json",
            "vocab.json preprocessor_config.json config.json model.safetensors"},
           {"base", kWhispers, "ggml-base.bin"},
           {"Base.EN", kWhispers, "ggml-base.en.bin"},
           {"base-q5_1", kWhispers, "ggml-base-q5_1.bin"},
           {"ggml-base.en.bin", kWhispers, "ggml-base.en.bin"},
           {"q5_0", kWhispers, "ggml-large-v3-q5_0.bin"},
           {"", kWhispers,
            "o/r has several such models; write o/r:CHOICE with one of base, base-q5_1, base.en, large-v3-q5_0"},
           {"tiny", kWhispers, "o/r has no tiny; it has base, base-q5_1, base.en, large-v3-q5_0"},
           {"", "ggml-model.bin\npytorch_model.bin", "ggml-model.bin"},
           {"", "ggml-model.bin\nggml-model-q8_0.bin\nggml-model-q5_0.bin", "ggml-model-q5_0.bin"},
           {"", "a/ggml-m.bin\nb/ggml-m.bin",
            "o/r has several such models; write o/r:CHOICE with one of a/ggml-m.bin, b/ggml-m.bin"},
           {"", "ggml-m-q4_0.bin\nm-q8_0.gguf", "m-q8_0.gguf"},
           {"q4_0", "ggml-m-q4_0.bin\nm-q4_0.gguf", "m-q4_0.gguf"},
           {"q4_0", "ggml-m-q4_0.bin\nm-q8_0.gguf", "ggml-m-q4_0.bin"},
           {"m", "ggml-m.bin\nmodel.safetensors\ntokenizer.json\nconfig.json", "ggml-m.bin"},
       }) {
    EXPECT_EQ(choose(variant, files), chosen);
  }
}

TEST(HubSelection, TakesOnlyTheFolderThatIsNamed) {
  const std::string cpu =
      "cpu/int4/m.onnx.data\ncpu/int4/m.onnx\ncpu/int4/genai_config.json\ncpu/int4/tokenizer.json\ncpu/int4/README.md\n"
      "cpu/int4/more/x.onnx\nconfig.json\n";
  const std::string both = cpu + "cpu/int4-b/genai_config.json\ncpu/int4-b/tokenizer.json\n";
  const char* chosen = "cpu/int4/genai_config.json cpu/int4/tokenizer.json cpu/int4/m.onnx cpu/int4/m.onnx.data";
  EXPECT_EQ(choose("", both, "cpu/int4"), chosen);
  EXPECT_EQ(choose("", cpu), chosen);
  EXPECT_EQ(
      choose("", both, "cpu"),
      "o/r/cpu has several ONNX models, and each runs on any device; write o/r/cpu/FOLDER with one of int4, int4-b");
  EXPECT_EQ(choose("", both, "cpu/int"), "o/r has no folder cpu/int; it has cpu/int4, cpu/int4-b");
  EXPECT_EQ(choose("", both, "cpu/int4-b"),
            "o/r/cpu/int4-b holds no model that Surefoot reads: it has no GGUF or ggml file, and no .onnx file");

  const char* ggufs = "a/m-Q4_0.gguf\nb/m-Q4_0.gguf\nb/m-Q8_0.gguf";
  EXPECT_EQ(choose("Q8_0", ggufs, "b"), "b/m-Q8_0.gguf");
  EXPECT_EQ(choose("", ggufs, "a/m-Q4_0.gguf"), "a/m-Q4_0.gguf");
}

TEST(HubPages, FollowOnlyTheNextLink) {
  EXPECT_EQ(next_link(R"(</a>; rel="prev", </b?x=1,2>; rel="next")"), "/b?x=1,2");
  EXPECT_EQ(next_link(R"(</a>; rel="prev")"), "");
}

TEST(HubParsers, KeepTheirPromisesOnShuffledText) {
  constexpr std::array kPieces{"a/b",  ":",     "Q4_0",  "-", ".gguf\n", "-00001-of-00002", "-00002-of-00002",
                               "/",    "..",    "\n",    "<", ">",       "rel=next",        "-00000-of-00000",
                               "\xFF", "ggml-", ".bin\n"};
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text;
    for (size_t count = random() % 12; count > 0; --count) text += kPieces.at(random() % kPieces.size());
    ASSERT_TRUE(parsers_keep_their_promises(text)) << text;
    ASSERT_TRUE(parsers_keep_their_promises(R"([{"type":"file","size":1,"oid":"","path":")" + text + "\"}]")) << text;
  }
}

}  // namespace
}  // namespace surefoot::hub
