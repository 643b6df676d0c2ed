#include "server/program/expressions/term.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace gridloomd {
namespace {

void collect(Term* term, std::vector<Term*>& found) {
  if (std::ranges::contains(found, term)) return;
  for (const TermPtr& operand : term->operands) collect(operand.get(), found);
  found.push_back(term);
}

// The terms have this shape, and each point goes along the axis.
struct Lines {
  Dims shape;
  int axis;
};

// Its text depends on the operations and the types alone: numbers are arguments.
class KernelWriter {
 public:
  KernelWriter(const std::string& declared, const Parameter& result, const Array& target,
               std::optional<Lines> lines = {})
      : declarations_{declared + " y"}, parameters_{result}, arguments_{target}, lines_(lines) {}
  KernelWriter(const Array& target, std::optional<Lines> lines)
      : KernelWriter(fmt::format("Out<{}>", cpp_name(target.type)),
                     {.role = abi::Role::out, .type = target.type, .name = "y"}, target, lines) {}

  // `frame` has {0} for the statements, {1} for their value, and {2} for the lines' length.
  Launch write(const TermPtr& root, std::string_view frame, const Over& over,
               Workshop& workshop) && {
    std::map<const Term*, std::string> names;
    std::string body;
    int operations = 0;
    std::string title;  // for profilers
    const std::vector<Term*> terms = terms_in(root);
    const bool makes_calls = std::ranges::any_of(terms, [](const Term* term) {
      return term->function == "divide" || term->function == "sqrt";
    });
    for (Term* term : terms) {
      if (term->value) {
        names[term] = parameter_for(*term);
        if (makes_calls && term->array() == nullptr && term->type == abi::Scalar::float32)
          names[term] = fmt::format("each::in_register({})", names[term]);
        continue;
      }
      std::array<std::string, 3> operands;
      for (std::size_t i = 0; i < term->operands.size(); ++i)
        operands.at(i) = names.at(term->operands[i].get());
      body += fmt::format(
          "  const {} {} = {};\n", traits(term->type).cpp_name,
          names[term] = fmt::format("v{}", operations++),
          fmt::format(fmt::runtime(term->operation.code), operands[0], operands[1], operands[2]));
      term->was_evaluated = true;
      if (title.size() < 40 && !title.contains(term->function + "_")) title += term->function + "_";
    }
    if (lines_ && length_.empty())
      length_ = add(abi::Role::value, abi::Scalar::int64, Number{lines_->shape[lines_->axis]});
    KernelSource source{.name = title + "expression", .is_expression = true};
    source.text = fmt::format(
        "namespace each = gridloom::elementwise;\nusing namespace gridloom::builtin;\n"
        "void {}({}) {{\n{};\n}}",
        source.name, fmt::join(declarations_, ", "),
        fmt::format(fmt::runtime(frame), body, names.at(root.get()), length_));
    return check_launch(workshop.plain(source, std::move(parameters_)), arguments_, over,
                        workshop.target());
  }

 private:
  std::string parameter_for(const Term& term) {
    if (term.array() == nullptr) return add(abi::Role::value, term.type, *term.value);
    const auto [known, is_new] = spellings_.try_emplace(term.array()->view);
    if (!is_new) return known->second;
    Array array = *term.array();
    if (lines_ && !array.shape().empty()) {
      array.view = array.view.broadcast(lines_->shape);
      if (array.view.axes[lines_->axis].source != ViewAxis::repeats) {
        const std::string name = add(abi::Role::constant_row, term.type,
                                     moved_axis(array, lines_->axis, lines_->shape.size() - 1));
        length_ = name + ".size()";
        return known->second = name + ".unchecked(k)";
      }
      array = first_along(array, lines_->axis);
    }
    return known->second = add(abi::Role::value, term.type, array);
  }

  std::string add(abi::Role role, abi::Scalar type, Argument argument) {
    std::string name = fmt::format("x{}", arguments_.size());
    declarations_.push_back(
        fmt::format(fmt::runtime(role == abi::Role::value ? "{} {}" : "Row<const {}> {}"),
                    traits(type).cpp_name, name));
    parameters_.push_back({.role = role, .type = ElementType::of(type), .name = name});
    arguments_.push_back(std::move(argument));
    return name;
  }

  std::vector<std::string> declarations_;
  std::vector<Parameter> parameters_;
  std::vector<Argument> arguments_;
  std::optional<Lines> lines_;
  std::string length_;
  std::map<View, std::string> spellings_;
};

}  // namespace

std::vector<Term*> terms_in(const TermPtr& root) {
  std::vector<Term*> found;
  collect(root.get(), found);
  return found;
}

Launch assignment(const TermPtr& root, const Array& target, Workshop& workshop) {
  return KernelWriter(target, {}).write(root, "{0}  y = {1}", {}, workshop);
}

Launch folding_lines(const TermPtr& root, const Dims& shape, int axis, std::string_view rule,
                     const Array& target, Workshop& workshop) {
  return KernelWriter(target, Lines{shape, axis})
      .write(root,
             fmt::format(
                 "  y = each::along_row<{}>({{2}}, [&](long k) {{{{\n{{0}}  return {{1}}; }}}})",
                 rule),
             {}, workshop);
}

Launch folding(const TermPtr& root, const Launch& fold, Workshop& workshop) {
  const std::string& rule = fold.rule;
  const Array& total = *fold.operands[1].array;
  const Dims& extent = fold.range.extent;
  return KernelWriter(fmt::format("gridloom::Accumulator<{0}::Term, {0}::Total>", rule),
                      fold.kernel->parameters[1], first_along(total, 0))
      .write(root, fmt::format("{{0}}  y.add({}::term({{1}}, 0))", rule),
             {{extent.begin(), extent.end()}}, workshop);
}

}  // namespace gridloomd
