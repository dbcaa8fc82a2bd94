#include "grammar/formats.h"

namespace surefoot::grammar {
namespace {

// RFC 3339, from the year 1.
std::string date_pattern() {
  constexpr std::string_view kYear = R"((\d{3}[1-9]|\d\d[1-9]0|\d[1-9]00|[1-9]000))";
  constexpr std::string_view kDay =
      R"(((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31))";
  constexpr std::string_view kFourth = "(0[48]|[2468][048]|[13579][26])";
  return formatted(R"(({0}-{1}|(\d\d{2}|{2}00)-02-29))", kYear, kDay, kFourth);
}

constexpr std::string_view kTimePattern =
    R"(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,9})?(Z|[+-]([01]\d|2[0-3]):[0-5]\d))";

// RFC 3339, appendix A.
std::string duration_pattern() {
  return formatted("P(({0}D|{0}M({0}D)?|{0}Y({0}M({0}D)?)?)({1})?|{1}|{0}W)", R"(\d{1,6})",
                   formatted("T({0}H({0}M({0}S)?)?|{0}M({0}S)?|{0}S)", R"(\d{1,6})"));
}

// RFC 1123. Two hyphens in a row would have to be Punycode.
constexpr std::string_view kLabelPattern = "[A-Za-z0-9](-?[A-Za-z0-9]){0,31}";

std::string ipv4_pattern() { return formatted(R"({0}(\.{0}){{3}})", R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))"); }

// RFC 3986, section 3.2.2.
std::string ipv6_pattern() {
  constexpr std::string_view kGroup = "[0-9A-Fa-f]{1,4}";
  const std::string last_two = formatted("({0}:{0}|{1})", kGroup, ipv4_pattern());
  std::string pattern = formatted("({}:){{6}}{}", kGroup, last_two);
  for (int before = 0; before <= 7; ++before) {
    pattern += before > 0 ? formatted("|(({0}:){{0,{1}}}{0})?::", kGroup, before - 1) : "|::";
    if (before <= 5) pattern += formatted("({}:){{{}}}{}", kGroup, 5 - before, last_two);
    if (before == 6) pattern += kGroup;
  }
  return pattern;
}

// RFC 3986, with a host by name.
std::string uri_pattern() {
  constexpr std::string_view kLetter = "([A-Za-z0-9._~!$&'()*+,;=:@-]|%[0-9A-Fa-f]{2})";
  return formatted(R"([A-Za-z][A-Za-z0-9+.-]{{0,15}}:(//[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*(:[1-5]?\d{{1,4}})?(/{0}*)*)"
                   R"(|{0}+(/{0}*)*)(\?({0}|[/?])*)?(#({0}|[/?])*)?)",
                   kLetter);
}

StringFormat anchored(std::string_view pattern, Count length = {}) { return {formatted("^({})$", pattern), length}; }

}  // namespace

std::optional<StringFormat> string_format(std::string_view name) {
  if (name == "date") return anchored(date_pattern());
  if (name == "time") return anchored(kTimePattern);
  if (name == "date-time") return anchored(formatted("{}T{}", date_pattern(), kTimePattern));
  if (name == "duration") return anchored(duration_pattern());
  if (name == "hostname") return anchored(formatted(R"({0}(\.{0})*)", kLabelPattern), {.most = 253});
  if (name == "email") {
    return anchored(formatted(R"({0}(\.?{0}){{0,31}}@({1}\.)+[A-Za-z]{{2,24}})", "[A-Za-z0-9_%+'-]", kLabelPattern),
                    {.most = 254});
  }
  if (name == "ipv4") return anchored(ipv4_pattern());
  if (name == "ipv6") return anchored(ipv6_pattern());
  if (name == "uuid") return anchored(formatted("{0}{{8}}(-{0}{{4}}){{3}}-{0}{{12}}", "[0-9A-Fa-f]"));
  // pydantic's names for the versions of RFC 9562.
  if (name.size() == 5 && name >= "uuid1" && name <= "uuid8") {
    return anchored(
        formatted("{0}{{8}}-{0}{{4}}-{1}{0}{{3}}-[89ABab]{0}{{3}}-{0}{{12}}", "[0-9A-Fa-f]", name.substr(4)));
  }
  if (name == "uri") return anchored(uri_pattern());
  for (const std::string_view other : {"idn-email", "idn-hostname", "iri", "iri-reference", "json-pointer", "regex",
                                       "relative-json-pointer", "uri-reference", "uri-template"}) {
    if (name == other) fail(SF_ERROR_UNSUPPORTED, "it is \"{}\"", name);
  }
  return std::nullopt;
}

}  // namespace surefoot::grammar
