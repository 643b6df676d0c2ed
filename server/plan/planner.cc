#include "server/plan/planner.h"

#include "server/plan/pass_planner.h"
#include "server/plan/placement.h"

namespace gridloomd {
namespace {

constexpr std::size_t windows_per_buffer = 4;

}  // namespace

Int Planner::Buffer::shard_bytes() const {
  // Worker 0's box is the largest, and an inner one has a halo on both sides.
  Box box = layout.box_of(0);
  for (int axis = 0; axis < box.axes(); ++axis) {
    box.high[axis] += halo.below[axis] + halo.above[axis];
  }
  return Frame::padded(box, element_size, 0).bytes;
}

void Planner::begin() {
  before_.clear();
  peak_ = resident_before_ = resident_;
}

Plan Planner::plan(const Steps& steps) {
  begin();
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
  buffer = {Layout::choose(array.buffer_shape, target_), array.type.size,
            Margin::none(array.buffer_shape.size())};
  take(buffer.shard_bytes());
  return buffer;
}

void Planner::add(const Steps& steps) {
  for (const Step& step : steps) std::visit([this](const auto& kind) { add(kind); }, step);
}

void Planner::add(const Create& create) {
  const Buffer& buffer = admit(create.array);
  plan_.emplace_back(
      Allocate{create.array.buffer(), buffer.layout, buffer.element_size, create.zeroed});
}

void Planner::add(const Free& free) {
  // Even if the body's own Free came first, a loop that is left early may not have run it.
  plan_.emplace_back(Release{free.buffer});
  if (!buffers_.contains(free.buffer)) return;
  Buffer& buffer = edit(free.buffer);
  release_windows(buffer, buffer.windows.size());
  take(-buffer.shard_bytes());
  buffers_.erase(free.buffer);
}

void Planner::add(const Launch& launch) {
  auto [pass, recipe] = plan_pass(
      launch, [this](BufferId id) -> const Layout& { return buffers_.at(id).layout; }, target_);
  account_for(pass, recipe.form);
  pass.module = module_for(std::move(recipe));
  plan_.emplace_back(std::move(pass));
}

void Planner::add(const Until& until) { plan_.emplace_back(LeaveIf{until.condition.buffer()}); }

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

void Planner::add(const Loop& loop) {
  const Int begin = std::ssize(plan_), resident = resident_;
  plan_.emplace_back(LoopBegin{loop.count, loop.counter, 0});
  const Int peak = std::exchange(peak_, resident_);
  add(loop.body);
  // Later steps start with the halos and windows that the first one leaves.
  peak_ = std::max(peak, peak_ + std::max<Int>(resident_ - resident, 0));
  std::get<LoopBegin>(plan_[begin]).length = std::ssize(plan_) - begin;
  plan_.emplace_back(LoopEnd{});
}

void Planner::account_for(Pass& pass, const Form& form) {
  for (const Halo& halo : pass.halos) {
    if (buffers_.at(halo.buffer).halo.covers(halo.margin)) continue;
    Buffer& buffer = edit(halo.buffer);
    const Int narrower = buffer.shard_bytes();
    buffer.halo = buffer.halo.widened(halo.margin);
    take(buffer.shard_bytes() - narrower, narrower);
  }

  const auto is_written = [&](BufferId buffer) {
    for (std::size_t i = 0; i < form.fields.size(); ++i) {
      if (form.fields[i].stores && pass.bindings[i].view.buffer == buffer) return true;
    }
    return false;
  };
  Int passing = 0;
  for (Binding& binding : pass.bindings) {
    if (binding.access == Access::flipped)
      passing += buffers_.at(binding.view.buffer).shard_bytes();
    if (binding.access != Access::staged) continue;
    const Need need = pass.need_of(binding);
    const Int bytes =
        largest_box(need, target_.workers) * buffers_.at(binding.view.buffer).element_size;
    if (is_written(binding.view.buffer)) {
      passing += bytes;
    } else {
      binding.window = keep_window(need, bytes);
    }
  }
  take(0, passing);
}

WindowId Planner::keep_window(const Need& need, Int bytes) {
  Buffer& buffer = edit(need.view.buffer);
  for (const Window& window : buffer.windows) {
    if (window.need == need) return window.id;
  }
  buffer.windows.push_back({WindowId{++windows_}, need, bytes});
  take(bytes);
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
