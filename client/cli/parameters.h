#pragma once

#include <map>
#include <set>

#include "yaml_document.h"

namespace gridloom::cli {

// The values under a job file's `parameters`, for which `$NAME` stands elsewhere in it.
class Parameters {
 public:
  // Each of `given` is NAME=VALUE, and overrides the file's value.
  Parameters(const YamlDocument& document, const std::vector<std::string>& given);

  // Changes a scalar in place, and once only. A value stays text within it, and is never YAML.
  void substitute(YAML::Node node);

 private:
  std::string names() const;

  const YamlDocument& document_;
  std::map<std::string, std::string> values_;
  std::set<int> done_;  // places in the file
};

}  // namespace gridloom::cli
