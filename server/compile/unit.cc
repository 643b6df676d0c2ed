#include "server/compile/unit.h"

#include <fmt/format.h>

#include <cctype>

namespace gridloomd {
namespace {

// The names of the macros that a source defines, as far as they are spelled out plainly.
std::vector<std::string_view> macros_of(std::string_view text) {
  constexpr std::string_view word =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  std::vector<std::string_view> names;
  for (std::size_t at = 0; (at = text.find('#', at)) != std::string_view::npos;) {
    at = std::min(text.find_first_not_of(" \t", at + 1), text.size());
    if (!text.substr(at).starts_with("define")) continue;
    at = std::min(text.find_first_not_of(" \t", at + 6), text.size());
    const std::string_view name = text.substr(at, text.find_first_not_of(word, at) - at);
    if (!name.empty() && !std::isdigit(name[0]) && name != "defined") names.push_back(name);
  }
  return names;
}

// Each source gets a namespace, and its macros end with it.
std::string included(std::size_t index, const KernelSource& source) {
  std::string saved, restored;
  for (const std::string_view macro : macros_of(source.text)) {
    saved += fmt::format("#pragma push_macro(\"{}\")\n", macro);
    restored += fmt::format("#pragma pop_macro(\"{}\")\n", macro);
  }
  return fmt::format(
      "{}namespace {{ namespace gridloom_source{} {{ GRIDLOOM_BEGIN_SOURCE\n"
      "#include \"{}\"\n"
      "constexpr auto gridloom_kernel = &gridloom_source{}::{};\n}} }}\n{}",
      saved, index, source_name(index), index, source.name, restored);
}

std::string function(int index) { return fmt::format("gridloom_source{}::gridloom_kernel", index); }

template <class Enum>
std::string spelled(std::string_view type, Enum value) {
  return fmt::format("gridloom::abi::{}({})", type, static_cast<int>(value));
}

std::string field_type(const Recipe& recipe, const FieldForm& field) {
  const std::string parameter =
      fmt::format("gridloom::ParameterOf<{}, {}>", function(recipe.form.calls[field.call].kernel),
                  field.parameter);
  const std::string head = fmt::format("{}, {}", parameter, field.word);
  const std::string stride = spelled("Stride", field.stride);
  switch (field.kind) {
    case FieldKind::constant: return fmt::format("gridloom::Constant<{}>", head);
    case FieldKind::index: return fmt::format("gridloom::Whereabouts<{}>", parameter);
    case FieldKind::reduction:
      return fmt::format("gridloom::Reduction<{}, {}>", head, field.offset);
    case FieldKind::element:
      return fmt::format("gridloom::Element<{}, {}, {}, {}>", head, stride,
                         spelled("Start", field.start), field.stores);
    case FieldKind::window: break;
  }
  std::string edges;
  for (const abi::Edge edge : field.edges) edges += ", " + spelled("Edge", edge);
  return fmt::format("gridloom::Window<{}, {}, {}{}>", head, stride, field.narrow, edges);
}

// Profilers show this.
std::string entry_name(const Recipe& recipe) {
  std::string name = "gridloom";
  for (const KernelPtr& kernel : recipe.kernels) name += "_" + kernel->source.name;
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name.substr(0, 200) + "_pass";
}

}  // namespace

std::string source_name(std::size_t index) { return fmt::format("gridloom_source{}.cc", index); }

Unit signature_unit(const KernelSource& source) {
  return {fmt::format("#include \"kernels/prelude.h\"\n{}GRIDLOOM_EXPORT_DATA const auto "
                      "gridloom_signature = gridloom::signature_of({});\n",
                      included(0, source), function(0)),
          {source.text}};
}

Unit pass_unit(const Recipe& recipe, DeviceKind device) {
  const Form& form = recipe.form;
  Unit unit{.main = fmt::format("#include \"kernels/{}/sweep.h\"\n#include \"kernels/prelude.h\"\n",
                                device == DeviceKind::cuda ? "cuda" : "cpu"),
            .fast_math = recipe.kernels[0]->source.fast_math,
            .entry = entry_name(recipe)};
  for (const KernelPtr& kernel : recipe.kernels) {
    unit.main += included(unit.sources.size(), kernel->source);
    unit.sources.push_back(kernel->source.text);
  }
  std::vector<std::string> fields, calls;
  for (const FieldForm& field : form.fields) fields.push_back(field_type(recipe, field));
  for (const CallForm& call : form.calls) {
    calls.push_back(fmt::format("gridloom::Call<{}{}{}>", function(call.kernel),
                                call.fields.empty() ? "" : ", ", fmt::join(call.fields, ", ")));
  }
  unit.main += fmt::format(
      "using gridloom_Pass = gridloom::Pass<gridloom::abi::Loops{{{}, {{{}}}, {}, {}, {}}}, {}, "
      "{},\n"
      "  gridloom::List<\n    {}>,\n  gridloom::List<\n    {}>>;\n"
      "GRIDLOOM_ENTRIES({}, gridloom_Pass)\n",
      form.order.size(), fmt::join(form.order, ", "), form.stepped, form.march, form.unroll,
      std::max(form.words, 1), form.partial_size, fmt::join(fields, ",\n    "),
      fmt::join(calls, ",\n    "), unit.entry);
  return unit;
}

}  // namespace gridloomd
