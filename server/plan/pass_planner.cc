#include "server/plan/pass_planner.h"

#include <algorithm>
#include <bit>
#include <map>

#include "server/plan/irregular_fields.h"
#include "server/plan/placement.h"

namespace gridloomd {
namespace {

using abi::Role;

// A piece takes milliseconds at memory speed. On a GPU its positions must also fit in an int.
constexpr Int cpu_piece_points = Int{1} << 24;
constexpr Int gpu_piece_points = Int{1} << 30;
constexpr Int heaviest_point = 1024;
// Fewer points would not keep all of a GPU's threads busy.
constexpr Int least_unrolled_points = Int{1} << 21;
constexpr Int least_tile_rows = 8, least_tile_columns = 64;
constexpr Int least_cpu_tiled_points = Int{1} << 14, most_turned_margin = 8, longest_short_row = 6;

class PassPlanner {
 public:
  PassPlanner(const Group& group, const Target& target) : group_(group), target_(target) {}

  PlannedPass plan() && {
    pass_.range = group_.launches[0]->range;
    pass_.origin = group_.launches[0]->origin;
    form_.stepped = pass_.range.stepped();
    pass_.is_dry = group_.launches[0]->is_dry;
    pass_.routine = group_.launches[0]->routine;
    form_.routine = pass_.routine.kind;
    for (const Launch* launch : group_.launches) {
      CallForm call{planned_.add_kernel(launch->kernel), {}};
      for (int i = 0; i < std::ssize(launch->operands); ++i)
        call.fields.push_back(field_for(*launch, i));
      form_.calls.push_back(std::move(call));
    }

    for (int field = 0; field < fields(); ++field) spare_memory(field);
    choose_split();
    for (int field = 0; field < fields(); ++field) place(field);
    for (int field = 0; field < fields(); ++field) protect_readers_from(field);
    for (int field = 0; field < fields(); ++field) note_halo(field);
    choose_order();
    for (int field = 0; field < fields(); ++field) finish(field);
    follow_transposed_field();
    for (int field = 0; field < fields(); ++field) turn(field);
    if (target_.device == DeviceKind::cuda && pass_.work >= least_unrolled_points)
      choose_unrolling();
    return std::move(planned_);
  }

 private:
  // What the planner knows of a field beyond its form and binding.
  struct Facts {
    const Parameter* parameter;
    const Array* array;
    std::optional<Margin> halo;
  };

  int fields() const { return static_cast<int>(form_.fields.size()); }
  int axes() const { return pass_.range.extent.size(); }
  const Layout& layout(int field) const { return facts_[field].array->layout; }
  bool is_swept(int field) const { return pass_.sweeps(form_, field); }

  int field_for(const Launch& launch, int i) {
    const Parameter& parameter = launch.kernel->parameters[i];
    const Operand& operand = launch.operands[i];
    const int call = static_cast<int>(form_.calls.size());
    if (const std::optional<int> field = add_irregular_field(launch, i, target_, planned_)) {
      if (operand.list) facts_.push_back({&parameter, &*operand.list});
      facts_.push_back({&parameter, operand.array ? &*operand.array : nullptr});
      if (operand.mode == abi::ScatterMode::post)
        pass_.update_size = int(round_up(8 * parameter.axes + 8 + parameter.type.size, 8));
      return *field;
    }
    if (parameter.role == Role::random) {
      facts_.push_back({&parameter});
      return planned_.add_seed(operand, call, i);
    }
    if (parameter.role == Role::index || is_constant(operand, parameter)) {
      facts_.push_back({&parameter});
      return parameter.role == Role::index ? planned_.add_field({FieldKind::index, call, i}, {})
                                           : planned_.add_constant(operand, call, i);
    }
    if (parameter.role == Role::accumulator) {
      facts_.push_back({&parameter});
      return planned_.add_accumulator(launch, call, i, group_);
    }
    FieldForm form{
        .kind = FieldKind::element, .call = call, .parameter = i, .edges = operand.edges};
    if (parameter.role == Role::near) {
      form.kind = FieldKind::window;
    } else {
      // All uses of an element share it, which is what passes values from launch to launch.
      const auto [found, is_new] = elements_.try_emplace(operand.array->view, fields());
      FieldForm& shared = is_new ? form : form_.fields[found->second];
      if (shared.call == call && parameter.reads()) shared.start = abi::Start::load;
      shared.stores |= parameter.writes() && !launch.is_dry;
      if (!is_new) return found->second;
    }
    facts_.push_back({&parameter, &*operand.array});
    return planned_.add_field(form, {.access = Access::direct,
                                     .view = operand.array->view,
                                     .constant = operand.constant,
                                     .reach = launch.reach(i)});
  }

