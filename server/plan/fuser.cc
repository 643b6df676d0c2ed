#include "server/plan/fuser.h"

#include <fmt/core.h>

#include <algorithm>

#include "server/plan/chain_builder.h"
#include "server/plan/cost_model.h"
#include "server/plan/pass_planner.h"
#include "server/plan/recompute.h"
#include "server/plan/unroll.h"

namespace gridloomd {
namespace {

// Work is launched apart until it has taken this long, so that a short job waits for no compiler.
constexpr double seconds_worth_a_compile = 0.025;
// The model is rough, so a predicted gain must be clear.
constexpr double most_time_kept = 0.9;
// From this size on, a GPU runs even one stencil faster as a chain.
constexpr Int least_streamed_points = Int{1} << 24, least_streamed_extent = 32;
// What is left over after long passes varies with timing, and must cost as much as a compile first.
constexpr double leftover_weight = seconds_worth_a_compile / 1;
// Steps of a loop that are written out, so that each one's end can share a pass with the next one's
// start.
constexpr int seamless_steps = 10;
constexpr int compile_attempts = 3;
constexpr std::size_t most_choices = 4096;
// A connection may compile only so many passes, and most are kept for launches that must have one.
constexpr std::size_t most_compiled = 2048;

double time_apart(const Steps& steps, const Target& target, std::set<KernelPtr>& kernels) {
  double time = 0;
  for (const Step& step : steps) {
    if (const auto* launch = std::get_if<Launch>(&step)) {
      kernels.insert(launch->kernel);
      time += time_of_launch(*launch, target);
    } else if (const auto* loop = std::get_if<Loop>(&step)) {
      time += loop->likely_steps() * time_apart(loop->body, target, kernels);
    }
  }
  return time;
}

std::size_t launches_in(std::span<const Step> steps) {
  return std::ranges::count_if(
      steps, [](const Step& step) { return std::holds_alternative<Launch>(step); });
}

}  // namespace

void Fuser::anticipate(const Steps& steps) {
  std::set<KernelPtr> kernels;
  const double time = time_apart(steps, target_, kernels);
  for (const KernelPtr& kernel : kernels) kernel_time_[kernel] += time;
}

Steps Fuser::unroll(const Loop& loop, int times) {
  return unrolled(loop, times, [this] { return BufferId{--last_buffer_}; });
}

bool Fuser::may_stream_alone(const Launch& launch) const {
  const Dims shape = launch.range.box.shape();
  return target_.device == DeviceKind::cuda && launch.kernel->has(abi::Role::near) &&
         (is_eager() || (*std::ranges::min_element(shape) >= least_streamed_extent &&
                         launch.range.box.volume() / target_.workers >= least_streamed_points));
}

// How many of the first launches may be considered at all.
std::size_t Fuser::count_candidates(std::span<const Step> steps, std::size_t most) {
  limit = tuning.fusion == Tuning::Fusion::off ? "fusion is off" : "";
  std::size_t count = 0;
  for (const Step& step : steps) {
    if (count == most || !limit.empty()) break;
    if (std::holds_alternative<Create>(step) || std::holds_alternative<Free>(step)) continue;
    const auto* launch = std::get_if<Launch>(&step);
    if (launch == nullptr) break;
    if (launch->kernel->is_irregular()) {
      limit =
          fmt::format("{} indexes its arrays, or has a Group", launch->kernel->source.short_name());
    } else if (!is_eager() && kernel_time_[launch->kernel] < seconds_worth_a_compile &&
               !(count == 0 && may_stream_alone(*launch))) {
      limit = "the work so far is too short to be worth a compile";
    } else if (!advisor_.traits(launch->kernel).pure) {
      limit = fmt::format("{} can fail or print", launch->kernel->source.short_name());
    } else {
      ++count;
    }
  }
  return count;
}

std::optional<Fusion> Fuser::try_fusion(std::span<const Step> steps, std::size_t launches) {
  Group group;
  Fusion fusion;
  std::vector<BufferId> made;
  for (; group.launches.size() < launches; ++fusion.length) {
    if (const auto* create = std::get_if<Create>(&steps[fusion.length])) {
      made.push_back(create->array.buffer());
      if (create->zeroed) group.zeroed.insert(made.back());
    } else if (const auto* launch = std::get_if<Launch>(&steps[fusion.length])) {
      if (launch->is_recomputation && !group.launches.empty()) {
        limit = "the next one needs the result of a reduction";
        return std::nullopt;
      }
      group.launches.push_back(launch);
      group.traits.push_back(&advisor_.traits(launch->kernel));
      fusion.time_apart += time_of_launch(*launch, target_, group.traits.back()->cost);
    } else if (const auto* free = std::get_if<Free>(&steps[fusion.length]);
               std::ranges::contains(made, free->buffer)) {
      group.temporary.insert(free->buffer);
    }
  }
  for (const BufferId buffer : made) {
    if (is_freed_next(steps.subspan(fusion.length), buffer)) group.temporary.insert(buffer);
  }

  // One launch gains too, if its sum is all that anyone reads of it.
  const bool spares_memory =
      !group.temporary.empty() && group.launches[0]->kernel->has(abi::Role::accumulator);
  if (launches > 1 ? can_share_a_sweep(group) : spares_memory) {
    fusion.planned = plan_pass(group, target_);
    fusion.time = time_of_sweep(fusion.planned, group, target_);
  } else if (launches > 1 || may_stream_alone(*group.launches[0])) {
    auto chain = plan_chain(group, target_);
    if (const auto* obstacle = std::get_if<Obstacle>(&chain)) {
      limit = fmt::format("{} cannot join: {}",
                          group.launches[obstacle->launch]->kernel->source.short_name(),
                          obstacle->reason);
      return std::nullopt;
    }
    fusion.planned = std::get<PlannedPass>(std::move(chain));
    const std::optional<double> time = time_of_chain(fusion.planned, group, target_, tuning);
    if (!time) {
      limit = target_.device == DeviceKind::cuda ? "more would not fit in registers"
                                                 : "more would not fit in the cache";
      return std::nullopt;
    }
    fusion.time = launches > 1 ? *time : most_time_kept * fusion.time_apart;
  } else {
    return std::nullopt;
  }
  if (const auto known = recipes_.find(fusion.planned.recipe);
      known != recipes_.end() && known->second.fits == false) {
    limit = "more did not fit in registers";
    return std::nullopt;
  }
  return fusion;
}

bool Fuser::accept(const Fusion& fusion, double repeats) {
  const Recipe& recipe = fusion.planned.recipe;
  if (recipes_.size() >= 2 * most_compiled)
    std::erase_if(recipes_, [](const auto& each) { return !each.second.fits; });
  Record& record = recipes_[recipe];
  if (record.fits) return *record.fits;
  if (compiled_ == most_compiled) {
    limit = "this connection has compiled its share of fused passes";
    return false;
  }
  record.time_apart += fusion.time_apart * repeats;
  // A CPU compiles a chain's kernels once for any depth, and one launch must be compiled somehow.
  const bool is_cheap =
      recipe.calls() == 1 || (recipe.form.chain && target_.device == DeviceKind::cpu);
  if (!is_eager() && !is_cheap && record.time_apart < seconds_worth_a_compile) {
    limit = "the work so far is too short to be worth a compile";
    return false;
  }
  ++compiled_;
  record.fits = advisor_.fits(recipe);
  if (!*record.fits) choices_.clear();
  return *record.fits;
}

// Searching takes longer than many a pass, so its result is kept for steps that look alike.
Fuser::Key Fuser::key_of(std::span<const Step> steps, std::size_t launches, Int extra) const {
  Key key{std::uint64_t(extra),
          std::uint64_t(tuning.fusion),
          std::uint64_t(tuning.depth),
          std::uint64_t(tuning.thread_rows),
          std::uint64_t(tuning.thread_columns),
          std::uint64_t(tuning.warps)};
  std::map<BufferId, std::uint64_t> numbers;
  const auto add = [&](const Dims& dims) { key.insert(key.end(), dims.begin(), dims.end()); };
  for (auto step = steps.begin(); launches > 0; ++step) {
    key.push_back(step->index());
    const auto* launch = std::get_if<Launch>(&*step);
    if (launch == nullptr) continue;
    --launches;
    key.push_back(reinterpret_cast<std::uintptr_t>(launch->kernel.get()) +
                  launch->is_recomputation);
    add(launch->range.box.shape());
    add(launch->range.step);
    for (const Operand& operand : launch->operands) {
      if (!operand.array) continue;
      key.push_back(numbers.try_emplace(operand.array->buffer(), numbers.size()).first->second);
      for (const ViewAxis& axis : operand.array->view.axes)
        key.push_back(8 * axis.step + axis.source);
      for (const abi::Edge edge : operand.edges) key.push_back(std::uint64_t(edge));
    }
  }
  return key;
}

int Fuser::best_length(std::span<const Step> steps, std::size_t most) {
  int best = 0;
  double least = is_eager() ? 1e9 : most_time_kept + 1e-9;
  std::string cause = limit;
  for (int length = static_cast<int>(most); length > 0;
       length -= length > 12 ? (length - 1) % 4 + 1 : 1) {
    const std::optional<Fusion> fusion = try_fusion(steps, length);
    if (!fusion) continue;
    if (fusion->time / fusion->time_apart < least) {
      if (length < int(most)) cause = best == 0 && !limit.empty() ? limit : "more would be slower";
      best = length;
      least = fusion->time / fusion->time_apart;
    }
    // A longer sweep is never the worse for it.
    if (tuning.depth > 0 || !fusion->planned.recipe.form.chain) break;
  }
  limit = best > 0 ? cause : limit.empty() && most > 1 ? "it would be slower" : limit;
  return best;
}

std::optional<Fusion> Fuser::fuse_some(std::span<const Step> steps, double repeats) {
  const std::size_t most =
      count_candidates(steps, tuning.depth > 0 ? tuning.depth : max_fused_launches);
  if (most == 0) return std::nullopt;
  if (choices_.size() > most_choices) choices_.clear();
  const Key key = key_of(steps, most, -1);
  for (int attempt = 0; attempt < compile_attempts; ++attempt) {
    if (!choices_.contains(key)) {
      const int length = best_length(steps, most);
      choices_[key] = {length, limit};
    }
    const auto [length, cause] = choices_[key];
    std::optional<Fusion> fusion = length > 0 ? try_fusion(steps, length) : std::nullopt;
    limit = cause;
    // The launches that follow are likely to be more of the same.
    const std::size_t alike =
        length > 0 && most == max_fused_launches ? launches_in(steps) / length : 1;
    if (!fusion) break;
    int& longest = longest_[fusion->planned.recipe.kernels];
    if (accept(*fusion,
               repeats * (length < longest && repeats == 1 ? leftover_weight : double(alike)))) {
      longest = std::max(longest, length);
      return fusion;
    }
    if (!choices_.contains(key)) continue;
    fusion = length > 1 ? try_fusion(steps, 1) : std::nullopt;
    limit = "the work so far is too short to be worth a compile";
    return fusion && accept(*fusion, repeats) ? fusion : std::nullopt;
  }
  return std::nullopt;
}

std::optional<Fusion> Fuser::fuse_all(std::span<const Step> steps, double repeats) {
  std::optional<Fusion> fusion = try_fusion(steps, launches_in(steps));
  return fusion && accept(*fusion, repeats) ? fusion : std::nullopt;
}

double Fuser::time_in_parts(std::span<const Step> steps, double repeats) {
  double time = 0;
  while (!steps.empty()) {
    const auto* launch = std::get_if<Launch>(&steps[0]);
    const std::optional<Fusion> fusion = launch || std::holds_alternative<Create>(steps[0])
                                             ? fuse_some(steps, repeats)
                                             : std::nullopt;
    time += fusion   ? fusion->time
            : launch ? time_of_launch(*launch, target_, advisor_.traits(launch->kernel).cost)
                     : 0;
    steps = steps.subspan(fusion ? fusion->length : 1);
  }
  return time;
}

Steps Fuser::with_recomputing(Steps steps, double repeats) {
  for (std::size_t i = 0; i < steps.size(); ++i) {
    std::optional<Recomputation> change =
        recomputed(steps, i, [this] { return BufferId{--last_buffer_}; });
    if (!change) continue;
    const std::span<const Step> rest = std::span(change->steps).subspan(change->second);
    if (count_candidates(rest, 2) < 2) continue;
    const std::optional<Fusion> first =
                                    try_fusion(std::span(change->steps).subspan(change->first), 1),
                                second = try_fusion(rest, 2);
    const double before =
        time_of_launch(*change->producer, target_, advisor_.traits(change->producer->kernel).cost) +
        time_of_launch(*change->reader, target_, advisor_.traits(change->reader->kernel).cost);
    const bool gains =
        first && second && (is_eager() || first->time + second->time < most_time_kept * before);
    if (gains && accept(*first, repeats) && accept(*second, repeats))
      steps = std::move(change->steps);
  }
  return steps;
}

int Fuser::seamless_depth(const Loop& loop, double repeats) {
  const std::string cause = limit;
  const int depth = static_cast<int>(std::min<Int>(loop.count, seamless_steps));
  const double steps = repeats * double(loop.count);
  const double apart = 2 * time_in_parts(loop.body, steps),
               together = time_in_parts(unroll(loop, 2), steps);
  limit = cause;
  return together < 0.98 * apart ? depth : 1;
}

int Fuser::best_depth(const Loop& loop, int most, std::size_t launches) {
  std::vector<double> time{0};  // of a pass, by its depth
  limit = most == loop.count ? "" : "that is the limit";
  double step_apart = 0;
  for (int depth = 1; depth <= most; ++depth) {
    const std::optional<Fusion> fusion = try_fusion(unroll(loop, depth), depth * launches);
    if (!fusion && depth > 1) break;
    if (fusion) step_apart = fusion->time_apart / depth;
    time.push_back(fusion ? fusion->time : 0);
  }
  const int deepest = static_cast<int>(time.size()) - 1;
  if (tuning.depth > 0 || deepest == 1) return deepest;
  if (time[1] == 0 || time[1] > step_apart) time[1] = step_apart;

  int best = 1;
  double least = is_eager() ? 1e30 : most_time_kept * double(loop.count) * time[1];
  for (int depth = 2; depth <= deepest; ++depth) {
    // The steps that are left over take a pass of their own, and its compile.
    const Int passes = loop.count / depth, left = loop.count % depth;
    const double total = (double(passes) * time[depth] + time[left]) * (left > 0 ? 1.02 : 1);
    if (total >= least) continue;
    least = total;
    best = depth;
  }
  if (best < deepest) limit = "more would be slower";
  return best;
}

int Fuser::depth_for(const Loop& loop, double repeats) {
  const std::size_t launches = launches_in(loop.body);
  const bool is_straight = std::ranges::none_of(loop.body, [](const Step& step) {
    return std::holds_alternative<Loop>(step) || std::holds_alternative<Until>(step);
  });
  limit = is_straight ? "" : "its body has a loop, or an `until`";
  if (!is_straight || launches == 0 || loop.count < 2) return 1;
  const Int most = std::min<Int>({loop.count, Int(max_fused_launches / launches),
                                  tuning.depth > 0 ? tuning.depth : loop.count});
  if (count_candidates(loop.body, launches) < launches || most < 2) return 1;

  const Key key = key_of(loop.body, launches, loop.count);
  for (int attempt = 0; attempt < compile_attempts; ++attempt) {
    if (!choices_.contains(key)) {
      const int depth = best_depth(loop, static_cast<int>(most), launches);
      choices_[key] = {depth, limit};
    }
    const auto [depth, cause] = choices_[key];
    const Int passes = loop.count / depth;
    limit = cause;
    if (depth == 1) return launches > 2 ? seamless_depth(loop, repeats) : 1;
    if (fuse_all(unroll(loop, depth), repeats * double(passes))) return depth;
    if (choices_.contains(key)) break;
  }
  return 1;
}

}  // namespace gridloomd
