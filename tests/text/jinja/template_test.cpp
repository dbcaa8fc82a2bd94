// What the comparison with jinja2 cannot show: origins, messages, limits and hostile templates.
#include "text/jinja/template.h"

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "support/support.h"
#include "text/jinja/json.h"

namespace surefoot::jinja {
namespace {

struct Case {
  std::string source;
  std::string expected;
};

std::string repeated(std::string_view text, size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

// The output, with its markup between « and ».
std::string shown(std::string_view source, Allowance allowance = {}) {
  static const Value kVariables = value_from_json(R"({"user": " a<s>é ", "table": {"<k>": ["<v>"]}})");
  std::string text;
  for (const PromptPart& part : Template(source).render(kVariables.as_dictionary(), allowance).parts()) {
    text += part.markup ? "«" + part.text + "»" : part.text;
  }
  return text;
}

void expect_errors(sf_status status, const std::vector<Case>& cases, Allowance allowance = {}) {
  for (const Case& one : cases) {
    SCOPED_TRACE(one.source.substr(0, 200));
    const std::string message = test::error_of(status, [&] { shown(one.source, allowance); });
    EXPECT_NE(message.find(one.expected), std::string::npos) << message;
  }
}

TEST(Template, RemembersWhoWroteEachByte) {
  const std::vector<Case> cases = {
      {"<s>{{ user }}{{ '</s>' }}", "«<s>» a<s>é «</s>»"},
      {"{{ '<s>' + user | trim + '<' ~ 's>' }}", "«<s>»a<s>é«<s>»"},
      {"{{ (' <s>' + user + '</s> ').strip() }}", "«<s>» a<s>é «</s>»"},
      {"{{ ('ab' + user + 'cd')[1:-1] }}", "«b» a<s>é «c»"},
      {"{{ ('ab' + user)[::-1] }}", " é>s<a «ba»"},
      {"{{ ('x' + user + 'y').split('<s>') | join('<s>') }}", "«x» a«<s>»é «y»"},
      {"{{ user.partition('<s>')[1] }}", "<s>"},
      {"{{ user.replace('a', '<s>') }}", " «<s>»<s>é "},
      {"{{ '<s>@</s>' | replace('@', user) }}", "«<s>» a<s>é «</s>»"},
      {"{{ ('<s>' + user) | upper }}", "«<S>» A<S>É "},
      {"{{ ('<s>' + user) * 2 }}", "«<s>» a<s>é «<s>» a<s>é "},
      {"{{ '<s>%s' % user }}{{ '<s>{}'.format(user) }}", "«<s>» a<s>é «<s>» a<s>é "},
      {"{{ user.format() }}{{ user % () }}{{ user | safe }}", " a<s>é  a<s>é  a<s>é "},
      {"{{ table | tojson }}{{ table }}{{ table | first }}", R"({"<k>": ["<v>"]}{'<k>': ['<v>']}<k>)"},
      {"{{ ['<s>', user, 1] | tojson }}", R"(["«<s>»", " a<s>é ", 1])"},
      {"{% for letter in 'x' + user %}{{ letter }}{% endfor %}", "«x» a<s>é "},
      {"{% macro wrap(text) %}<s>{{ text }}{% endmacro %}{{ wrap(user) | trim }}", "«<s>» a<s>é"},
      {"{% set text | trim %} <s>{{ user }}{% endset %}{{ text }}", "«<s>» a<s>é"},
      {"{% set state = namespace(text='<s>') %}{% set state.text = state.text + user %}{{ state.text }}",
       "«<s>» a<s>é "},
  };
  for (const Case& one : cases) EXPECT_EQ(shown(one.source), one.expected) << one.source;
}

TEST(Template, IgnoresAByteOrderMarkAndWindowsLineEnds) {
  EXPECT_EQ(shown("\xEF\xBB\xBF  {% if true %}\r\n{{ 'a\r\nb' }}\r\n{% endif %}\r\nc\r\n"), "«a\nb\nc»");
}

TEST(Template, PassesBrokenUtf8Through) {
  Dictionary variables;
  variables.set(Value::markup("text"), Value::data(" \x80z\xE2\x82 "));
  EXPECT_EQ(Template("{{ text[:9] | trim }}{{ text | tojson }}").render(variables).view(),
            " \x80z\xE2\x82\" \x80z\xE2\x82 \"");
}

TEST(Template, NamesTheLineAndCauseOfAnError) {
  expect_errors(SF_ERROR_TEMPLATE,
                {
                    {"a\n\n{{ 1 + }}", "line 3: expected a value, not '}}'"},
                    {"{% if 1 -%}\n\n{% endfor %}", "line 3: expected a tag or 'endif', not 'endfor'"},
                    {"{% for a in b %}\nx", "line 2: expected 'endfor', not the end of the template"},
                    {"\n{{ 'a\n\n }}", "line 2: a string is never closed"},
                    {"\r\ncaf\xE9", "line 2: it is not UTF-8"},
                    {"\xFF\xFE{", "UTF-16"},
                    {"\n{{ table.role.name }}", "line 2: 'role' is undefined"},
                    {"\n{{ user | shout }}", "line 2: there is no filter named 'shout'"},
                    {"{{ raise_exception('No ' ~ 1) }}", "refused the conversation: No 1"},
                });
}

TEST(Template, StopsAtItsLimits) {
  const std::string state = "{% set state = namespace(value='ab') %}{% for i in range(1000) %}";
  expect_errors(SF_ERROR_LIMIT,
                {
                    {std::string(kMaxSourceBytes + 1, 'a'), "larger than 1.0 MiB"},
                    {"{{" + repeated("[", 9999) + repeated("]", 9999) + "}}", "nests more than"},
                    {"{{" + repeated("not ", 9999) + "1}}", "nests more than"},
                    {"{{" + repeated("-", 9999) + " 1}}", "nests more than"},
                    {"{{ 1" + repeated("|abs", 9999) + "}}", "nests more than"},
                    {"{{" + repeated("1 if 1 else ", 9999) + "1}}", "nests more than"},
                    {"{{" + repeated("f(a is b(", 999) + repeated("))", 999) + "}}", "nests more than"},
                    {repeated("{% if 1 %}", 9999), "nests more than"},
                    {"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recurses"},
                    {"{% macro f(a=f()) %}{% endmacro %}{{ f() }}", "recurses"},
                    {"{% macro f() %}{% call f() %}{% endcall %}{{ caller }}{% endmacro %}{{ f() }}", "recurses"},
                    {"{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}", "recurses"},
                    {"{{ 'a' | map(*['map'] * 999) }}", "recurses"},
                    {state + "{% set state.value = [state.value] %}{% endfor %}", "a value nests"},
                    {state + "{% set state.value = [state.value].count %}{% endfor %}", "a value nests"},
                    {state + "{% set state.value = state.value * 2 %}{% endfor %}", "longer than 32.0 MiB"},
                    {"{{ 'a' * 2 ** 62 }}", "longer than"},
                    {"{{ 'a'.center(2 ** 62) }}", "longer than"},
                    {"{{ '%99999999999s' % 1 }}", "width"},
                    {"{{ range(-2 ** 63, 2 ** 62) }}", "more than 100000 items"},
                    {"{{ 2 ** 63 }}", "64 bits"},
                    {"{{ 9223372036854775807 + 1 }}", "64 bits"},
                    {"{{ (-2) ** 63 // -1 }}", "64 bits"},
                    {"{{ 1e300 | int }}", "64 bits"},
                    {"{{ 99999999999999999999 }}", "64 bits"},
                });
}

TEST(Template, ChargesForWorkAndMemoryBySize) {
  const std::string often = "{% set long = 'a' * 10000 %}{% for i in range(1000) %}";
  const std::string doubled =
      "{% set state = namespace(a=(), b=()) %}{% for i in range(60) %}"
      "{% set state.a, state.b = (state.a, state.a), (state.b, state.b) %}{% endfor %}";
  const Allowance allowance{.steps = 100'000, .memory_bytes = 1 << 20};
  expect_errors(SF_ERROR_LIMIT,
                {
                    {often + "{% for j in range(1000) %}{% endfor %}{% endfor %}", "steps"},
                    {often + "{{ 'b' in long }}{% endfor %}", "steps"},
                    {often + "{{ long.lower() is string }}{% endfor %}", "steps"},
                    {"{{ ('a' * 5000 + 'b') in 'a' * 10000 }}", "steps"},
                    {doubled + "{{ state.a == state.b }}", "steps"},
                    {doubled + "{{ {state.a: 1} }}", "steps"},
                    {doubled + "{{ state.a }}", "steps"},
                    {"{{ [1] * 2 ** 62 }}", "memory"},
                    {"{{ [1] | batch(2 ** 62, 0) }}", "memory"},
                },
                allowance);
  EXPECT_EQ(shown(often + "{% set copy = long + 'b' %}{% endfor %}a", {.memory_bytes = 1 << 20}), "«a»");
}

// The sanitizers watch this one for leaks and for a destructor that overflows the stack.
TEST(Template, FreesCirclesAndChainsOfNamespaces) {
  EXPECT_EQ(shown("{% set head = namespace() %}{% set head.self = [head] %}"
                  "{% for i in range(20000) %}{% macro f() %}{% endmacro %}"
                  "{% set head.next = namespace(next=head.next, f=f, loop=loop, new=loop.changed(loop)) %}{% endfor %}"
                  "{{ head.self[0].next.next.loop.index }}"),
            "20000");
}

TEST(Template, SurvivesMutatedSource) {
  const std::string source =
      "{% macro f(a, b=[1.5, {'k': none}]) -%} {{ a[::-1] ~ b | tojson(indent=2) }}{% endmacro %}{# note #}\n"
      "{% set n = namespace(i=0) %}{% for k, v in table.items() if k %}{{ '%3s\\u00e9' % f(k).split('k')[0] }}"
      "{% set n.i = n.i + 7 // 2 ** loop.index %}{% else %}{% raw %}{{{% endraw %}{% endfor %}{{ user is not string }}";
  std::mt19937 generator(1);
  int rendered = 0;
  for (int round = 0; round < 4000; ++round) {
    std::string mutated = source;
    const size_t at = generator() % source.size();
    const size_t removed = generator() % 3;
    mutated.replace(at, removed, source.substr(generator() % source.size(), 1 + round % 3));
    try {
      shown(mutated, {.steps = 100'000});
      ++rendered;
    } catch (const Error& error) {
      EXPECT_TRUE(error.status() == SF_ERROR_TEMPLATE || error.status() == SF_ERROR_LIMIT) << mutated;
    }
  }
  EXPECT_GT(rendered, 400);
}

TEST(ValueFromJson, RefusesWhatItCannotHold) {
  EXPECT_EQ(test::error_of(SF_ERROR_ARGUMENT, [] { value_from_json("[1,]"); }), "the JSON is malformed at byte 4");
  EXPECT_EQ(test::error_of(SF_ERROR_LIMIT, [] { value_from_json(repeated("[", 99999)); }),
            "the JSON nests more than 64 levels deep");
  for (const char* number : {"9223372036854775808", "-99999999999999999999"}) {
    EXPECT_EQ(test::error_of(SF_ERROR_LIMIT, [&] { value_from_json(number); }), "an integer does not fit in 64 bits");
  }
}

}  // namespace
}  // namespace surefoot::jinja
