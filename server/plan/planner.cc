#include "server/plan/planner.h"

#include <algorithm>

#include "server/plan/cost_model.h"
#include "server/plan/overlap.h"
#include "server/plan/pass_planner.h"
#include "server/plan/placement.h"

namespace gridloomd {
namespace {

constexpr std::size_t windows_per_buffer = 4, most_shapes = 3;
constexpr Int most_tiny_points = 1024;
// In seconds. Beside a longer one, the wait for a loop's condition hardly counts.
constexpr double longest_launch_on_trial = 30e-6;

// Whether the first of these steps that name a new array assign all of it, and read none.
bool is_assigned_next(std::span<const Step> steps, const Array& array) {
  std::vector<std::pair<View, Box>> parts;
  Int left = product(array.layout.shape);
  for (const Step& step : steps.first(std::min<std::size_t>(steps.size(), 64))) {
    int uses = 0;
    for_each_array(step, [&](const Array& other) { uses += other.buffer() == array.buffer(); });
    if (uses == 0) continue;
    const auto* launch = std::get_if<Launch>(&step);
    if (uses > 1 || launch == nullptr || launch->range.stepped()) return false;
    const auto operand = std::ranges::find_if(launch->operands, [&](const Operand& each) {
      return each.array && each.array->buffer() == array.buffer();
    });
    const int i = int(operand - launch->operands.begin());
    if (operand == launch->operands.end() || launch->kernel->parameters[i].reads()) return false;
    const Box reach = launch->reach(i);
    for (const auto& [view, points] : parts) {
      if (overlap(view, points, operand->array->view, reach)) return false;
    }
    if ((left -= reach.volume()) == 0) return true;
    parts.emplace_back(operand->array->view, reach);
  }
  return false;
}

}  // namespace

Int Planner::Buffer::shard_bytes(const Target& target) const {
  // An inner box has a halo on both sides.
  Box box = layout.largest_box();
  for (int axis = 0; axis < box.axes(); ++axis) {
    box.high[axis] += halo.below[axis] + halo.above[axis];
  }
  return Frame::on(target.device, box, element_size, 0).bytes;
}

void Planner::begin() {
  before_.clear();
  peak_ = resident_before_ = resident_;
}

Plan Planner::plan(const Steps& steps, bool may_fuse) {
  begin();
  ends_.clear();
  may_fuse_ = may_fuse;
  fuser_.anticipate(steps);
  add(steps);
  // Not within a loop, which would fetch them again in each step.
  for (const auto& [id, old] : before_) {
    const auto found = buffers_.find(id);
    if (found == buffers_.end() || found->second.windows.size() <= windows_per_buffer) continue;
    release_windows(found->second, found->second.windows.size() - windows_per_buffer);
  }
  return std::exchange(plan_, {});
}

Plan Planner::drop_windows() {
  begin();
  for (const auto& [id, buffer] : buffers_) {
    if (!buffer.windows.empty()) release_windows(edit(id), buffer.windows.size());
  }
  return std::exchange(plan_, {});
}

Int Planner::bytes_of(BufferId buffer) const {
  const auto found = buffers_.find(buffer);
  return found == buffers_.end() ? 0 : found->second.shard_bytes(target_);
}

void Planner::undo() {
  for (auto& [id, buffer] : std::exchange(before_, {})) {
    buffers_.erase(id);
    if (buffer) buffers_.emplace(id, std::move(*buffer));
  }
  resident_ = resident_before_;
}

Planner::Buffer& Planner::edit(BufferId id) {
  const auto [found, is_new] = buffers_.try_emplace(id);
  if (!before_.contains(id)) before_[id] = is_new ? std::nullopt : std::optional(found->second);
  return found->second;
}

void Planner::take(Int lasting, Int passing) {
  resident_ += lasting;
  peak_ = std::max(peak_, resident_ + passing);
}

const Planner::Buffer& Planner::admit(const Array& array) {
  Buffer& buffer = edit(array.buffer());
  buffer = {array.layout, array.type.size, Margin::none(array.layout.shape.size())};
  take(buffer.shard_bytes(target_));
  return buffer;
}

void Planner::add(const Steps& steps, bool as_one) {
  for (std::span<const Step> rest = steps; !rest.empty();) {
    std::optional<Fusion> fusion;
    if (std::exchange(as_one, false)) fusion = fuser_.fuse_all(rest, repeats_);
    const bool may_start_a_pass =
        std::holds_alternative<Create>(rest[0]) || std::holds_alternative<Launch>(rest[0]);
    if (!fusion && may_fuse_ && may_start_a_pass) fusion = fuser_.fuse_some(rest, repeats_);
    const std::size_t length = fusion ? fusion->length : 1;
    if (fusion) {
      add(std::move(*fusion), rest.first(length));
    } else if (const auto* create = std::get_if<Create>(&rest[0])) {
      add(Create{create->array,
                 create->zeroed && !is_assigned_next(rest.subspan(1), create->array)});
    } else {
      std::visit([this](const auto& kind) { add(kind); }, rest[0]);
    }
    if (loop_depth_ == 0) ends_.insert(ends_.end(), length, std::ssize(plan_));
    rest = rest.subspan(length);
  }
}

// What the steps make comes before their pass, and what they free goes after it.
void Planner::add(Fusion fusion, std::span<const Step> steps) {
  for (const Step& step : steps) {
    const auto* create = std::get_if<Create>(&step);
    if (create == nullptr || fusion.planned.unallocated.contains(create->array.buffer())) continue;
    add(Create{create->array,
               create->zeroed && !fusion.planned.overwritten.contains(create->array.buffer())});
  }
  add(std::move(fusion.planned));
  for (const Step& step : steps) {
    if (const auto* free = std::get_if<Free>(&step); free) add(*free);
  }
}

void Planner::add(const Create& create) {
  const Buffer& buffer = admit(create.array);
  plan_.emplace_back(
      Allocate{create.array.buffer(), buffer.layout, buffer.element_size, create.zeroed});
}

void Planner::add(const Free& free) {
  if (!buffers_.contains(free.buffer)) return;
  plan_.emplace_back(Release{free.buffer});
  Buffer& buffer = edit(free.buffer);
  release_windows(buffer, buffer.windows.size());
  take(-buffer.shard_bytes(target_));
  buffers_.erase(free.buffer);
}

void Planner::add(const Launch& launch) {
  const bool is_tiny =
      launch.kernel->is_plain && loop_depth_ == 0 && launch.range.box.volume() <= most_tiny_points;
  PlannedPass planned =
      is_tiny ? plan_tiny_pass(launch, target_) : plan_pass({.launches = {&launch}}, target_);
  planned.pass.is_checked =
      loop_depth_ > 0 && !advisor_.is_safe(launch.kernel, &KernelTraits::pure);
  limit_specialising(planned.recipe);
  if (planned.pass.update_size > 0)
    planned.pass.absorber =
        module_for({{launch.absorber}, {.calls = {{}}, .routine = RoutineKind::absorb}});
  add(std::move(planned));
}

// A user's kernel is compiled for the first few shapes of its Rows and large Wholes, and then for
// any.
void Planner::limit_specialising(Recipe& recipe) {
  if (!recipe.form.is_indexed()) return;
  std::vector<Dims> shapes;
  shapes.reserve(recipe.form.fields.size());
  Int largest = recipe.form.has(FieldKind::row) ? target_.min_shard_elements : 0;
  for (const FieldForm& field : recipe.form.fields)
    largest = std::max(largest, product(shapes.emplace_back(field.extents)));
  std::set<std::vector<Dims>>& known = shapes_[recipe.kernels[0]];
  if (recipe.kernels[0]->source.builtin.empty() && known.size() < most_shapes &&
      4 * largest >= target_.min_shard_elements)
    known.insert(shapes);
  if (known.contains(shapes)) return;
  for (FieldForm& field : recipe.form.fields) field.extents = Dims::filled(field.extents.size(), 0);
}

void Planner::add(PlannedPass planned) {
  account_for(planned.pass, planned.recipe.form);
  Pass& pass = planned.pass;
  if (!pass.halos.empty() && !pass.split.layout.replicated &&
      fuser_.tuning.fusion != Tuning::Fusion::off) {
    const Form& form = planned.recipe.form;
    pass.overlaps =
        !pass.range.stepped() && !form.is_indexed() && !form.has(FieldKind::scatter) &&
        !form.has_groups() && form.routine == RoutineKind::none &&
        (fuser_.tuning.is_eager() ||
         is_worth_overlapping(pass, form, target_, buffers_.at(pass.halos[0].buffer).element_size));
    send_halos_ahead(pass, plan_);
  }
  if (loop_depth_ > 0 && target_.device == DeviceKind::cuda && target_.workers == 1) {
    for (const KernelPtr& kernel : planned.recipe.kernels) {
      const auto way = kernel->is_routine ? &KernelTraits::pure : &KernelTraits::harmless;
      pass.heeds_faults |= !advisor_.is_safe(kernel, way);
    }
  }
  planned.pass.module = module_for(std::move(planned.recipe));
  planned.pass.limit = std::exchange(fuser_.limit, {});
  plan_.emplace_back(std::move(planned.pass));
}

void Planner::add(const Until& until) {
  LeaveIf leave{until.condition.buffer(), std::exchange(changing_, {})};
  for (const BufferId buffer : leave.changing)
    trial_bytes_ += buffers_.contains(buffer) ? buffers_.at(buffer).shard_bytes(target_) : 0;
  plan_.emplace_back(std::move(leave));
}

// What a loop changes, if its steps may run on trial: see server/worker/trial.h.
std::vector<BufferId> Planner::changing_on_trial(const Loop& loop) {
  if (!may_fuse_ || fuser_.tuning.fusion == Tuning::Fusion::off ||
      target_.device == DeviceKind::cpu)
    return {};
  std::set<BufferId> changing;
  int conditions = 0;
  double time = 0;
  for (const Step& step : loop.body) {
    conditions += std::holds_alternative<Until>(step);
    if (std::holds_alternative<Loop>(step)) return {};
    const auto* launch = std::get_if<Launch>(&step);
    if (launch == nullptr) {
      for_each_array(step, [&](const Array& array) { changing.insert(array.buffer()); });
      continue;
    }
    if (!advisor_.traits(launch->kernel).harmless) return {};
    time = std::max(time, time_of_launch(*launch, target_));
    for (std::size_t i = 0; i < launch->operands.size(); ++i) {
      if (launch->kernel->parameters[i].writes())
        changing.insert(launch->operands[i].array->buffer());
    }
  }
  if (conditions != 1 || (time > longest_launch_on_trial && !fuser_.tuning.is_eager())) return {};
  return {changing.begin(), changing.end()};
}

void Planner::add(const Rebind& rebind) {
  Share share;
  for (const Rebind::Move& move : rebind.moves) {
    // A new variable may end up with elements of its own.
    if (!buffers_.contains(move.variable.buffer())) admit(move.variable);
    share.moves.emplace_back(move.variable.buffer(), move.source.buffer());
  }
  plan_.emplace_back(std::move(share));
}

void Planner::add(const Unshare& unshare) { plan_.emplace_back(unshare); }

void Planner::add(Loop loop) {
  if (may_fuse_)
    loop.body = fuser_.with_recomputing(std::move(loop.body), repeats_ * loop.likely_steps());
  const int depth = may_fuse_ ? fuser_.depth_for(loop, repeats_) : 1;
  const Int left = (loop.count - loop.first) % depth;
  if (loop.first + left < loop.count || left == 0) add_rounds(loop, loop.first, depth, false);
  if (left > 0) add_rounds(loop, loop.count - left, static_cast<int>(left), true);
}

void Planner::add_rounds(const Loop& loop, Int first, int depth, bool is_rest) {
  const Int begin = std::ssize(plan_), resident = resident_;
  plan_.emplace_back(
      LoopBegin{first, depth, loop.count, loop.counter, 0, std::exchange(fuser_.limit, {})});
  const Int peak = std::exchange(peak_, resident_);
  // Apart, the steps that are left over can cost a good part of the whole, unless there are many
  // rounds.
  const double rounds = !is_rest       ? loop.likely_steps() / depth
                        : first < 1000 ? double(first) / depth
                                       : 1;
  const double repeats = std::exchange(repeats_, repeats_ * rounds);
  ++loop_depth_;
  changing_ = changing_on_trial(loop);
  depth > 1 ? add(fuser_.unroll(loop, depth), true) : add(loop.body);
  --loop_depth_;
  repeats_ = repeats;
  // Later steps start with the halos and windows that the first one leaves.
  peak_ = std::max(peak,
                   peak_ + std::max<Int>(resident_ - resident, 0) + std::exchange(trial_bytes_, 0));
  std::get<LoopBegin>(plan_[begin]).length = std::ssize(plan_) - begin;
  plan_.emplace_back(LoopEnd{});
}

void Planner::account_for(Pass& pass, const Form& form) {
  for (const Halo& halo : pass.halos) {
    if (buffers_.at(halo.buffer).halo.covers(halo.margin)) continue;
    Buffer& buffer = edit(halo.buffer);
    const Int narrower = buffer.shard_bytes(target_);
    buffer.halo = buffer.halo.widened(halo.margin);
    take(buffer.shard_bytes(target_) - narrower, narrower);
  }

  const auto is_written = [&](BufferId buffer) {
    for (std::size_t i = 0; i < form.fields.size(); ++i) {
      if (form.fields[i].stores && pass.bindings[i].view.buffer == buffer) return true;
    }
    return false;
  };
  Int passing = pass.routine.scratch_bytes + (pass.update_size > 0 ? 2 * outbox_bytes : 0);
  for (std::size_t i = 0; i < form.fields.size(); ++i) {
    Binding& binding = pass.bindings[i];
    const FieldForm& field = form.fields[i];
    if (field.is_scratch)
      passing +=
          std::min(largest_box(pass.need_of(binding), target_.workers),
                   pass.piece_points * product(form.block) * binding.view.shape()[field.axes - 1]) *
          field.size;
    if (field.has_ghosts) passing += keep_listing(pass.need_of(pass.bindings[field.list]), binding);
    if (binding.access == Access::flipped)
      passing += buffers_.at(binding.view.buffer).shard_bytes(target_);
    if (binding.access != Access::staged) continue;
    const Need need = pass.need_of(binding);
    const Int bytes =
        largest_box(need, target_.workers) * buffers_.at(binding.view.buffer).element_size;
    if (is_written(binding.view.buffer) || field.kind == FieldKind::part) {
      passing += bytes;
    } else {
      binding.window = keep_window({WindowId::none, need, bytes});
    }
  }
  take(0, passing);
}

// How much is listed depends on the data, so this allows for the most. Returns the bytes that it
// takes only while it runs.
Int Planner::keep_listing(const Need& list, Binding& binding) {
  const Dims shape = binding.view.shape();
  const Int entries = largest_box(list, target_.workers), ghosts = std::min(entries, shape[0]);
  const Int row_bytes =
      product(shape) / std::max<Int>(shape[0], 1) * buffers_.at(binding.view.buffer).element_size;
  binding.listing =
      keep_window({WindowId::none, list, 8 * entries + ghosts * (8 + row_bytes), binding.parts});
  return 8 * entries + ghosts * row_bytes;
}

WindowId Planner::keep_window(Window wanted) {
  Buffer& buffer = edit(wanted.need.view.buffer);
  for (const Window& window : buffer.windows) {
    if (window.need == wanted.need && window.slabs == wanted.slabs && window.bytes == wanted.bytes)
      return window.id;
  }
  wanted.id = WindowId{++windows_};
  take(wanted.bytes);
  buffer.windows.push_back(std::move(wanted));
  return buffer.windows.back().id;
}

void Planner::release_windows(Buffer& buffer, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    plan_.emplace_back(ReleaseWindow{buffer.windows[i].id});
    take(-buffer.windows[i].bytes);
  }
  buffer.windows.erase(buffer.windows.begin(), buffer.windows.begin() + count);
}

ModuleId Planner::module_for(Recipe recipe) {
  const auto [found, is_new] =
      modules_.try_emplace(std::move(recipe), static_cast<ModuleId>(recipes_.size()));
  if (is_new) recipes_.push_back(&found->first);
  return found->second;
}

}  // namespace gridloomd
