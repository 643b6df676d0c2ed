#include "server/plan/cost_model.h"

#include <algorithm>
#include <cmath>

#include "server/plan/cache_tiles.h"
#include "server/plan/stream_schedule.h"

namespace gridloomd {
namespace {

// Rough rates of one GPU multiprocessor, and of one CPU thread. Only their ratios decide anything.
struct Rates {
  double bytes, cached_bytes, instructions;  // per second
  double launch;                             // seconds
};
constexpr Rates gpu_rates{21e9, 40e9, 240e9, 3.5e-6};
constexpr Rates cpu_rates{10e9, 80e9, 100e9, 0.2e-6};

constexpr double link_bytes = 20e9;  // per second, between workers
constexpr int registers_per_multiprocessor = 1 << 16;
constexpr int most_registers = 240;     // of 255; near that, the compiler schedules badly
constexpr int threads_with_rims = 640;  // of a multiprocessor, which leaves them registers enough
constexpr double barrier_instructions = 25;

const Rates& rates_of(const Target& target) {
  return target.device == DeviceKind::cuda ? gpu_rates : cpu_rates;
}

double time_to_move(double bytes, const Target& target) {
  const bool is_cached = bytes < double(target.cache_bytes) * target.cores;
  return bytes / target.cores /
         (is_cached ? rates_of(target).cached_bytes : rates_of(target).bytes);
}

double time_of(double points, double bytes, double cost, const Target& target) {
  const double computing = points * cost / target.cores / rates_of(target).instructions;
  return rates_of(target).launch + std::max(time_to_move(points * bytes, target), computing);
}

double bytes_per_point(const PlannedPass& planned) {
  double bytes = 0;
  std::set<BufferId> read;
  const Form& form = planned.recipe.form;
  for (std::size_t i = 0; i < form.fields.size(); ++i) {
    const FieldForm& field = form.fields[i];
    if (!planned.pass.sweeps(form, int(i)) || field.stride == abi::Stride::zero) continue;
    const bool reads = field.kind == FieldKind::window || field.start == abi::Start::load;
    const int trips =
        (reads && read.insert(planned.pass.bindings[i].view.buffer).second) + field.stores;
    const Kernel& kernel = planned.recipe.kernel_of(field.call);
    bytes += trips * (field.parameter == absent ? field.size  // an index array
                                                : kernel.parameters.at(field.parameter).type.size);
  }
  return bytes;
}

double total_cost(const Group& group) {
  double cost = 0;
  for (const KernelTraits* traits : group.traits) cost += traits->cost;
  return cost;
}

double time_to_exchange(const Pass& pass, const Target& target) {
  const bool is_local = pass.split.layout.replicated;
  return double(pass.halos.size()) * (is_local ? rates_of(target).launch : target.latency);
}

std::optional<double> time_on_cpu(const PlannedPass& planned, const Group& group,
                                  const Target& target) {
  const Chain& chain = *planned.recipe.form.chain;
  const Box own = planned.pass.split.layout.largest_box();
  const auto tiles =
      cut_for_cache(chain, own, planned.pass.range.extent, target.cache_bytes, target.cores);
  if (!tiles) return std::nullopt;
  // A tile's trips to memory do not overlap with its other stages.
  double cached_bytes = 0;
  for (const ChainStage& stage : chain.stages) {
    for (const ChainUse& use : stage.uses) {
      for (const int value : {use.value, use.result})
        cached_bytes += value == absent ? 0 : chain.values[value].size;
    }
  }
  const double per_cell =
      std::max(cached_bytes / cpu_rates.cached_bytes, total_cost(group) / cpu_rates.instructions);
  return tiles->cells * per_cell / double(chain.stages.size()) / target.cores + cpu_rates.launch +
         time_to_move(double(own.volume()) * bytes_per_point(planned) * tiles->reread, target);
}

int registers_of(const Chain& chain, const StreamSchedule& schedule) {
  int words = 0, widest = 0;
  for (std::size_t i = 0; i < chain.values.size(); ++i) {
    const abi::ValueShape& value = schedule.values[i];
    const int size = std::max(chain.values[i].size / 4, 1);
    const bool is_loaded = value.load_word >= 0;
    // The oldest plane gives way to the newest only if planes are moved, and not renamed.
    const int planes = value.ages - (value.ages > 1 && value.ages == chain.tile.unroll ? 0 : 1);
    if (value.is_result || is_loaded) words += size * (planes + (is_loaded ? chain.tile.ahead : 0));
    widest = std::max(widest, size);
  }
  return (chain.tile.rows > 1 ? 40 : 24) + schedule.total_bytes / 4 +
         (words + 2 * widest) * chain.tile.rows * chain.tile.columns;
}

// Beyond the kernels' own, per thread and tick: to fetch neighbours, to load and to store.
double overhead_instructions(const Chain& chain, const StreamSchedule& schedule) {
  const StreamTile& tile = chain.tile;
  double count = 12 + schedule.barriers * barrier_instructions;
  for (std::size_t stage = 0; stage < schedule.uses.size(); ++stage) {
    for (const abi::UseShape& use : schedule.uses[stage]) {
      if (use.value < 0) continue;
      const auto rim = [&](int axis) {
        return std::max(use.below[axis], 0) + std::max(use.above[axis], 0);
      };
      // Each neighbour gives a few of a wide record's fields.
      const double words = std::clamp(chain.values[use.value].size / 4, 1, 4);
      count += words * (2 * rim(abi::columns) * tile.rows + rim(abi::rows) * tile.columns);
    }
  }
  for (const ChainValue& value : chain.values) {
    if (value.load != absent || value.store != absent)
      count += (4 + value.size / 4.0 * tile.columns) * tile.rows;
  }
  return count;
}

std::optional<double> time_on_gpu(PlannedPass& planned, const Group& group, const Target& target) {
  Chain& chain = *planned.recipe.form.chain;
  StreamTile& tile = chain.tile;
  StreamSchedule schedule = schedule_stream(planned.recipe.form);
  const int registers = registers_of(chain, schedule), threads = schedule.threads();
  tile.blocks = std::min({registers_per_multiprocessor / (threads * int(round_up(registers, 8))),
                          target.shared_bytes / (schedule.shared_bytes + 1024), 2048 / threads, 8});
  if (registers > most_registers || !schedule.has_middle() || tile.blocks == 0) return std::nullopt;
  // The estimate may be low, and a few warps fewer cost less than spilling.
  if (tile.blocks > 3)
    tile.blocks =
        std::clamp(registers_per_multiprocessor / (threads * (registers + 24)), 3, tile.blocks);
  if (tile.loads_rims) tile.blocks = std::max(threads_with_rims / threads, 1);
  tile.has_calm_loop =
      tile.streams && chain.axes() == 2 && tile.blocks > 2 && chain.stages.size() > 2;

  const Box own = planned.pass.split.layout.largest_box();
  const StreamTiles tiles =
      cut_tiles(schedule, chain, own, planned.pass.range.extent, tile.blocks * target.cores);
  const Int per_core = ceil_div(tiles.blocks, target.cores);
  const double warps = double(std::min<Int>(per_core, tile.blocks)) * tile.warps;
  const double instructions =
      total_cost(group) * tile.rows * tile.columns + overhead_instructions(chain, schedule);
  // Few warps, with few points each, cannot hide their latencies. A record's fields count as
  // points.
  const double at_once = warps * tile.rows * tile.columns * std::max(chain.values[0].size / 8, 1);
  const double computing = double(per_core * tiles.ticks) * threads * instructions /
                           gpu_rates.instructions * (1 + 12 / at_once);
  const double cells = double(tiles.blocks * tiles.ticks) * threads * tile.rows * tile.columns;
  // The cache catches about half of what tiles read twice.
  double bytes = (0.75 * double(own.volume()) + 0.25 * cells) * bytes_per_point(planned);
  // A thread that takes two packs of a row leaves gaps in each access.
  if (tile.columns > 1 && tile.columns * chain.values[0].size > 16) bytes *= 1.2;
  // And tiles that stream are spread over more of the memory's pages at a time.
  if (tile.streams) bytes *= 1.1;
  const double moving = time_to_move(bytes, target);
  // In a tile that streams, the two overlap, though not fully.
  return gpu_rates.launch + (tile.streams ? std::cbrt(std::pow(computing, 3) + std::pow(moving, 3))
                                          : computing + moving);
}

std::vector<StreamTile> tiles_to_try(const Chain& chain, const Tuning& tuning) {
  int widest = 1, reach = 0;
  for (const ChainValue& value : chain.values) widest = std::max(widest, value.size);
  for (const ChainStage& stage : chain.stages) {
    // Shifted slices reach as far together as one Near.
    for (const ChainUse& use : stage.uses) {
      for (const ChainUse& other : stage.uses) {
        if (use.value == other.value) reach = std::max<int>(reach, use.below[0] + other.above[0]);
      }
    }
  }
  const int pack = std::clamp(16 / widest, 1, 8);
  const int unroll = reach <= 4 ? std::max(reach + 1, 2) : 2;
  const int ahead = unroll <= 3 ? unroll : 1;
  std::vector<StreamTile> tiles;
  if (chain.axes() == 1) tiles = {{false, 1, pack}, {false, 1, 2 * pack}, {false, 1, 4 * pack}};
  if (chain.axes() == 2) {
    tiles.push_back({true, 1, pack, 4, 1, unroll, widest > 16 ? 1 : ahead});
    if (widest <= 16) tiles.push_back({true, 1, 2 * pack, 4, 1, unroll, ahead});
    for (const int rows : {2, 4}) tiles.push_back({false, rows, std::min(pack, 2), 16});
  }
  if (chain.axes() == 3) {
    for (const int rows : {1, 2, 3, 4}) {
      for (const int warps : {8, 12, 16}) tiles.push_back({true, rows, pack, warps, 1, 2, 1});
    }
  }
  // The margins of one stage that reaches far would be much of its tile.
  if (chain.stages.size() == 1 && chain.axes() == 3 && reach > 4 && pack >= 2)
    tiles = {{true, 1, pack / 2, 4, 1, 2, 1, true}};
  // One light stage is bound by memory alone, and does best with many small tiles that load far
  // ahead.
  if (chain.stages.size() == 1 && chain.values.size() == 2 && reach <= 2 && pack <= 4 &&
      widest <= 16) {
    if (chain.axes() == 2) tiles = {{false, 8, pack, 8}};
    if (chain.axes() == 3) tiles = {{true, 4, pack, 4, 1, 2, 2}};
  }
  for (StreamTile& tile : tiles) {
    if (tuning.thread_rows > 0 && (chain.axes() == 3 || (chain.axes() == 2 && !tile.streams)))
      tile.rows = tuning.thread_rows;
    if (tuning.thread_columns > 0) tile.columns = tuning.thread_columns;
    if (tuning.warps > 0) tile.warps = tuning.warps;
  }
  std::erase_if(tiles, [](const StreamTile& tile) { return tile.rows * tile.columns > 32; });
  return tiles;
}

}  // namespace

double time_of_launch(const Launch& launch, const Target& target, int cost) {
  const Layout layout = Layout::choose(launch.range.extent, target);
  double bytes = 0, exchanges = 0;
  std::vector<BufferId> read;
  for (std::size_t i = 0; i < launch.operands.size(); ++i) {
    const Parameter& parameter = launch.kernel->parameters[i];
    const std::optional<Array>& array = launch.operands[i].array;
    if (!array || product(array->layout.shape) < launch.range.box.volume()) continue;
    if (parameter.writes()) bytes += parameter.type.size;
    if (!parameter.reads() || std::ranges::contains(read, array->buffer())) continue;
    read.push_back(array->buffer());
    bytes += parameter.type.size;
    exchanges += !layout.replicated && !parameter.writes() &&
                 (parameter.role == abi::Role::near ||
                  !array->view.box().contains(Box::of(array->layout.shape)));
  }
  return time_of(double(launch.range.box.volume()) / layout.cells(), bytes, cost, target) +
         exchanges * target.latency;
}

double time_of_exchange(double bytes, const Target& target) {
  return target.latency + bytes / link_bytes;
}

double time_of_rims(int count, const Form& form, const Target& target) {
  // Each stage of a chain follows the one before, however few the points.
  return count * rates_of(target).launch *
         (form.chain ? 1 + double(form.chain->stages.size()) / 4 : 1);
}

double time_of_sweep(const PlannedPass& planned, const Group& group, const Target& target) {
  return time_of(double(planned.pass.work), bytes_per_point(planned), total_cost(group), target) +
         time_to_exchange(planned.pass, target);
}

std::optional<double> time_of_chain(PlannedPass& planned, const Group& group, const Target& target,
                                    const Tuning& tuning) {
  std::optional<double> least;
  if (target.device == DeviceKind::cpu) {
    least = time_on_cpu(planned, group, target);
  } else {
    StreamTile &tile = planned.recipe.form.chain->tile, best;
    for (const StreamTile& tried : tiles_to_try(*planned.recipe.form.chain, tuning)) {
      tile = tried;
      const std::optional<double> time = time_on_gpu(planned, group, target);
      if (!time || (least && *time >= *least)) continue;
      least = time;
      best = tile;
    }
    tile = best;
  }
  if (least) *least += time_to_exchange(planned.pass, target);
  return least;
}

}  // namespace gridloomd
