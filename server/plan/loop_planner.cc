#include "server/plan/loop_planner.h"

#include <algorithm>
#include <bit>

#include "server/plan/irregular_fields.h"

namespace gridloomd {
namespace {

// A piece takes milliseconds at memory speed. On a GPU its positions must also fit in an int.
constexpr Int cpu_piece_points = Int{1} << 24;
constexpr Int gpu_piece_points = Int{1} << 30;
constexpr Int heaviest_point = 1024;
// Fewer points would not keep all of a GPU's threads busy.
constexpr Int least_unrolled_points = Int{1} << 21;
constexpr Int least_tile_rows = 8, least_tile_columns = 64;
constexpr Int least_cpu_tiled_points = Int{1} << 14, most_turned_margin = 8, longest_short_row = 6;

class LoopPlanner {
 public:
  LoopPlanner(PlannedPass& planned, std::span<const FieldFacts> facts, const Target& target)
      : pass_(planned.pass), form_(planned.recipe.form), facts_(facts), target_(target) {}

  void plan() {
    choose_order();
    for (int field = 0; field < fields(); ++field) finish(field);
    follow_transposed_field();
    for (int field = 0; field < fields(); ++field) turn(field);
    if (target_.device == DeviceKind::cuda && pass_.work >= least_unrolled_points)
      choose_unrolling();
  }

 private:
  int fields() const { return static_cast<int>(form_.fields.size()); }
  int axes() const { return pass_.range.extent.size(); }
  const Layout& layout(int field) const { return facts_[field].array->layout; }

  Dims counts() const {
    Dims counts = pass_.range.box.shape();
    for (int axis = 0; axis < axes(); ++axis)
      counts[axis] = ceil_div(counts[axis], pass_.range.step[axis]);
    return counts;
  }

  // The loops follow the anchor's memory, with the axes of one point outermost, and lanes
  // innermost.
  void choose_order() {
    const Dims points = counts();
    for (int axis = 0; axis < axes(); ++axis) form_.order.push_back(axis);
    const auto depth = [&](int axis) {
      const int source = pass_.split.anchor.axes[axis].source;
      return points[axis] == 1 ? -1 : source == ViewAxis::repeats ? abi::max_axes : source;
    };
    std::ranges::stable_sort(form_.order, [&](int a, int b) { return depth(a) < depth(b); });
    form_.march = form_.inner();
    if (has_rows_too_short_for_a_cpu()) std::swap(form_.order[axes() - 2], form_.order[axes() - 1]);
    // A point of a group, or with a row, counts for more.
    Int weight = product(form_.block);
    for (int field = 0; field < fields(); ++field) {
      if (form_.fields[field].kind == FieldKind::row)
        weight = std::max(weight,
                          std::min(pass_.bindings[field].view.axes[axes()].extent, heaviest_point));
    }
    const Int count = ceil_div(product(points), pass_.split.layout.cells());
    pass_.work = count * weight;
    pass_.piece_points =
        (target_.device == DeviceKind::cuda ? gpu_piece_points : cpu_piece_points) / weight;
    if (pass_.update_size > 0)
      pass_.piece_points =
          std::min(pass_.piece_points,
                   std::max<Int>(outbox_bytes / pass_.update_size / product(form_.block), 1));
    pass_.pieces = form_.routine == RoutineKind::none
                       ? std::max<Int>(ceil_div(count, pass_.piece_points), 1)
                       : 1;
  }

  bool may_go_by_cpu_tiles() const {
    return target_.device == DeviceKind::cpu && form_.routine == RoutineKind::none &&
           !form_.has_groups() && !form_.has_lanes() && product(counts()) >= least_cpu_tiled_points;
  }

  // Starting such a row takes longer than its points, so the inner loop goes down the columns.
  bool has_rows_too_short_for_a_cpu() const {
    return may_go_by_cpu_tiles() && axes() > 1 && !form_.has(FieldKind::row) &&
           counts()[form_.inner()] <= longest_short_row &&
           counts()[form_.order[axes() - 2]] >= least_tile_columns && !is_flat();
  }

  // A tile of an array that is not contiguous along the inner loop is copied so that it is.
  void turn(int field) {
    FieldForm& form = form_.fields[field];
    const Parameter& parameter = *facts_[field].parameter;
    if ((form.kind != FieldKind::element && form.kind != FieldKind::window) ||
        form.stride != abi::Stride::other || form.stores || 16 % parameter.type.size != 0 ||
        !may_go_by_cpu_tiles() || form_.stepped || form_.march == form_.inner() ||
        counts()[form_.march] < least_tile_rows)
      return;
    // All that a tile reads must lie close around it, in its plane.
    const Dims radius = form.kind == FieldKind::window ? parameter.radius : Dims::filled(axes(), 0);
    for (int axis = 0; axis < form.edges.size(); ++axis) {
      const bool is_in_plane = axis == form_.march || axis == form_.inner();
      if (radius[axis] > (is_in_plane ? most_turned_margin : 0) ||
          form.edges[axis] == abi::Edge::wrap)
        return;
    }
    form.turned = radius;
    form.stride = abi::Stride::unit;
    form.size = parameter.type.size;
  }

