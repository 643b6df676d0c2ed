#include "server/compile/probe.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <sstream>

namespace gridloomd {
namespace {

bool has_any(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return text.contains(word); });
}

std::set<int> marks_in(std::string_view assembly) {
  constexpr std::string_view mark = "gridloom-mark ";
  std::set<int> marks;
  for (std::size_t at = 0; (at = assembly.find(mark, at)) != std::string_view::npos; ++at) {
    int number = -1;
    const std::size_t digits = assembly.find_first_of("-0123456789", at + mark.size());
    std::from_chars(assembly.data() + digits, assembly.end(), number);
    marks.insert(number);
  }
  return marks;
}

ParameterTraits traits_of(const Parameter& parameter, int first_mark, const std::set<int>& marks) {
  const auto marked = [&](int mark) { return marks.contains(first_mark + mark); };
  ParameterTraits traits{parameter.radius, parameter.radius, true, marked(abi::start_mark)};
  const bool is_probed =
      parameter.axes <= abi::stream_axes && std::ranges::all_of(parameter.radius, [](Int radius) {
        return radius <= abi::max_probed_radius;
      });
  if (parameter.role != abi::Role::near || !is_probed) return traits;
  traits.diagonal = marked(abi::diagonal_mark);
  for (int axis = 0; axis < parameter.axes; ++axis) {
    Int &below = traits.below[axis], &above = traits.above[axis];
    while (below > 0 && !marked(abi::offset_mark(axis, -int(below)))) --below;
    while (above > 0 && !marked(abi::offset_mark(axis, int(above)))) --above;
  }
  return traits;
}

struct Line {
  std::string operation, operand;
  bool is_conditional = false;
};

std::vector<Line> lines_of(std::string_view assembly) {
  std::vector<Line> lines;
  std::istringstream text{std::string(assembly)};
  for (std::string raw; std::getline(text, raw);) {
    std::istringstream words(raw);
    Line line;
    words >> line.operation;
    line.is_conditional = line.operation.starts_with('@');
    if (line.is_conditional) words >> line.operation;
    words >> line.operand;
    if (line.operation.ends_with(':') || std::islower(line.operation[0]) != 0)
      lines.push_back(line);
  }
  return lines;
}

// Takes away lines that nothing leads to. What is then left is on a cycle, or after one.
bool has_loop(const std::vector<Line>& lines) {
  std::map<std::string, std::size_t> labels;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (lines[i].operation.ends_with(':'))
      labels[lines[i].operation.substr(0, lines[i].operation.size() - 1) + ";"] = i;
  }
  std::vector<std::vector<std::size_t>> next(lines.size());
  std::vector<int> leads(lines.size());
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const bool jumps = lines[i].operation.starts_with("bra");
    if (jumps && !labels.contains(lines[i].operand)) return true;
    if (jumps) next[i].push_back(labels[lines[i].operand]);
    const bool ends = (jumps || lines[i].operation == "ret;") && !lines[i].is_conditional;
    if (!ends && i + 1 < lines.size()) next[i].push_back(i + 1);
    for (const std::size_t to : next[i]) ++leads[to];
  }
  std::vector<std::size_t> taken;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (leads[i] == 0) taken.push_back(i);
  }
  for (std::size_t i = 0; i < taken.size(); ++i) {
    for (const std::size_t to : next[taken[i]]) {
      if (--leads[to] == 0) taken.push_back(to);
    }
  }
  return taken.size() < lines.size();
}

// Only a GPU asks whether a kernel is harmless, so that is judged in PTX's words.
void weigh(std::string_view assembly, KernelTraits& traits) {
  const std::vector<Line> lines = lines_of(assembly);
  traits.harmless = traits.ends = traits.pure && !has_loop(lines);
  for (const auto& [operation, operand, is_conditional] : lines) {
    if (operation.ends_with(':') || operation.starts_with("mov") || operation == "ret;") continue;
    // Values may pass to a function, whose own code is judged too.
    const bool has_memory = operation.starts_with("ld") || operation.starts_with("st.") ||
                            has_any(operation, {"atom", "brx"});
    if (has_memory && !has_any(operation, {".param"})) traits.harmless = false;
    const int width = has_any(operation, {".f64"}) ? 2 : 1;
    traits.cost += width * (has_any(operation, {"div.", "rem.", "sqrt.", "rcp."}) ? 10 : 1);
  }
}

}  // namespace

KernelTraits read_traits(const Kernel& kernel, std::string_view assembly) {
  KernelTraits traits;
  traits.pure = !has_any(assembly, {"claim_fault", "fail_assertion", "printf", "puts", "putchar",
                                    "__ubsan", "\tud2", "\tbrk", "\ttrap"});
  weigh(assembly, traits);
  const std::set<int> marks = marks_in(assembly);
  for (int i = 0; i < std::ssize(kernel.parameters); ++i) {
    if (kernel.parameters[i].role == abi::Role::accumulator)
      traits.cost += 3 * kernel.parameters[i].type.size;
    traits.parameters.push_back(
        traits_of(kernel.parameters[i], i * abi::marks_per_parameter, marks));
  }
  return traits;
}

}  // namespace gridloomd
