#include "server/plan/prediction.h"

#include "server/plan/cost_model.h"

namespace gridloomd {
namespace {

constexpr double seconds_to_post_a_message = 1e-6;
// The cost model knows neither. These are in sweeps over the same elements.
constexpr double sweeps_of_a_sort = 8, sweeps_of_posting = 8;

double time_in_cost_model(const Pass& pass, const Planner& planner) {
  PlannedPass planned{pass, planner.recipe(pass.module)};
  planned.pass.halos.clear();
  const Recipe& recipe = planned.recipe;
  Group group;
  for (int call = 0; call < recipe.calls() && recipe.form.routine == RoutineKind::none; ++call)
    group.traits.push_back(&planner.advisor().traits(recipe.kernels[recipe.form.kernel_of(call)]));
  const double sweep = time_of_sweep(planned, group, planner.target());
  if (!recipe.form.chain) return sweep;
  const StreamTile& tile = recipe.form.chain->tile;
  const Tuning tuning{
      .thread_rows = tile.rows, .thread_columns = tile.columns, .warps = tile.warps};
  return time_of_chain(planned, group, planner.target(), tuning).value_or(sweep);
}

}  // namespace

double predicted_time(const Traffic& traffic, const Speeds& speeds) {
  if (traffic.rounds == 0) return 0;
  return Target().latency + traffic.rounds * speeds.latency +
         traffic.worker_messages * seconds_to_post_a_message +
         traffic.worker_bytes / speeds.bandwidth;
}

double predicted_time(const Pass& pass, const Planner& planner, const Speeds& speeds) {
  const Routine& routine = pass.routine;
  if (routine.kind == RoutineKind::matmul) return 0;
  double sweeps = pass.update_size > 0 ? sweeps_of_posting : 1;
  if (routine.kind == RoutineKind::sort) sweeps = sweeps_of_a_sort * (routine.samples > 0 ? 2 : 1);
  return sweeps * time_in_cost_model(pass, planner) / speeds.worker;
}

}  // namespace gridloomd
