#include "server/coordinator/slices.h"

#include <algorithm>

namespace gridloomd {
namespace {

// A short job waits for a slice before each of its commands, so they are shorter while it is about.
constexpr std::chrono::duration<double, std::milli> slice_time(40), shared_slice_time(10);
// How long a cancelled loop may take to end its step, before an inner loop's step will do.
constexpr std::chrono::seconds patience(1);
// Nothing is known of a kernel's cost at first, so slices start small and grow by measurement.
constexpr Int first_instructions = 32;
constexpr double most_growth = 32;

const LoopBegin& outermost_loop(const Plan& plan, Int instruction) {
  for (Int index = 0;; ++index) {
    const auto* loop = std::get_if<LoopBegin>(&plan.at(index));
    if (loop == nullptr) continue;
    if (index + loop->length >= instruction) return *loop;
    index += loop->length;
  }
}

}  // namespace

Outcome run_in_slices(Cluster& cluster, RunSlice settings, const Plan& plan, std::span<char> host,
                      const std::function<bool()>& is_cancelled, const Hooks& hooks, Meter& meter) {
  const Int first_work = first_instructions * instruction_overhead(cluster.target().device);
  Outcome outcome;
  settings.plan = plan;
  settings.work = first_work;
  Command command = std::move(settings);
  auto& slice = std::get<RunSlice>(command);
  std::optional<Clock::time_point> cancelled_at;
  const bool has_kernels = std::ranges::any_of(
      plan, [](const Instruction& each) { return std::holds_alternative<Pass>(each); });
  Turn turn = has_kernels ? Turn{{}, is_cancelled, hooks.client_is_gone} : Turn{};
  while (true) {
    slice.traces = meter.is_tracing();
    Report report = cluster.command(command, host, turn);
    meter.note_slice(report);
    const Progress& progress = report.progress;
    if (!outcome.fault) outcome.fault = report.fault;
    if (report.failure) outcome.failure = std::move(report.failure);
    outcome.stopped = progress.stopped;
    if (progress.pause) outcome.pause = progress.pause;
    if (progress.finished) return outcome;

    const std::chrono::nanoseconds time(report.nanoseconds + 1);
    const double growth = std::min(
        (cluster.is_shared(slice.session) ? shared_slice_time : slice_time) / time, most_growth);
    turn.yields = 2 * time;
    slice.plan.reset();
    slice.work =
        progress.before_loop ? first_work : std::max<Int>(Int(double(progress.work) * growth), 1);
    const std::vector<Int>& steps = progress.cursor.steps;
    if (!steps.empty() && steps[0] > 0)
      hooks.progress(steps[0], outermost_loop(plan, progress.cursor.next).count);
    if (hooks.client_is_gone() || outcome.failure || (outcome.fault && !steps.empty())) {
      slice.stop = Stop::now;
    } else if (is_cancelled()) {
      if (!cancelled_at) cancelled_at = Clock::now();
      slice.stop =
          Clock::now() - *cancelled_at < patience ? Stop::after_step : Stop::after_any_step;
    } else if (!steps.empty() && hooks.wants_pause && hooks.wants_pause()) {
      slice.stop = Stop::pause;
    }
  }
}

}  // namespace gridloomd
