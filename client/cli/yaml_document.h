#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <string>
#include <string_view>

namespace gridloom::cli {

// A file that holds one YAML document, and the places in it.
class YamlDocument {
 public:
  explicit YamlDocument(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  const YAML::Node& root() const { return root_; }

  // "FILE:LINE"
  std::string place(const YAML::Mark& mark) const;
  // The line on which a scalar's text starts, which for a block is the one after its `|`.
  int first_line_of(const YAML::Node& scalar) const;
  // Throws InvalidRequest.
  [[noreturn]] void fail(const YAML::Mark& mark, std::string_view cause) const;

 private:
  std::filesystem::path path_;
  std::string text_;
  YAML::Node root_;
};

}  // namespace gridloom::cli