  // A new buffer that only this field touches need not be zeroed, and a temporary need not exist.
  void spare_memory(int field) {
    FieldForm& form = form_.fields[field];
    Binding& binding = pass_.bindings[field];
    const BufferId buffer = binding.view.buffer;
    const auto uses = std::ranges::count_if(
        pass_.bindings, [&](const Binding& other) { return other.view.buffer == buffer; });
    if (form.kind != FieldKind::element || uses > 1) return;
    if (group_.temporary.contains(buffer)) {
      planned_.unallocated.insert(buffer);
      binding.access = Access::none;
      form.stores = false;
    } else if (group_.zeroed.contains(buffer) && form.stores && !form_.stepped &&
               pass_.range.box.volume() == product(layout(field).shape)) {
      planned_.overwritten.insert(buffer);
    } else {
      return;
    }
    if (form.start == abi::Start::load) form.start = abi::Start::zero;
  }

  // The owner of what is written computes it. With nothing written, the owner of what is read does.
  void choose_split() {
    const bool is_routine = form_.routine != RoutineKind::none;
    pass_.split =
        Split::like(is_routine ? pass_.routine.work : Layout::choose(pass_.range.extent, target_));
    int best = 0;
    for (int field = 0; field < fields() && !is_routine; ++field) {
      const std::optional<View> anchor = anchor_of(field);
      if (!anchor) continue;
      const View& view = *anchor;
      const bool broadcasts = std::ranges::any_of(
          view.axes, [](auto axis) { return axis.source == ViewAxis::repeats && axis.extent > 1; });
      // Only the lanes of a built-in write one element together.
      if (broadcasts && !form_.fields[field].stores) continue;
      // A dry run is split as the real one is.
      const int merit = (form_.fields[field].stores || facts_[field].parameter->writes() ? 3 : 1) +
                        (layout(field).replicated ? 0 : 1);
      if (merit <= best) continue;
      best = merit;
      pass_.split.layout = layout(field);
      pass_.split.anchor = {{}, view.origin, view.axes};
    }
    pass_.split.range = pass_.range.box;
    if (form_.has_groups()) pass_.range.step = pass_.split.grain = form_.block;
  }

  // The field's element for each point, if it has one.
  std::optional<View> anchor_of(int field) const {
    const FieldKind kind = form_.fields[field].kind;
    const View& view = pass_.bindings[field].view;
    if (!is_swept(field) || kind == FieldKind::whole || kind == FieldKind::scatter)
      return std::nullopt;
    if (kind != FieldKind::row) return view;
    const ViewAxis& along = view.axes[axes()];
    if (along.extent == 0 ||
        (along.source != ViewAxis::repeats && layout(field).grid[along.source] > 1))
      return std::nullopt;
    return View{view.buffer, view.origin, PerAxis<ViewAxis>::copied(view.axes.begin(), axes())};
  }

  void place(int field) {
    if (!is_swept(field)) return;
    const FieldForm& form = form_.fields[field];
    Binding& binding = pass_.bindings[field];
    if (form.kind == FieldKind::window) {
      binding.margin.below = binding.margin.above = facts_[field].parameter->radius;
      for (int axis = 0; axis < axes(); ++axis) {
        binding.margin.wraps[axis] = form.edges[axis] == abi::Edge::wrap &&
                                     binding.margin.below[axis] > 0 &&
                                     binding.view.axes[axis].source != ViewAxis::repeats;
      }
    }
    std::optional<Margin>& halo = facts_[field].halo;
    const Need need = pass_.need_of(binding);
    halo = halo_for(need, layout(field), target_.workers);
    const bool at_holders =
        halo && halo->empty() && layout(field).replicated == need.split.layout.replicated;
    if (!halo || (form.stores && !at_holders)) binding.access = Access::staged;
  }

