#include "server/program/kernel.h"

#include <algorithm>
#include <cctype>

#include "kernels/embedded.h"
#include "server/core/error.h"
#include "server/core/file.h"
#include "server/core/text.h"

namespace gridloomd {
namespace {

bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// The name goes into generated source, so it may hold nothing that ends an expression.
void check_name(const std::string& name) {
  int depth = 0;
  bool valid = !name.empty() && name.size() <= 256 && is_word(name[0]);
  for (const char& c : name) {
    const bool in_arguments = depth > 0 && std::string_view(", -.").contains(c);
    depth += c == '<' ? 1 : c == '>' ? -1 : 0;
    valid &= is_word(c) || c == ':' || c == '<' || in_arguments ||
             (c == '>' && (depth > 0 || &c == &name.back()));
  }
  if (!valid || depth != 0) {
    refuse(ErrorKind::invalid, "'{:.80}' is not a function's name, such as heat or heat<double>",
           name);
  }
}

std::string without_comments(std::string text) {
  for (std::size_t at = 0; (at = text.find('/', at)) != std::string::npos; ++at) {
    const bool line = text.compare(at, 2, "//") == 0;
    if (!line && text.compare(at, 2, "/*") != 0) continue;
    const std::size_t end = std::min(text.find(line ? "\n" : "*/", at + 2), text.size() - 2);
    std::fill(&text[at], &text[end + (line ? 0 : 2)], ' ');
  }
  return text;
}

// The last word of each declaration in a parameter list that starts at `at`, unless it is the type.
std::vector<std::string> declared_names(std::string_view text, std::size_t at) {
  std::vector<std::string> names(1);
  int depth = 0, words = 0;
  for (; at < text.size() && depth >= 0; ++at) {
    const char c = text[at];
    depth += c == '<' || c == '(' ? 1 : c == '>' || c == ')' ? -1 : 0;
    if (depth != 0) continue;
    if (c == ',') {
      names.emplace_back();
      words = 0;
    } else if (is_word(c)) {
      if (!is_word(text[at - 1])) {
        names.back().clear();
        ++words;
      }
      if (words > 1) names.back() += c;
    }
  }
  return names;
}

// C++ cannot report parameters' names. Only messages use them, so a look at the text will do.
std::vector<std::string> parameter_names(const KernelSource& source, std::size_t count) {
  std::string function = std::string(source.short_name().substr(0, source.short_name().find('<')));
  function.erase(0, function.rfind(':') + 1);
  const std::string text = without_comments(
      source.builtin.empty() ? source.text : std::string(embedded_file("kernels/builtins.h")));
  int tries = 100;
  for (std::size_t at = 1; (at = text.find(function, at)) != std::string::npos; ++at) {
    const std::size_t open = text.find_first_not_of(" \t\r\n", at + function.size());
    if (is_word(text[at - 1]) || open == std::string::npos || text[open] != '(') continue;
    if (auto names = declared_names(text, open + 1); names.size() == count) return names;
    if (--tries == 0) break;
  }
  return std::vector<std::string>(count);
}

}  // namespace

std::string KernelSource::place(int line) const {
  return fmt::format("{}:{}", file, Int{first_line} + line - 1);
}

std::string_view KernelSource::short_name() const {
  return builtin.empty() ? std::string_view(name)
                         : std::string_view(builtin).substr(0, builtin.find_first_of("< "));
}

bool Parameter::reads() const {
  using enum abi::Role;
  return role == value || role == update || role == near || role == whole || role == scatter ||
         is_row();
}

bool Parameter::writes() const {
  using enum abi::Role;
  return role == update || role == out || role == accumulator || role == row || role == scatter ||
         role == result;
}

bool Kernel::has(abi::Role role) const {
  return std::ranges::any_of(parameters, [&](const Parameter& p) { return p.role == role; });
}

bool Kernel::is_irregular() const {
  using enum abi::Role;
  return is_routine || has(row) || has(constant_row) || has(whole) || has(scatter) || has(group);
}

std::string Kernel::describe(int parameter) const {
  const std::string& name = parameters.at(parameter).name;
  return fmt::format("parameter {} of kernel '{}'",
                     name.empty() ? std::to_string(parameter + 1) : "'" + name + "'",
                     source.short_name());
}

KernelSource checked_source(KernelSource source) {
  if (source.builtin.empty() || !source.text.empty()) check_name(source.name);
  if (source.text.size() > max_source_bytes) {
    refuse(ErrorKind::invalid, "the source of kernel '{}' has {} bytes; the limit is {}",
           source.name, source.text.size(), max_source_bytes);
  }
  drop_byte_order_mark(source.text);
  if (source.file.empty()) source.file = source.name;
  source.first_line = std::max(source.first_line, 1);

  return source;
}

KernelPtr make_kernel(KernelSource source, const Inspector& inspect) {
  source = checked_source(std::move(source));
  const abi::Signature signature = inspect(source);
  if (signature.count > abi::max_parameters) {
    refuse(ErrorKind::compile, "kernel '{}' has {} parameters; the limit is {}", source.name,
           signature.count, abi::max_parameters);
  }
  const std::vector<std::string> names = parameter_names(source, signature.count);
  auto kernel = std::make_shared<Kernel>(Kernel{std::move(source), {}});
  for (int i = 0; i < signature.count; ++i) {
    const abi::Parameter& found = signature.parameters[i];
    kernel->parameters.push_back(
        {.role = found.role,
         .type = {found.scalar, found.size, {found.fields, found.fields + found.field_count}},
         .axes = found.axes,
         .radius = Dims::copied(found.radius, found.axes),
         .state_size = found.state_size,
         .name = names[i],
         .surveys = found.surveys,
         .is_ordered = found.is_ordered});
    if (found.role == abi::Role::unsupported || found.size > max_record_bytes) {
      refuse(ErrorKind::compile,
             "{} has a type that cannot be passed. Use a number, a plain struct of at most {} "
             "bytes, a reference to one, or one of the types in docs/kernels.md",
             kernel->describe(i), max_record_bytes);
    }
  }
  return kernel;
}

}  // namespace gridloomd
