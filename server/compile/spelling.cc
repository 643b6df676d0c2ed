#include "server/compile/spelling.h"

#include <fmt/ranges.h>

#include "server/plan/stream_schedule.h"

namespace gridloomd {
namespace {

std::string spelled(int value) { return std::to_string(value); }
std::string spelled(bool value) { return value ? "true" : "false"; }
std::string spelled(abi::Edge value) { return fmt::format("abi::Edge({})", int(value)); }
std::string spelled(abi::Stride value) { return fmt::format("abi::Stride({})", int(value)); }
std::string spelled(abi::Start value) { return fmt::format("abi::Start({})", int(value)); }
std::string spelled(abi::UseKind value) { return fmt::format("abi::UseKind({})", int(value)); }
std::string spelled(std::string text) { return text; }

template <class Values>
std::string joined(const Values& values, const char* separator = ", ") {
  std::string text;
  for (const auto& value : values) text += (text.empty() ? "" : separator) + spelled(value);
  return text;
}

template <class T, std::size_t N>
std::string spelled(const T (&values)[N]) {
  return "{" + joined(values) + "}";
}

template <class... Values>
std::string listed(const Values&... values) {
  return joined(std::array{spelled(values)...});
}

std::string parameter_type(int kernel, int parameter) {
  return fmt::format("ParameterOf<{}, {}>", kernel_name(kernel), parameter);
}

std::string indexed_shape(const FieldForm& field) {
  std::vector<std::string> axes;
  for (int i = 0; i < field.axes; ++i) {
    const FootprintAxis& axis = field.footprint.axes[i];
    axes.push_back(fmt::format("{{{}, {}, {}, {}, {}}}", axis != FootprintAxis{}, axis.follows,
                               axis.scale, axis.divisor, field.extents[i]));
  }
  return fmt::format("abi::IndexedShape{{{{{}}}, {}}}", joined(axes),
                     listed(field.stride == abi::Stride::unit, field.aligned, field.has_ghosts));
}

std::string field_type(const Form& form, const FieldForm& field) {
  const std::string type = field.parameter == absent
                               ? fmt::format("int{}_t", 8 * field.size)
                               : parameter_type(form.kernel_of(field.call), field.parameter);
  switch (field.kind) {
    case FieldKind::constant: return fmt::format("Constant<{}>", listed(type, field.word));
    case FieldKind::index: return fmt::format("Whereabouts<{}>", type);
    case FieldKind::reduction:
      return fmt::format("Reduction<{}>", listed(type, field.word, field.offset));
    case FieldKind::ignored: return fmt::format("Ignored<{}>", type);
    case FieldKind::element:
      return fmt::format("Element<{}>",
                         listed(type, field.word, field.stride, field.start, field.stores));
    case FieldKind::row:
      return fmt::format("Rows<{}>", listed(field.parameter == absent ? type : type + "::Element",
                                            field.axes, field.word, indexed_shape(field)));
    case FieldKind::whole:
      return fmt::format(
          "Anywhere<{}>",
          listed(type + "::Element", field.axes, field.word, indexed_shape(field),
                 field.list == absent ? "Nothing" : field_type(form, form.fields[field.list])));
    case FieldKind::scatter:
      return fmt::format("Scattering<{}, {}, abi::ScatterMode({}), {}>", type, field.word,
                         int(field.mode), field.offset);
    case FieldKind::random: return fmt::format("Drawing<{}>", field.word);
    case FieldKind::group:
      return fmt::format("Grouping<{}, {}>", field.word, fmt::join(form.block, ", "));
    case FieldKind::shared: return fmt::format("InShared<{}, {}>", field.offset, field.length);
    case FieldKind::part:
    case FieldKind::window: break;
  }
  return fmt::format("Window<{}>",
                     listed(type, field.word, field.stride, field.narrow, joined(field.edges)));
}

std::string list_of(const std::vector<std::string>& types) {
  return fmt::format("\n  List<\n    {}>", joined(types, ",\n    "));
}

std::string pass_type(const Form& form, const std::vector<std::string>& fields,
                      const std::vector<std::string>& calls) {
  const std::string loops =
      listed(form.order.size(), "{" + joined(form.order) + "}", form.stepped, form.march,
             form.unroll, form.pack, fmt::format("{{{}}}", fmt::join(form.block, ", ")),
             form.has_groups() ? form.shared_bytes : 0);
  return fmt::format(
      "Pass<abi::Loops{{{}}}, {}>", loops,
      listed(std::max(form.words, 1), form.partial_size, list_of(fields), list_of(calls)));
}

}  // namespace

std::string kernel_name(std::size_t source) {
  return fmt::format("gridloom_source{}::gridloom_kernel()", source);
}

std::string pass_type(const Form& form) {
  std::vector<std::string> fields, calls;
  for (const FieldForm& field : form.fields) fields.push_back(field_type(form, field));
  for (const CallForm& call : form.calls) {
    calls.push_back(fmt::format("Call<{}{}{}>", kernel_name(call.kernel),
                                call.fields.empty() ? "" : ", ", joined(call.fields)));
  }
  return pass_type(form, fields, calls);
}

std::string stream_type(const Form& form) {
  const Chain& chain = *form.chain;
  const StreamSchedule schedule = schedule_stream(form);
  std::vector<std::string> values, stages;
  for (std::size_t i = 0; i < chain.values.size(); ++i) {
    const abi::ValueShape& v = schedule.values[i];
    values.push_back(fmt::format(
        "Value<{}, abi::ValueShape{{{}}}>",
        parameter_type(chain.stages[chain.values[i].call].kernel, chain.values[i].parameter),
        listed(v.is_result, v.load_word, v.store_word, v.lag, v.ages, v.slots, v.shared_offset,
               v.rim_below, v.rim_above, v.filled, v.fill_word)));
  }
  for (std::size_t i = 0; i < chain.stages.size(); ++i) {
    const abi::StageShape& s = schedule.stages[i];
    std::string& text = stages.emplace_back(
        fmt::format("Stage<{}, abi::StageShape{{{}}}", kernel_name(chain.stages[i].kernel),
                    listed(s.lag, s.barrier, s.partial, s.place_word)));
    for (const abi::UseShape& u : schedule.uses[i]) {
      text += fmt::format(",\n      abi::UseShape{{{}}}",
                          listed(u.kind, u.word, u.value, u.result, u.below, u.above, u.edges));
    }
    text += ">";
  }
  std::vector<std::string> sums;
  for (const FieldForm& field : form.fields) {
    if (field.kind == FieldKind::reduction) sums.push_back(field_type(form, field));
  }
  const abi::StreamShape& s = schedule.shape;
  return fmt::format("Stream<abi::StreamShape{{{}}}, {}>",
                     listed(s.axes, s.along, s.periodic, s.thread_rows, s.thread_columns, s.warps,
                            s.unroll, s.has_calm_loop, s.ahead, s.first_tick, s.last_tick, s.rim),
                     listed(pass_type(form, sums, {}), list_of(values), list_of(stages)));
}

}  // namespace gridloomd
