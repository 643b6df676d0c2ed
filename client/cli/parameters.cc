#include "parameters.h"

#include <fmt/format.h>

namespace gridloom::cli {
namespace {

constexpr std::size_t most_bytes = 1 << 16;  // of a scalar that has parameters
constexpr const char* letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

}  // namespace

Parameters::Parameters(const YamlDocument& document, const std::vector<std::string>& given)
    : document_(document) {
  const YAML::Node& root = document.root();
  const YAML::Node listed = root.IsMap() && root["parameters"] ? root["parameters"] : YAML::Node();
  if (!listed.IsMap() && !listed.IsNull())
    document.fail(listed.Mark(), "'parameters' is a mapping of names to their default values");
  std::map<std::string, YAML::Mark> missing;
  for (const auto& entry : listed) {
    const std::string& name = entry.first.Scalar();
    if (name.empty() || name.find_first_not_of(letters) != std::string::npos ||
        !(entry.second.IsScalar() || entry.second.IsNull()) ||
        !values_.emplace(name, entry.second.Scalar()).second) {
      document.fail(
          entry.first.Mark(),
          "a parameter has a name of its own, of letters, digits and _, and one value or none");
    }
    if (entry.second.IsNull()) missing[name] = entry.first.Mark();
  }
  for (const std::string& assignment : given) {
    const std::size_t sign = assignment.find('=');
    const auto found = values_.find(assignment.substr(0, sign));
    if (sign == std::string::npos || found == values_.end()) {
      document.fail(YAML::Mark::null_mark(),
                    fmt::format("'{:.60}' is no NAME=VALUE for one of its parameters: {}",
                                assignment, names()));
    }
    found->second = assignment.substr(sign + 1);
    missing.erase(found->first);
  }
  for (const auto& [name, mark] : missing)
    document.fail(mark, fmt::format("'{0}' has no default: give it with -p {0}=VALUE", name));
}

std::string Parameters::names() const {
  std::string text;
  for (const auto& [name, value] : values_) text += (text.empty() ? "" : ", ") + name;
  return text.empty() ? "it has none" : text;
}

void Parameters::substitute(YAML::Node node) {
  if (values_.empty() || !node.IsScalar() || !done_.insert(node.Mark().pos).second) return;
  const std::string text = node.Scalar();
  std::string result;
  std::size_t from = 0;
  for (std::size_t at = 0; (at = text.find('$', from)) != std::string::npos;) {
    result += text.substr(from, at - from);
    if (text[at + 1] == '$') {
      result += '$';
      from = at + 2;
      continue;
    }
    const bool is_braced = text[at + 1] == '{';
    const std::size_t begin = at + 1 + is_braced,
                      end = std::min(text.find_first_not_of(letters, begin), text.size());
    const auto found = values_.find(text.substr(begin, end - begin));
    if (found == values_.end() || (is_braced && text[end] != '}')) {
      document_.fail(
          node.Mark(),
          fmt::format("'{:.60}' is none of the parameters ({}); write $$ for a dollar sign",
                      text.substr(at, end - at), names()));
    }
    if ((result += found->second).size() > most_bytes)
      document_.fail(node.Mark(),
                     fmt::format("with its parameters, this passes {} bytes", most_bytes));
    from = end + is_braced;
  }
  if (from > 0) node = result + text.substr(from);
}

}  // namespace gridloom::cli