  // A pass reads the values from before it. A large write goes to a second allocation; for a small
  // or scattered one it is cheaper to copy what is read.
  void protect_readers_from(int writer) {
    Binding& written = pass_.bindings[writer];
    if (!form_.fields[writer].stores || written.access != Access::direct ||
        form_.routine != RoutineKind::none)
      return;
    const bool is_element = form_.fields[writer].kind == FieldKind::element;
    std::vector<int> readers;
    bool only_writer = true;
    for (int field = 0; field < fields(); ++field) {
      const Binding& other = pass_.bindings[field];
      if (field == writer || !is_swept(field) || other.view.buffer != written.view.buffer) continue;
      only_writer &= !form_.fields[field].stores;
      const bool own_point = is_element && other.footprint.axes.empty() &&
                             other.view == written.view && other.margin.empty();
      if (other.access == Access::direct && !own_point &&
          overlap(other.view, other.reach, written.view, written.reach)) {
        readers.push_back(field);
      }
    }
    if (readers.empty()) return;
    if (is_element && only_writer && written.view.dense() && !form_.stepped &&
        2 * pass_.range.box.volume() >= product(layout(writer).shape)) {
      written.access = Access::flipped;
    } else {
      for (const int field : readers) pass_.bindings[field].access = Access::staged;
    }
  }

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
      const std::optional<View> view = anchor_of(field);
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
      const std::optional<View> view = anchor_of(field);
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
      if (!anchor_of(field) || form.stride == abi::Stride::zero) continue;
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
    if (!is_swept(field)) return;
    FieldForm& form = form_.fields[field];
    const Binding& binding = pass_.bindings[field];
    const bool staged = binding.access == Access::staged;
    if (form.kind == FieldKind::row || form.kind == FieldKind::whole)
      return describe_memory(form, binding, *facts_[field].array, target_.device);
    if (!anchor_of(field) || form.kind == FieldKind::part) return;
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

  void note_halo(int field) {
    if (!is_swept(field) || pass_.bindings[field].access == Access::staged ||
        facts_[field].halo->empty())
      return;
    const BufferId buffer = pass_.bindings[field].view.buffer;
    const Margin& margin = *facts_[field].halo;
    for (Halo& halo : pass_.halos) {
      if (halo.buffer != buffer) continue;
      halo.margin = halo.margin.widened(margin);
      return;
    }
    pass_.halos.push_back({buffer, margin});
  }

  const Group& group_;
  const Target& target_;
  PlannedPass planned_{};
  Pass& pass_ = planned_.pass;
  Form& form_ = planned_.recipe.form;
  std::map<View, int> elements_;
  std::vector<Facts> facts_;
};

}  // namespace

PlannedPass plan_pass(const Group& group, const Target& target) {
  return PassPlanner(group, target).plan();
}

PlannedPass plan_tiny_pass(Launch launch, const Target& target) {
  const Dims& extent = launch.range.extent;
  Dims shape = Dims::filled(extent.size() <= 3 ? 3 : abi::max_axes, 1);
  std::copy_backward(extent.begin(), extent.end(), shape.end());
  launch.range = {shape, Box::of(shape), Dims::filled(shape.size(), 1)};
  for (std::size_t i = 0; i < launch.operands.size(); ++i) {
    std::optional<Array>& array = launch.operands[i].array;
    if (array && launch.kernel->parameters[i].role != Role::accumulator)
      array->view = array->view.broadcast(shape);
  }
  PlannedPass planned = plan_pass({.launches = {&launch}}, target);
  Form& form = planned.recipe.form;
  std::ranges::sort(form.order);
  form.march = form.inner();
  for (FieldForm& field : form.fields) {
    if (field.kind == FieldKind::element) field.stride = abi::Stride::other;
  }
  return planned;
}

}  // namespace gridloomd
