#include "server/plan/explain.h"

#include <fmt/ranges.h>

namespace gridloomd {
namespace {

// So that times stay finite, however loops nest.
constexpr double most_runs = 1e100;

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

std::set<BufferId> changed_by(std::span<const Instruction> instructions, const Planner& planner) {
  std::set<BufferId> changed;
  const Overloaded collect{[&](const Allocate& allocate) { changed.insert(allocate.buffer); },
                           [&](const Share& share) {
                             for (const auto& [variable, source] : share.moves)
                               changed.insert(variable);
                           },
                           [&](const Pass& pass) {
                             const std::vector<FieldForm>& fields =
                                 planner.recipe(pass.module).form.fields;
                             for (std::size_t i = 0; i < fields.size(); ++i) {
                               if (fields[i].stores || fields[i].kind == FieldKind::reduction)
                                 changed.insert(pass.bindings[i].view.buffer);
                             }
                           },
                           [](const auto&) {}};
  for (const Instruction& instruction : instructions) std::visit(collect, instruction);
  return changed;
}

}  // namespace

std::string Explainer::name_of(BufferId buffer) const {
  const auto found = names_.find(buffer);
  return found == names_.end() ? "a temporary" : found->second;
}

double Explainer::total(double Explained::* seconds) const {
  double sum = 0;
  for (const Explained& entry : entries_) sum += entry.*seconds;
  return sum;
}

Explained& Explainer::note(std::string text, int indent) {
  return entries_.emplace_back(
      Explained{static_cast<int>(loops_.size()) + indent, std::move(text)});
}

void Explainer::note(std::string text, const Traffic& traffic, double runs, double hidden) {
  Explained& entry = note(std::move(text), 1);
  entry.traffic = traffic;
  entry.exchange = runs * std::max(predicted_time(traffic, speeds_) - hidden, 0.0);
}

Traffic Explainer::traffic(const Need& need, Direction direction, int workers) const {
  const Allocate& buffer = buffers_.at(need.view.buffer);
  return Traffic::of(need, buffer.layout, buffer.element_size, direction, workers);
}

double Explainer::refreshes(BufferId buffer) const {
  const auto loop = std::find_if(loops_.rbegin(), loops_.rend(), [&](const OpenLoop& each) {
    return each.changing.contains(buffer);
  });
  return loop == loops_.rend() ? std::min(runs(), 1.0) : std::min(runs(), loop->runs);
}

void Explainer::add(const Plan& plan, const Planner& planner) {
  std::span<const Instruction> rest = plan;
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
        if (!loop.limit.empty()) note("no more steps share a pass, because " + loop.limit, 1);
        loops_.push_back({std::min(runs() * double(rounds), most_runs),
                          changed_by(rest.first(loop.length), planner)});
      },
      [&](const LoopEnd&) { loops_.pop_back(); },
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
  for (; !rest.empty(); rest = rest.subspan(1)) std::visit(describe, rest[0]);
}

void Explainer::add(const Pass& pass, const Planner& planner) {
  const Recipe& recipe = planner.recipe(pass.module);
  const int workers = planner.target().workers;
  const double kernels = predicted_time(pass, planner, speeds_);
  note(fmt::format("run {} over {} points, {}", launches(recipe),
                   fmt::join(pass.range.box.shape(), " x "), placement(pass.split.layout)))
      .kernels = runs() * kernels;
  if (!pass.limit.empty()) note("no more launches share it, because " + pass.limit, 1);
  if (recipe.form.chain && planner.target().device == DeviceKind::cuda) {
    const StreamTile& tile = recipe.form.chain->tile;
    note(fmt::format("{} tiles of {} warps, with {} x {} points a thread",
                     tile.streams ? "streaming" : "resident", tile.warps, tile.rows, tile.columns),
         1);
  }
  if (recipe.form.routine == RoutineKind::matmul) note("its time is not predicted", 1);
  if (recipe.form.routine == RoutineKind::reshape) note("its traffic is not predicted", 1);
  add_halos(pass, kernels, workers);
  add_fields(pass, recipe.form, workers);
  if (!pass.split.layout.replicated) add_collectives(pass, recipe, workers);
}

void Explainer::add_halos(const Pass& pass, double kernels, int workers) {
  for (const Halo& halo : pass.halos) {
    const Need need = Need::halo(halo.buffer, buffers_.at(halo.buffer).layout, halo.margin);
    const auto sent_ahead = under_way_.extract(halo.buffer);
    note(fmt::format("refresh the halo of {}: {} below, {} above", name_of(halo.buffer),
                     to_string(halo.margin.below), to_string(halo.margin.above)),
         traffic(need, Direction::gather, workers), refreshes(halo.buffer),
         (sent_ahead ? sent_ahead.mapped() : 0) + (pass.overlaps ? kernels : 0));
  }
  if (pass.overlaps) note("start with the points that need no halo", 1);
  for (const Halo& halo : pass.halos_ahead) {
    note(fmt::format("meanwhile, send the halo of {}", name_of(halo.buffer)), 1);
    under_way_.try_emplace(halo.buffer, 0);
  }
  for (auto& [buffer, seconds] : under_way_) seconds += kernels;
}

void Explainer::add_fields(const Pass& pass, const Form& form, int workers) {
  for (std::size_t i = 0; i < pass.bindings.size(); ++i) {
    const Binding& binding = pass.bindings[i];
    const FieldForm& field = form.fields[i];
    const std::string name = name_of(binding.view.buffer);
    if (field.has_ghosts)
      note(fmt::format("fetch what the index array lists of {}, which is not predicted", name), 1);
    if (binding.access == Access::flipped) note("double-buffer " + name, 1);
    if (binding.access != Access::staged) continue;
    const Need need = pass.need_of(binding);
    if (form.fills_window(field)) {
      note("copy what each worker reads of " + name, traffic(need, Direction::gather, workers),
           binding.window == WindowId::none ? runs() : refreshes(binding.view.buffer));
    }
    if (field.stores)
      note(fmt::format("send {} to its owners", name), traffic(need, Direction::scatter, workers),
           runs());
  }
}

void Explainer::add_collectives(const Pass& pass, const Recipe& recipe, int workers) {
  const auto add = [&](const char* text, const Traffic& traffic) { note(text, traffic, runs()); };
  const auto points = double(pass.split.layout.largest_box().volume());
  if (pass.update_size > 0) {
    add("post the updates to their owners, taken as one a point and evenly spread",
        Traffic::to_deal(std::min(points, double(pass.work)) * pass.update_size, workers,
                         pass.pieces));
  }
  if (const Int samples = pass.routine.samples; samples > 0) {
    const std::vector<Parameter>& operands = recipe.kernel_of(0).parameters;
    const int key = operands[0].type.size, value = operands.size() > 2 ? operands[1].type.size : 0;
    add("gather samples", Traffic::to_gather(samples / pass.routine.work.cells() * key, workers));
    add("find their ranks", Traffic::to_merge(samples * Int{sizeof(Int)}, workers));
    add("send the elements to their places, taken as evenly spread",
        Traffic::to_deal(points * (key + value), workers));
  }
  if (recipe.form.partial_size > 0)
    add("merge the partial results", Traffic::to_merge(recipe.form.partial_size, workers));
  if (pass.is_checked) add("agree that it has not failed", Traffic::to_merge(sizeof(Int), workers));
}

}  // namespace gridloomd
