#include "server/plan/pass_planner.h"

#include <algorithm>
#include <map>

#include "server/plan/irregular_fields.h"
#include "server/plan/loop_planner.h"
#include "server/plan/placement.h"

namespace gridloomd {
namespace {

using abi::Role;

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
    for (int field = 0; field < fields(); ++field) facts_[field].anchor = anchor_of(field);
    choose_split();
    halos_.resize(fields());
    for (int field = 0; field < fields(); ++field) place(field);
    for (int field = 0; field < fields(); ++field) protect_readers_from(field);
    for (int field = 0; field < fields(); ++field) note_halo(field);
    plan_loops(planned_, facts_, target_);
    return std::move(planned_);
  }

 private:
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
      const std::optional<View>& anchor = facts_[field].anchor;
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
    std::optional<Margin>& halo = halos_[field];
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

  void note_halo(int field) {
    if (!is_swept(field) || pass_.bindings[field].access == Access::staged ||
        halos_[field]->empty())
      return;
    const BufferId buffer = pass_.bindings[field].view.buffer;
    const Margin& margin = *halos_[field];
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
  std::vector<FieldFacts> facts_;
  std::vector<std::optional<Margin>> halos_;  // by field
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