  // If an array is contiguous along another axis than the innermost, the loops go by tiles of both.
  void follow_transposed_field() {
    if (form_.routine != RoutineKind::none || form_.has_groups()) return;
    for (int field = 0; field < fields(); ++field) {
      const std::optional<View>& view = facts_[field].anchor;
      if (!view || form_.fields[field].kind == FieldKind::row ||
          form_.fields[field].stride != abi::Stride::other ||
          pass_.bindings[field].access == Access::staged)
        continue;
      for (auto* axis = form_.order.begin(); *axis != form_.inner(); ++axis) {
        if (!view->is_innermost(*axis) || counts()[*axis] < least_tile_rows ||
            counts()[form_.inner()] < least_tile_columns)
          continue;
        form_.march = *axis;
        std::rotate(axis, axis + 1, form_.order.end() - 1);
        return;
      }
    }
  }

  // Whether a worker can join all the loops into one.
  bool is_flat() const {
    for (int field = 0; field < fields(); ++field) {
      const std::optional<View>& view = facts_[field].anchor;
      const Dims& shape = view ? layout(field).shape : Dims{};
      for (int depth = 1; product(shape) > 1 && depth < axes(); ++depth) {
        const ViewAxis &outer = view->axes[form_.order[depth - 1]],
                       &own = view->axes[form_.order[depth]];
        if (outer.extent > 1 &&
            (own.source == ViewAxis::repeats || outer.source + 1 != own.source ||
             outer.step != own.step || own.extent != shape[own.source]))
          return false;
      }
    }
    return !form_.knows_position();
  }

  void choose_unrolling() {
    if (form_.routine != RoutineKind::none || form_.has_groups() || form_.has(FieldKind::row) ||
        (form_.is_indexed() && !form_.has_lanes()))
      return;
    int bytes = 0, widest = 1;
    const bool stencil = form_.has_windows();
    bool packs = !form_.stepped && !stencil;
    for (int field = 0; field < fields(); ++field) {
      const FieldForm& form = form_.fields[field];
      if (!facts_[field].anchor || form.stride == abi::Stride::zero) continue;
      const int size = facts_[field].parameter->type.size;

      packs &= form.stride == abi::Stride::unit && 16 % size == 0;
      if (form.kind == FieldKind::window || form.start == abi::Start::load) bytes += size;
      widest = std::max(widest, size);
    }
    // Enough loads in flight to fill the memory bus. Blocks that stay are fewer, and wait more.
    const int bytes_per_thread = form_.has_lanes() ? 128 : stencil ? 16 : 32;
    const int most = std::min<int>(stencil ? 4 : 16, std::max<int>(32 / form_.calls.size(), 1));
    form_.unroll =
        std::bit_floor<unsigned>(std::clamp(bytes_per_thread / std::max(bytes, 4), 1, most));
    // A stencil marches across rows, so that a thread's points share their neighbours. So does a
    // pass whose rows are too short for a warp's points.
    const bool has_short_rows = counts()[form_.inner()] < Int{32} * form_.unroll && !is_flat();
    if ((stencil || has_short_rows) && axes() > 1 &&
        counts()[form_.order[axes() - 2]] >= Int{2} * form_.unroll)
      form_.march = form_.order[axes() - 2];
    if (packs && form_.march == form_.inner()) form_.pack = std::min(form_.unroll, 16 / widest);
  }

  void finish(int field) {
    if (!pass_.sweeps(form_, field)) return;
    FieldForm& form = form_.fields[field];
    const Binding& binding = pass_.bindings[field];
    const bool staged = binding.access == Access::staged;
    if (form.kind == FieldKind::row || form.kind == FieldKind::whole)
      return describe_memory(form, binding, *facts_[field].array, target_.device);
    if (!facts_[field].anchor || form.kind == FieldKind::part) return;
    form.stride = inner_stride(field);
    for (int axis = 0; axis < form.edges.size(); ++axis) {
      const Int radius = facts_[field].parameter->radius[axis];
      const int source = binding.view.axes[axis].source;
      if (radius == 0 ||
          (binding.margin.wraps[axis] && (staged || layout(field).grid[source] > 1))) {
        form.edges[axis] = abi::Edge::open;
      } else if (form.edges[axis] != abi::Edge::constant && form.edges[axis] != abi::Edge::edge) {
        form.narrow |= pass_.range.extent[axis] <= radius;
      }
    }
  }

  abi::Stride inner_stride(int field) const {
    const Binding& binding = pass_.bindings[field];
    const ViewAxis& inner = binding.view.axes[form_.inner()];
    if (inner.source == ViewAxis::repeats) {
      return form_.fields[field].stores ? abi::Stride::other : abi::Stride::zero;
    }
    const bool staged = binding.access == Access::staged;
    bool is_innermost = !staged || form_.inner() == axes() - 1;
    const Dims& shape = layout(field).shape;
    for (int axis = inner.source + 1; !staged && axis < shape.size(); ++axis) {
      is_innermost &= shape[axis] == 1;
    }
    const Int step = staged ? 1 : inner.step;
    if (is_innermost && step == 1) return abi::Stride::unit;
    // A CPU's loop vectorises with these too.
    if (!is_innermost || target_.device != DeviceKind::cpu) return abi::Stride::other;
    return step == -1 ? abi::Stride::reversed : step == 2 ? abi::Stride::two : abi::Stride::other;
  }

  Pass& pass_;
  Form& form_;
  std::span<const FieldFacts> facts_;
  const Target& target_;
};

}  // namespace

void plan_loops(PlannedPass& planned, std::span<const FieldFacts> facts, const Target& target) {
  LoopPlanner(planned, facts, target).plan();
}

}  // namespace gridloomd
