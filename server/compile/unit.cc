#include "server/compile/unit.h"

#include <fmt/format.h>

#include <algorithm>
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

// Each source gets a namespace, and its macros end with it. NVRTC cannot bring back one of ours.
std::string included(std::size_t index, const KernelSource& source, bool unrolls) {
  std::string saved = unrolls ? "#define for GRIDLOOM_FOR\n" : "", restored = "#undef for\n";
  for (const std::string_view macro : macros_of(source.text)) {
    saved += fmt::format("#pragma push_macro(\"{}\")\n", macro);
    restored += fmt::format("#undef {0}\n#pragma pop_macro(\"{0}\")\n", macro);
  }
  std::string named;
  if (source.builtin.empty()) {
    named = fmt::format("consteval auto gridloom_kernel() {{ return &gridloom_source{}::{}; }}",
                        index, source.name);
  } else if (!source.name.empty()) {
    named = fmt::format(
        "using gridloom_function = "
        "decltype(::gridloom::builtin::callable<gridloom_source{}::{}>());",
        index, source.name);
  }
  return fmt::format(
      "{0}namespace {{ namespace gridloom_source{1} {{ GRIDLOOM_BEGIN_SOURCE\n#include "
      "\"{2}\"\n{3}\n}} }}\n{4}",
      saved, index, source_name(index), named, restored);
}

// Our templates are named outside the user's namespace, where nothing can hide them.
std::string instance(std::size_t index, const KernelSource& source, std::string_view declaration) {
  return fmt::format("namespace gridloom::builtin::instance{0} {{\n{1}{2}\n}}\n", index,
                     source.name.empty()
                         ? ""
                         : fmt::format("using F = gridloom_source{}::gridloom_function;\n", index),
                     declaration);
}

// Adds the sources, each with its gridloom_kernel(), after these headers.
Unit unit_of(Product product, std::string_view headers,
             const std::vector<const KernelSource*>& sources, const std::vector<bool>& unrolls) {
  Unit unit{product, std::string(headers), {}, sources[0]->fast_math};
  if (std::ranges::any_of(
          sources, [](auto* source) { return !source->builtin.empty() || source->is_expression; }))
    unit.main += includes({"builtins"});
  if (std::ranges::any_of(sources, std::mem_fn(&KernelSource::is_expression)))
    unit.main += includes({"elementwise/functions"});
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const KernelSource& source = *sources[i];
    unit.main += included(i, source, unrolls[i]);
    unit.sources.push_back(source.text + "\n");
    if (source.builtin.empty() || product == Product::routine) continue;
    unit.main +=
        instance(i, source,
                 fmt::format("consteval auto gridloom_kernel() {{ return &{}; }}", source.builtin));
    unit.main += fmt::format(
        "namespace {{ namespace gridloom_source{0} {{ using "
        "gridloom::builtin::instance{0}::gridloom_kernel; }} }}\n",
        i);
  }
  return unit;
}

// Its loops probably run over neighbours, whose offsets should become constants.
bool is_small_stencil(const Kernel& kernel) {
  return std::ranges::any_of(kernel.parameters, [](const Parameter& p) {
    return p.role == abi::Role::near && p.axes <= abi::stream_axes &&
           *std::ranges::max_element(p.radius) <= abi::max_probed_radius;
  });
}

// Profilers show this.
std::string title_of(const Recipe& recipe) {
  std::string name;
  for (const KernelPtr& kernel : recipe.kernels)
    name += "_" + std::string(kernel->source.short_name());
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name.substr(1, 200);
}

}  // namespace

std::string source_name(std::size_t index) { return fmt::format("gridloom_source{}.cc", index); }

Unit signature_unit(const KernelSource& source) {
  Unit unit = unit_of(Product::signature, includes({"pass/window", "prelude"}), {&source}, {false});
  unit.main += fmt::format(
      "GRIDLOOM_EXPORT_DATA const auto gridloom_signature = gridloom::signature_of({});\n",
      kernel_name(0));
  return unit;
}

Unit probe_unit(const Kernel& kernel) {
  Unit unit = unit_of(Product::probe, includes({"pass/probe"}), {&kernel.source},
                      {is_small_stencil(kernel)});
  unit.main += fmt::format("GRIDLOOM_PROBE_ENTRY({})\n", kernel_name(0));
  return unit;
}

Unit pass_unit(const Recipe& recipe, DeviceKind device) {
  const Form& form = recipe.form;
  const bool streams = form.chain && device == DeviceKind::cuda;
  const Product product = form.routine != RoutineKind::none ? Product::routine
                          : streams                         ? Product::stream
                          : form.has_groups()               ? Product::groups
                                                            : Product::sweep;
  const std::string loop = product == Product::routine
                               ? "algorithms/routines"
                               : fmt::format("{}/{}", device == DeviceKind::cuda ? "cuda" : "cpu",
                                             streams             ? "stream"
                                             : form.has_groups() ? "groups"
                                                                 : "sweep");
  std::vector<const KernelSource*> sources;
  std::vector<bool> unrolls;
  for (const KernelPtr& kernel : recipe.kernels) {
    sources.push_back(&kernel->source);
    unrolls.push_back(is_small_stencil(*kernel));
  }
  Unit unit = unit_of(product, includes({loop, "prelude"}), sources, unrolls);
  unit.title = title_of(recipe);
  unit.entry = "gridloom_" + unit.title + "_pass";
  const auto add = [&](const std::string& entry, const std::string& type, const std::string& macro,
                       const std::string& more = {}) {
    unit.main += fmt::format(
        "namespace gridloom {{ using {0}_type = {1}; }}\n{2}({0}, gridloom::{0}_type{3})\n", entry,
        type, macro, more);
  };
  if (product == Product::routine) {
    unit.main += instance(0, *sources[0], fmt::format("using Routine = {};", sources[0]->builtin));
    add(unit.entry, "builtin::instance0::Routine", "GRIDLOOM_ROUTINE_ENTRY");
  } else if (streams) {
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
