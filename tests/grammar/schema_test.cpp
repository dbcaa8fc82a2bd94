// What is refused and why, and the layout of what is written. test_schemas.py checks the meaning of each keyword.
#include <gmock/gmock.h>

#include "support/support.h"
#include "walks.h"

namespace surefoot::test {
namespace {

using testing::HasSubstr;

grammar::Schema compiled(std::string_view text) {
  grammar::Effort effort;
  effort.spend(grammar::Effort::kMaxSteps / 8 * 7);  // So that running out takes less time.
  return grammar::compile_schema(text, grammar::RootType::kAny, effort);
}

std::string refusal(sf_status status, std::string_view text) {
  return error_of(status, [&] { compiled(text); });
}

std::string repeated(std::string_view pattern, int count, std::string_view separator = ",") {
  std::string text;
  for (int index = 0; index < count; ++index) {
    text += formatted_from(pattern, fmt::make_format_args(index)).append(index + 1 < count ? separator : "");
  }
  return text;
}

TEST(Schema, NamesAKeywordThatItCannotEnforceAndWhereItIs) {
  for (const auto& [keyword, value] : std::initializer_list<std::pair<std::string, std::string>>{
           {"not", R"({"type": "null"})"},
           {"if", "{}"},
           {"contains", "{}"},
           {"uniqueItems", "true"},
           {"patternProperties", "{}"},
           {"dependentRequired", "{}"},
           {"unevaluatedProperties", "false"},
           {"propertyNames", R"({"maxLength": 3})"},
           {"multipleOf", "0.01"},
           {"format", R"("regex")"},
           {"pattern", R"("(a)\\1")"},
           {"pattern", R"x("a(?=b)")x"},
           {"pattern", R"("\\p{L}")"},
           {"oneOf", R"([{"type": "integer"}, {"type": "number"}])"},
           {"$ref", R"("other.json")"},
           {"$dynamicRef", R"("#a")"}}) {
    EXPECT_THAT(
        refusal(SF_ERROR_UNSUPPORTED, formatted(R"({{"properties": {{"a/b": {{"{}": {}}}}}}})", keyword, value)),
        HasSubstr(formatted("\"{0}\" at #/properties/a~1b/{0} cannot be enforced", keyword)));
  }
}

TEST(Schema, SaysWhatIsMalformed) {
  for (const auto& [text, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"", "malformed at byte 1"},
           {"{} {}", "malformed at byte 4"},
           {"\"\xff\"", "not valid UTF-8 at byte 1"},
           {R"({"type": "string", "type": "null"})", "the key \"type\" twice"},
           {R"({"items": 3})", "#/items must be an object, true or false"},
           {R"({"type": "float"})", "#/type is malformed: \"float\" is not a type"},
           {R"({"minLength": -1})", "a whole number from 0 up"},
           {R"({"required": true})", "#/required is malformed: it must be an array"},
           {R"({"anyOf": []})", "must not be empty"},
           {R"({"pattern": "[a"})", "ends too soon"},
           {R"({"$ref": "#/$defs/a"})", "\"#/$defs/a\" leads nowhere"},
           {R"({"anyOf": [{"type": "null"}, {"$ref": "#"}]})", "go in a circle"}}) {
    EXPECT_THAT(refusal(SF_ERROR_ARGUMENT, text), HasSubstr(message));
  }
}

TEST(Schema, PointsAtThePartThatNoValueFits) {
  for (const char* part :
       {"false", R"({"enum": []})", R"({"type": "integer", "minimum": 1.2, "maximum": 1.8})",
        R"({"type": "string", "pattern": "^(aa)*$", "minLength": 3, "maxLength": 3})",
        R"({"type": "object", "required": ["b"], "additionalProperties": {}, "maxProperties": 0})"}) {
    EXPECT_EQ(refusal(SF_ERROR_ARGUMENT,
                      formatted(R"({{"type": "object", "required": ["a"], "properties": {{"a": {}}}}})", part)),
              "no value fits the schema at #/properties/a");
  }
  EXPECT_THAT(refusal(SF_ERROR_ARGUMENT, R"({"type": "array", "minItems": 1, "items": {"$ref": "#"}})"),
              HasSubstr("no value fits"));
}

TEST(Schema, RefusesWhatPassesALimit) {
  const std::string fork = R"({{"anyOf": [{{"required": ["a{0}"]}}, {{"required": ["b{0}"]}}]}})";
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string, const char*>>{
           {std::string(grammar::kMaxJsonBytes + 1, ' '), "longer than 1.0 MiB"},
           {std::string(100'000, '['), "more than 64 levels"},
           {"{\"required\": [" + repeated("\"{}\"", 1001) + "]}", "more than 1000 properties"},
           {"{\"allOf\": [" + repeated(fork, 40) + "]}", "more than 1000 alternatives"},
           {"{\"allOf\": [" + repeated(fork, 9) + "], \"required\": [" + repeated("\"{}\"", 20) + "]}",
            "properties in all"},
           {R"({"pattern": "(a{1000}){1000}"})", "more than 65536 states"},
           {R"({"pattern": "((){99999999}){99999999}"})", "steps to compile"},
           {R"({"pattern": "^a*$", "minLength": 4000000000})", "steps to compile"},
           {"{\"pattern\": \"" + std::string(1000, '(') + "\"}", "nest more than 32"},
           {"{\"const\": " + std::string(49, '[') + std::string(49, ']') + "}", "more than 48 levels"}}) {
    EXPECT_THAT(refusal(SF_ERROR_LIMIT, text), HasSubstr(message));
  }
}

TEST(Schema, BoundsWhiteSpaceDigitsAndDepth) {
  const grammar::Schema any = compiled("\xEF\xBB\xBF{\r\n}\r\n");
  for (const std::string& text : {std::string("{ \"a\":\n\t[ 1,2 ]\n}"), "[\n" + std::string(8, ' ') + "1]",
                                  std::string(32, '1'), std::string(48, '[') + std::string(48, ']')}) {
    EXPECT_TRUE(matches(any, text)) << text;
  }
  for (const std::string& text :
       {std::string("[  1]"), std::string("[\n\n1]"), std::string("[1 ,2]"), std::string("1 "),
        "[\n" + std::string(9, ' ') + "1]", std::string(33, '1'), std::string(49, '[') + std::string(49, ']')}) {
    EXPECT_FALSE(matches(any, text)) << text;
  }
}

TEST(Schema, TakesOnlyValidTextAndEachKeyOnce) {
  const grammar::Schema any = compiled("true");
  for (const char* text : {R"("\ud83c\udf84\u00e9\/\u0000")", "\"\xF4\x8F\xBF\xBF\"", R"({"a":{"a":1},"ab":2,"":3})"}) {
    EXPECT_TRUE(matches(any, text)) << text;
  }
  for (const char* text : {R"("\ud83c")", R"("\udf84")", R"("\ud83c\u00e9")", R"("\x")", "\"\n\"", "\"\xC0\x80\"",
                           "\"\xE0\x9F\xBF\"", "\"\xED\xA0\x80\"", "\"\xF4\x90\x80\x80\"", "\"\xC3\"", "01", "1.",
                           "[1,]", R"({"a":1,"a":2})", R"({"é":1,"b":[],"\u00E9":2})"}) {
    EXPECT_FALSE(matches(any, text)) << text;
  }
}

TEST(Schema, KeepsRequiredPropertiesInOrderAndLetsOthersComeLate) {
  const grammar::Schema schema = compiled(R"({"properties": {"z": {}, "y": {}, "x": {}}, "required": ["x", "y"]})");
  EXPECT_TRUE(matches(schema, R"({"z":1,"y":1,"x":1})"));
  EXPECT_TRUE(matches(schema, R"({"y":1,"x":1,"z":1})"));
  EXPECT_FALSE(matches(schema, R"({"x":1,"y":1})"));
  EXPECT_FALSE(matches(schema, R"({"y":1,"x":1,"unlisted":1})"));
}

TEST(Schema, FollowsNestedUnionsWithoutMultiplyingThem) {
  const grammar::Schema schema = compiled(R"({"anyOf": [{"type": "array", "items": {"$ref": "#"}, "maxItems": 1},
      {"type": "array", "items": {"$ref": "#"}, "maxItems": 2}, {"type": "array", "items": {"$ref": "#"}, "minItems": 4}]})");
  EXPECT_TRUE(matches(schema, std::string(47, '[') + "[],[]" + std::string(47, ']')));
  EXPECT_FALSE(matches(schema, std::string(47, '[') + "[],[],[]" + std::string(47, ']')));
}

TEST(Schema, KeepsItsPlaceInALongText) {
  const grammar::Schema schema =
      compiled(R"({"items": {"additionalProperties": {"items": {"maximum": 5}}, "properties": {)" +
               repeated(R"("k{}": {{"items": {{"maximum": 5}}}})", 300) + "}}}");
  const std::string object = "{" + repeated(R"("k{}": [1, 2])", 320);
  EXPECT_TRUE(matches(schema, "[" + object + "}, " + object + "}]"));
  EXPECT_FALSE(matches(schema, "[" + object + "}, " + object + R"(, "k7": 1}])"));
  EXPECT_FALSE(matches(schema, "[" + object + "}, " + object + R"(, "k": [6]}])"));
}

TEST(Schema, SurvivesMutations) {
  const std::string sample = R"({"type":["object","array"],"required":["a"],"prefixItems":[{"const":[1,{"b":"é"}]}],
      "properties":{"a":{"pattern":"^(?!b)([a-c\\d]{2,4}|\\u00e9.)+$","maxLength":9},"b":{"$ref":"#/$defs/c"}},
      "$defs":{"c":{"oneOf":[{"type":"number","exclusiveMinimum":-1.5e1,"maximum":20},{"$ref":"#"}]}},"minItems":2})";
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 600; ++round) {
    std::string text = sample;
    text.replace(random() % text.size(), random() % 2, sample.substr(random() % sample.size(), random() % 3));
    accepted += exercise_schema(text) ? 1 : 0;
  }
  EXPECT_GT(accepted, 120);
}

}  // namespace
}  // namespace surefoot::test
