#include "server/plan/irregular_fields.h"

#include <bit>

namespace gridloomd {
namespace {

using abi::Role;

constexpr Int most_block_cell_bytes = 32 << 10;

class FieldMaker {
 public:
  FieldMaker(const Launch& launch, int parameter, const Target& target, PlannedPass& planned)
      : launch_(launch),
        index_(parameter),
        operand_(launch.operands[parameter]),
        parameter_(launch.kernel->parameters[parameter]),
        target_(target),
        planned_(planned),
        form_(planned.recipe.form) {}

  int part() {
    return add({.kind = FieldKind::part,
                .start = parameter_.reads() ? abi::Start::load : abi::Start::none,
                .stores = parameter_.writes()},
               *operand_.array,
               {.access = operand_.parts ? Access::direct : Access::none,
                .reach = launch_.reach(index_),
                .parts = operand_.parts});
  }

  int row(const Array& array, bool is_written) {
    const Footprint footprint = Footprint::rows(launch_.range.extent.size());
    const Dims shape = array.shape();
    Dims known = Dims::filled(shape.size(), 0);
    known[shape.size() - 1] = shape[shape.size() - 1];
    return add({.kind = FieldKind::row,
                .start = abi::Start::load,
                .stores = is_written && !launch_.is_dry,
                .extents = known,
                .size = array.type.size,
                .is_scratch = is_written && launch_.is_dry},
               array,
               {.access = Access::direct,
                .constant = {shape.begin(), shape.end()},
                .reach = footprint.of(launch_.range.box, shape),
                .footprint = footprint});
  }

  int whole() {
    const Array& array = *operand_.array;
    const Dims shape = array.shape();
    FieldForm form{
        .kind = FieldKind::whole, .start = abi::Start::load, .footprint = operand_.footprint};
    Binding binding{.access = Access::direct,
                    .constant = {shape.begin(), shape.end()},
                    .reach = launch_.reach(index_),
                    .footprint = operand_.footprint};
    for (const auto end : {&FootprintAxis::low, &FootprintAxis::high}) {
      for (const FootprintAxis& axis : operand_.footprint.axes)
        binding.constant.push_back(axis.*end);
    }
    // The ends are run-time arguments, and the form only says whether there are any.
    for (FootprintAxis& axis : form.footprint.axes) {
      if (axis != FootprintAxis{}) axis.low = axis.high = 0;
    }

    if (operand_.footprint.is_all()) binding.parts = Layout::whole(shape);
    if (operand_.list) {
      form.list = row(*operand_.list, false);
      form_.fields[form.list].parameter = absent;
      binding.parts = slabs_of(array);
      form.has_ghosts = !binding.parts->replicated;
      binding.constant.resize(binding.constant.size() + abi::slot_stride_word +
                              launch_.range.extent.size());
    }
    form.extents = shape;
    return add(form, array, std::move(binding));
  }

  int scatter() {
    FieldForm form{.kind = FieldKind::scatter, .offset = absent, .mode = operand_.mode};
    const Dims shape = operand_.array->shape();
    const Int cells = product(shape) / shape[0];
    const bool is_dense = launch_.range.box.volume() / target_.workers >= 64 * cells;
    if (target_.device == DeviceKind::cuda && form.mode == abi::ScatterMode::add &&
        !parameter_.is_ordered && is_dense && !launch_.kernel->has(Role::group) &&
        form_.shared_bytes + cells * parameter_.state_size <= most_block_cell_bytes) {
      form.offset = form_.shared_bytes;
      form_.shared_bytes +=
          int(std::bit_ceil<std::uint64_t>(std::max<Int>(cells * parameter_.state_size, 1024)));
    }
    return add(form, *operand_.array,
               {.access = Access::direct,
                .constant = operand_.constant,
                .reach = Box::of(shape),
                .parts = operand_.parts});
  }

  int group() {
    form_.block = Dims::copied(operand_.constant.data(), parameter_.axes);
    const Dims& origin = launch_.range.box.low;
    return planned_.add_field({FieldKind::group, 0, index_},
                              {.constant = {origin.begin(), origin.end()}});
  }

  int shared() {
    const FieldForm form{.kind = FieldKind::shared,
                         .parameter = index_,
                         .offset = form_.shared_bytes,
                         .length = int(operand_.constant[0])};
    form_.shared_bytes += int(round_up(Int{form.length} * parameter_.type.size, 16));
    return planned_.add_field(form, {});
  }

 private:
  int add(FieldForm form, const Array& array, Binding binding) {
    form.parameter = index_;
    form.axes = array.view.axes.size();
    binding.view = array.view;
    return planned_.add_field(form, std::move(binding));
  }

  // Each worker serves a run of the first axis to those whose index arrays list it.
  Layout slabs_of(const Array& array) const {
    const std::optional<Layout> held = array.layout.seen_through(array.view);
    if (held && held->cells() == held->grid[0]) return *held;
    PerAxis<bool> first = PerAxis<bool>::filled(array.view.axes.size(), false);
    first[0] = true;
    return Layout::along(array.shape(), first, target_, 1);
  }

  const Launch& launch_;
  int index_;
  const Operand& operand_;
  const Parameter& parameter_;
  const Target& target_;
  PlannedPass& planned_;
  Form& form_;
};

}  // namespace

std::optional<int> add_irregular_field(const Launch& launch, int parameter, const Target& target,
                                       PlannedPass& planned) {
  FieldMaker maker(launch, parameter, target, planned);
  if (launch.kernel->is_routine) return maker.part();
  switch (const Role role = launch.kernel->parameters[parameter].role) {
    case Role::row:
    case Role::constant_row: return maker.row(*launch.operands[parameter].array, role == Role::row);
    case Role::whole: return maker.whole();
    case Role::scatter: return maker.scatter();
    case Role::group: return maker.group();
    case Role::shared: return maker.shared();
    default: return std::nullopt;
  }
}

void describe_memory(FieldForm& form, const Binding& binding, const Array& array,
                     DeviceKind device) {
  const int last = form.axes - 1, buffer_last = array.layout.shape.size() - 1;
  const auto [source, step, extent] = binding.view.axes[last];
  const bool is_staged = binding.access == Access::staged;
  const bool is_unit =
      source != ViewAxis::repeats && (is_staged || (source == buffer_last && step == 1));
  form.stride = is_unit ? abi::Stride::unit : abi::Stride::other;

  // Memory starts aligned, so each row does if it starts at its first element and all are as long,
  // or padded. (A CPU's chains give even short rows a halo, which shifts them.)
  const bool is_cut = form.has_ghosts || (form.kind == FieldKind::whole &&
                                          binding.footprint.axes[last] != FootprintAxis{});
  const bool starts =
      is_staged ? !is_cut
                : binding.view.origin[buffer_last] == 0 && array.layout.grid[buffer_last] == 1;
  const bool is_one_row = is_staged ? last == 0 : buffer_last == 0;
  const Int row_bytes = (is_staged ? extent : array.layout.shape[buffer_last]) * array.type.size;
  // Threads that share a row read it best an element at a time.
  const bool is_shared = form.kind == FieldKind::row && last > 0 &&
                         binding.view.axes[last - 1].source == ViewAxis::repeats;
  form.aligned =
      device == DeviceKind::cuda && is_unit && starts && !form.is_scratch && !is_shared &&
      (is_one_row || (is_staged ? row_bytes % 16 == 0 : Frame::aligns(row_bytes, array.type.size)));
}

}  // namespace gridloomd
