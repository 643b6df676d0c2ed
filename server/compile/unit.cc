#include "server/compile/unit.h"

#include <fmt/format.h>

#include <cctype>

#include "server/compile/spelling.h"
#include "server/plan/cache_tiles.h"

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

std::string includes(std::initializer_list<std::string_view> headers) {
  std::string text;
  for (const std::string_view header : headers)
    text += fmt::format("#include \"kernels/{}.h\"\n", header);
  return text;
}

// Each source gets a namespace, and its macros end with it.
std::string included(std::size_t index, const KernelSource& source, bool unrolls = false) {
  std::string saved = unrolls ? "#define for GRIDLOOM_FOR\n" : "", restored = "#undef for\n";
  for (const std::string_view macro : macros_of(source.text)) {
    saved += fmt::format("#pragma push_macro(\"{}\")\n", macro);
    restored += fmt::format("#pragma pop_macro(\"{}\")\n", macro);
  }
  return fmt::format(
      "{}namespace {{ namespace gridloom_source{} {{ GRIDLOOM_BEGIN_SOURCE\n"
      "#include \"{}\"\n"
      "consteval auto gridloom_kernel() {{ return &gridloom_source{}::{}; }}\n}} }}\n{}",
      saved, index, source_name(index), index, source.name, restored);
}

// Its loops probably run over neighbours, whose offsets should become constants.
bool is_small_stencil(const Kernel& kernel) {
  return std::any_of(kernel.parameters.begin(), kernel.parameters.end(), [](const Parameter& p) {
    return p.role == abi::Role::near && p.axes <= abi::stream_axes &&
           *std::max_element(p.radius.begin(), p.radius.end()) <= abi::max_probed_radius;
  });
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
  return {Product::signature,
          fmt::format("{}{}GRIDLOOM_EXPORT_DATA const auto "
                      "gridloom_signature = gridloom::signature_of({});\n",
                      includes({"pass/window", "prelude"}), included(0, source), kernel_name(0)),
          {source.text}};
}

Unit probe_unit(const Kernel& kernel) {
  const KernelSource& source = kernel.source;
  return {Product::probe,
          fmt::format("#include \"kernels/pass/probe.h\"\n{}GRIDLOOM_PROBE_ENTRY({})\n",
                      included(0, source, is_small_stencil(kernel)), kernel_name(0)),
          {source.text},
          source.fast_math};
}

Unit pass_unit(const Recipe& recipe, DeviceKind device) {
  const Form& form = recipe.form;
  const bool streams = form.chain && device == DeviceKind::cuda;
  Unit unit{.product = streams ? Product::stream : Product::sweep,
            .main = includes({streams                      ? "cuda/stream"
                              : device == DeviceKind::cuda ? "cuda/sweep"
                                                           : "cpu/sweep",
                              streams ? "abi" : "pass/window", "prelude"}),
            .fast_math = recipe.kernels[0]->source.fast_math,
            .entry = entry_name(recipe)};
  for (const KernelPtr& kernel : recipe.kernels) {
    unit.main += included(unit.sources.size(), kernel->source, is_small_stencil(*kernel));
    unit.sources.push_back(kernel->source.text);
  }
  const auto add = [&](const std::string& entry, const std::string& type, const std::string& macro,
                       const std::string& more = {}) {
    unit.main += fmt::format(
        "namespace gridloom {{ using {0}_type = {1}; }}\n{2}({0}, gridloom::{0}_type{3})\n", entry,
        type, macro, more);
  };
  if (streams) {
    const StreamTile& tile = form.chain->tile;
    add(unit.entry, stream_type(form), "GRIDLOOM_STREAM_ENTRY",
        fmt::format(", {}, {}", 32 * tile.warps, tile.blocks));
  } else if (form.chain) {
    for (int i = 0; const Form& stage : distinct_stage_forms(form)) {
      add(unit.entry + std::to_string(i++), pass_type(stage), "GRIDLOOM_ENTRIES");
    }
  } else {
    add(unit.entry, pass_type(form), "GRIDLOOM_ENTRIES");
  }
  return unit;
}

}  // namespace gridloomd
