#include "server/program/expressions/term.h"

#include <fmt/ranges.h>

namespace gridloomd {
namespace {

void collect(Term* term, std::vector<Term*>& found) {
  if (std::count(found.begin(), found.end(), term) > 0) return;
  for (const TermPtr& operand : term->operands) collect(operand.get(), found);
  found.push_back(term);
}

// Its text depends on the operations and the types alone: numbers are arguments.
class KernelWriter {
 public:
  KernelWriter(const std::string& declared, const Parameter& result, const Array& target)
      : declarations_{declared + " y"}, parameters_{result}, arguments_{target} {}

  // `ending` has {} for the value.
  Launch write(const TermPtr& root, std::string_view ending, const Over& over,
               Workshop& workshop) && {
    std::map<const Term*, std::string> names;
    std::string body;
    int operations = 0;
    const std::vector<Term*> terms = terms_in(root);
    const bool makes_calls = std::any_of(terms.begin(), terms.end(), [](const Term* term) {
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
    }
    KernelSource source{.name = (operations == 1 ? root->function : "array") + "_expression",
                        .is_expression = true};
    source.text = fmt::format(
        "namespace each = gridloom::elementwise;\nusing namespace gridloom::builtin;\n"
        "void {}({}) {{\n{}  {};\n}}",
        source.name, fmt::join(declarations_, ", "), body,
        fmt::format(fmt::runtime(ending), names.at(root.get())));
    return check_launch(workshop.plain(source, std::move(parameters_)), arguments_, over,
                        workshop.target());
  }

 private:
  std::string parameter_for(const Term& term) {
    for (std::size_t i = 1; term.array() != nullptr && i < arguments_.size(); ++i) {
      const auto* known = std::get_if<Array>(&arguments_[i]);
      if (known != nullptr && known->view == term.array()->view) return parameters_[i].name;
    }
    std::string name = fmt::format("x{}", arguments_.size());
    declarations_.push_back(fmt::format("{} {}", traits(term.type).cpp_name, name));
    parameters_.push_back(
        {.role = abi::Role::value, .type = ElementType::of(term.type), .name = name});
    arguments_.push_back(*term.value);
    return name;
  }

  std::vector<std::string> declarations_;
  std::vector<Parameter> parameters_;
  std::vector<Argument> arguments_;
};

}  // namespace

std::vector<Term*> terms_in(const TermPtr& root) {
  std::vector<Term*> found;
  collect(root.get(), found);
  return found;
}

Launch assignment(const TermPtr& root, const Array& target, Workshop& workshop) {
  return KernelWriter(fmt::format("Out<{}>", cpp_name(target.type)),
                      {.role = abi::Role::out, .type = target.type, .name = "y"}, target)
      .write(root, "y = {}", {}, workshop);
}

Launch folding(const TermPtr& root, const Launch& fold, Workshop& workshop) {
  const std::string& instance = fold.kernel->source.builtin;
  const std::string rule = instance.substr(5, instance.size() - 6);
  const Array& total = *fold.operands[1].array;
  const Dims& extent = fold.range.extent;
  return KernelWriter(fmt::format("gridloom::Accumulator<{0}::Term, {0}::Total>", rule),
                      fold.kernel->parameters[1],
                      total.viewed(indexed(total.view, std::array<Subscript, 1>{Int{0}})))
      .write(root, fmt::format("y.add({}::term({{}}, 0))", rule), {{extent.begin(), extent.end()}},
             workshop);
}

}  // namespace gridloomd
