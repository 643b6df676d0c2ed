#include "server/plan/explain.h"

#include <fmt/ranges.h>

#include <set>

namespace gridloomd {
namespace {

std::string placement(const Layout& layout) {
  if (layout.replicated) return "whole on every worker";
  return fmt::format("split {}", fmt::join(layout.grid, " x ")) +
         (layout.cuts.empty() ? "" : ", unevenly");
}

std::string launches(const Recipe& recipe) {
  std::vector<std::string_view> names;
  names.reserve(recipe.kernels.size());
  for (const KernelPtr& kernel : recipe.kernels) names.push_back(kernel->source.short_name());
  if (recipe.calls() == 1) return std::string(names[0]);
  return fmt::format("{} launches of {} as one pass", recipe.calls(), fmt::join(names, ", "));
}

}  // namespace

std::string Explainer::name_of(BufferId buffer) const {
  const auto found = names_.find(buffer);
  return found == names_.end() ? "a temporary" : found->second;
}

void Explainer::note(std::string text, Traffic traffic, int indent) {
  entries_.push_back({depth_ + indent, std::move(text), traffic});
}

Traffic Explainer::traffic(const Need& need, Direction direction, int workers) const {
  const Allocate& buffer = buffers_.at(need.view.buffer);
  Traffic total;
  for (int worker = 0; worker < workers; ++worker) {
    std::set<int> peers;
    for (const Transfer& part : need.transfers(buffer.layout, direction, worker, workers).held) {
      peers.insert(part.peer);
      total.bytes += part.points.volume() * buffer.element_size;
    }
    total.messages += std::ssize(peers);
  }
  return total;
}

void Explainer::add(const Plan& plan, const Planner& planner) {
  const Overloaded describe{
      [&](const Allocate& allocate) {
        buffers_.insert_or_assign(allocate.buffer, allocate);
        note(fmt::format("make {}: {} elements of {} bytes, {}", name_of(allocate.buffer),
                         fmt::join(allocate.layout.shape, " x "), allocate.element_size,
                         placement(allocate.layout)));
      },
      [&](const Share& share) {
        for (const auto& [variable, source] : share.moves) {
          buffers_.try_emplace(variable, buffers_.at(source));
          note(fmt::format("{} now stands for {}", name_of(variable), name_of(source)));
        }
      },
      [&](const Pass& pass) { add(pass, planner); },
      [&](const LoopBegin& loop) {
        const Int rounds = (loop.count - loop.first) / loop.stride;
        note(loop.stride == 1
                 ? fmt::format("repeat {} times", rounds)
                 : fmt::format("repeat {} times, {} steps at a time", rounds, loop.stride));
        if (!loop.limit.empty()) note("no more steps share a pass, because " + loop.limit, {}, 1);
        ++depth_;
      },
      [&](const LoopEnd&) { --depth_; },
      [&](const LeaveIf& leave) {
        note("leave the loop if " + name_of(leave.condition) +
             (leave.changing.empty() ? "" : ", without waiting for that in each step"));
      },
      [&](const FileAccess& file) {
        note(fmt::format(fmt::runtime(file.direction == Direction::scatter ? "load {} from {}"
                                                                           : "save {} to {}"),
                         name_of(file.view.buffer), file.path));
      },
      [](const auto&) {}};
  for (const Instruction& instruction : plan) std::visit(describe, instruction);
}

void Explainer::add(const Pass& pass, const Planner& planner) {
  const Recipe& recipe = planner.recipe(pass.module);
  const int workers = planner.target().workers;
  note(fmt::format("run {} over {} points, {}", launches(recipe),
                   fmt::join(pass.range.box.shape(), " x "), placement(pass.split.layout)));
  if (!pass.limit.empty()) note("no more launches share it, because " + pass.limit, {}, 1);
  if (recipe.form.chain && planner.target().device == DeviceKind::cuda) {
    const StreamTile& tile = recipe.form.chain->tile;
    note(fmt::format("{} tiles of {} warps, with {} x {} points a thread",
                     tile.streams ? "streaming" : "resident", tile.warps, tile.rows, tile.columns),
         {}, 1);
  }
  for (const Halo& halo : pass.halos) {
    const Need need = Need::halo(halo.buffer, buffers_.at(halo.buffer).layout, halo.margin);
    note(fmt::format("refresh the halo of {}: {} below, {} above", name_of(halo.buffer),
                     to_string(halo.margin.below), to_string(halo.margin.above)),
         traffic(need, Direction::gather, workers), 1);
  }
  if (pass.overlaps) note("start with the points that need no halo", {}, 1);
  for (const Halo& halo : pass.halos_ahead)
    note(fmt::format("meanwhile, send the halo of {}", name_of(halo.buffer)), {}, 1);
  for (std::size_t i = 0; i < pass.bindings.size(); ++i) {
    const Binding& binding = pass.bindings[i];
    const FieldForm& field = recipe.form.fields[i];
    const std::string name = name_of(binding.view.buffer);
    if (field.has_ghosts) note(fmt::format("fetch what the index array lists of {}", name), {}, 1);
    if (field.mode == abi::ScatterMode::post) note("post the updates to their owners", {}, 1);
    if (binding.access == Access::flipped) note("double-buffer " + name, {}, 1);
    if (binding.access != Access::staged) continue;
    const Need need = pass.need_of(binding);
    if (recipe.form.fills_window(field)) {
      note("copy what each worker reads of " + name, traffic(need, Direction::gather, workers), 1);
    }
    if (field.stores) {
      note(fmt::format("send {} to its owners", name), traffic(need, Direction::scatter, workers),
           1);
    }
  }
  if (recipe.form.partial_size > 0 && !pass.split.layout.replicated) {
    const Int rounds = std::bit_width(static_cast<unsigned>(workers - 1));
    note("gather the partial results",
         {workers * rounds, Int{workers} * (workers - 1) * recipe.form.partial_size}, 1);
  }
}

}  // namespace gridloomd
