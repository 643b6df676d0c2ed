#include "yaml_document.h"

#include <fmt/format.h>
#include <gridloom/errors.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>

#include <optional>
#include <sstream>
#include <utility>

#include "text.h"

namespace gridloom::cli {
namespace {

// Finds where a document's content starts.
struct FirstContent : YAML::EventHandler {
  using Mark = const YAML::Mark&;
  using Text = const std::string&;
  using Style = YAML::EmitterStyle::value;

  void see(Mark here) { mark = mark.value_or(here); }
  void OnScalar(Mark here, Text, YAML::anchor_t, Text) override { see(here); }
  void OnSequenceStart(Mark here, Text, YAML::anchor_t, Style) override { see(here); }
  void OnMapStart(Mark here, Text, YAML::anchor_t, Style) override { see(here); }
  void OnDocumentStart(Mark) override {}
  void OnDocumentEnd() override {}
  void OnNull(Mark, YAML::anchor_t) override {}
  void OnAlias(Mark, YAML::anchor_t) override {}
  void OnSequenceEnd() override {}
  void OnMapEnd() override {}

  std::optional<YAML::Mark> mark;
};

// Where anything but empty documents follows the first. YAML::LoadAll cannot tell: at a stray comma
// it finds empty documents without end.
std::optional<YAML::Mark> second_document(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  FirstContent first, rest;
  parser.HandleNextDocument(first);
  for (std::size_t n = 0; n < text.size() && !rest.mark; ++n) {
    if (!parser.HandleNextDocument(rest)) return {};
  }
  return rest.mark.value_or(YAML::Mark::null_mark());
}

// Names the characters that break YAML and look like spaces, if one is on the line of a syntax
// error or on the line before, where the parser may not yet have noticed.
std::string invisible_cause(const std::string& text, const YAML::Mark& error) {
  std::istringstream stream(text);
  std::string line;
  for (int number = 0; number <= error.line && std::getline(stream, line); ++number) {
    if (number < error.line - 1) continue;
    if (line.contains("\u00A0")) {
      return fmt::format(". Line {} has a no-break space: type a plain one", number + 1);
    }
    if (line.find('\t') < line.find_first_not_of(" \t")) {
      return fmt::format(". Line {} is indented with a tab: use spaces", number + 1);
    }
  }
  return "";
}

}  // namespace

YamlDocument::YamlDocument(std::filesystem::path path)
    : path_(std::move(path)), text_(detail::read_text(path_)) {
  try {
    root_ = YAML::Load(text_);
    if (const auto second = root_.IsNull() ? std::nullopt : second_document(text_)) {
      fail(*second, "more follows the end of the job: a file holds one YAML document");
    }
  } catch (const YAML::DeepRecursion& error) {
    fail(error.mark, "this is nested too deeply");
  } catch (const YAML::Exception& error) {
    fail(error.mark, "this is not valid YAML: " + error.msg + invisible_cause(text_, error.mark));
  }
}

std::string YamlDocument::place(const YAML::Mark& mark) const {
  return mark.is_null() ? path_.string() : fmt::format("{}:{}", path_.string(), mark.line + 1);
}

int YamlDocument::first_line_of(const YAML::Node& scalar) const {
  const YAML::Mark mark = scalar.Mark();
  const bool block = std::cmp_less(mark.pos, text_.size()) && text_[mark.pos] == '|';
  return mark.line + (block ? 2 : 1);
}

void YamlDocument::fail(const YAML::Mark& mark, std::string_view cause) const {
  throw InvalidRequest(fmt::format("{}: {}", place(mark), cause));
}

}  // namespace gridloom::cli
