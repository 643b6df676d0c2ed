#include "server/plan/stream_schedule.h"

#include <algorithm>
#include <limits>

namespace gridloomd {
namespace {

using abi::columns, abi::planes, abi::rows, abi::stream_axes;

class Scheduler {
 public:
  explicit Scheduler(const Form& form) : form_(form), chain_(*form.chain), tile_(chain_.tile) {}

  StreamSchedule run() && {
    describe_tile();
    result_.total_bytes = form_.partial_size;
    for (const ChainValue& value : chain_.values) describe(value);
    for (const ChainStage& stage : chain_.stages) describe(stage);
    if (tile_.loads_rims) find_rim();
    find_lags();
    find_lifetimes();
    place_in_shared_memory();
    return std::move(result_);
  }

 private:
  int word_of(int field) const { return field == absent ? -1 : form_.fields[field].word; }

  // From the range's axes to the tile's.
  template <class T, class To>
  void map(const PerAxis<T>& values, To& to, T missing = {}) const {
    for (int axis = 0; axis < stream_axes; ++axis) {
      to[axis] = result_.shape.along[axis] < 0 ? missing : values[result_.shape.along[axis]];
    }
  }

  // Calls visit(stage, its use, the value read).
  template <class Visit>
  void each_read(const Visit& visit) {
    for (int stage = 0; stage < std::ssize(result_.stages); ++stage) {
      for (std::size_t i = 0; i < result_.uses[stage].size(); ++i) {
        const abi::UseShape& use = result_.uses[stage][i];
        if (use.value >= 0) visit(stage, use, chain_.stages[stage].uses[i].diagonal);
      }
    }
  }

  void describe_tile() {
    const int axes = chain_.axes();
    const int outer = axes == 3 || (axes == 2 && tile_.streams) ? 0 : -1;
    const int middle = axes == 3 ? 1 : axes == 2 && !tile_.streams ? 0 : -1;
    result_.shape = {
        axes,         {outer, middle, axes - 1}, {},         tile_.rows, tile_.columns, tile_.warps,
        tile_.unroll, tile_.has_calm_loop,       tile_.ahead};
    map(chain_.halo.wraps, result_.shape.periodic);
    if (!tile_.loads_rims) {
      map(chain_.halo.below, result_.below);
      map(chain_.halo.above, result_.above);
    }
    result_.width = {0, middle < 0 ? 1 : tile_.rows * tile_.warps, 32 * tile_.columns};
    // Tiles and what they store start where any array's accesses do.
    int pack = 1;
    for (const ChainValue& value : chain_.values)
      if (16 % value.size == 0) pack = std::max(pack, std::min(tile_.columns, 16 / value.size));
    result_.below[columns] = round_up(result_.below[columns], pack);
    result_.above[columns] = round_up(result_.above[columns], pack);
  }

  void find_rim() {
    each_read([&](int, const abi::UseShape& use, bool) {
      for (const int axis : {rows, columns})
        result_.shape.rim = std::max({result_.shape.rim, use.below[axis], use.above[axis], 1});
    });
  }

  void describe(const ChainValue& value) {
    abi::ValueShape& shape =
        result_.values.emplace_back(abi::ValueShape{.is_result = value.producer != absent,
                                                    .load_word = word_of(value.load),
                                                    .store_word = word_of(value.store),
                                                    .ages = 1,
                                                    .fill_word = word_of(value.fill)});
    map(value.filled, shape.filled);
  }

  void describe(const ChainStage& stage) {
    result_.stages.push_back({.partial = stage.partial, .place_word = word_of(stage.place)});
    std::vector<abi::UseShape>& uses = result_.uses.emplace_back();
    for (const ChainUse& use : stage.uses) {
      abi::UseShape& shape =
          uses.emplace_back(abi::UseShape{use.kind, word_of(use.field), use.value, use.result});
      if (use.kind == abi::UseKind::accumulate) {
        const auto is_sum = [](const FieldForm& field) {
          return field.kind == FieldKind::reduction;
        };
        const auto field = form_.fields.begin() + use.field;
        shape.word = is_sum(*field) ? int(std::count_if(form_.fields.begin(), field, is_sum)) : -1;
      }
      map(use.below, shape.below);
      map(use.above, shape.above);
      map(use.edges, shape.edges, abi::Edge::open);
    }
  }

  // Stages run as early as they can, and inputs arrive as late.
  void find_lags() {
    for (std::size_t stage = 0; stage < result_.stages.size(); ++stage) {
      int& lag = result_.stages[stage].lag;
      for (const abi::UseShape& use : result_.uses[stage]) {
        if (use.value >= 0) lag = std::max(lag, result_.values[use.value].lag + use.above[planes]);
      }
      for (const abi::UseShape& use : result_.uses[stage]) {
        if (use.result >= 0) result_.values[use.result].lag = lag;
      }
    }
    for (abi::ValueShape& value : result_.values) {
      if (!value.is_result) value.lag = std::numeric_limits<int>::max();
    }
    each_read([&](int stage, const abi::UseShape& use, bool) {
      abi::ValueShape& value = result_.values[use.value];
      if (!value.is_result)
        value.lag = std::min(value.lag, result_.stages[stage].lag - use.above[planes]);
    });
    abi::StreamShape& shape = result_.shape;
    for (const abi::StageShape& stage : result_.stages)
      shape.last_tick = std::max(shape.last_tick, stage.lag);
    for (std::size_t i = 0; i < result_.values.size(); ++i) {
      std::array<int, stream_axes> needed{};
      map(chain_.values[i].need.below, needed);
      shape.first_tick = std::min(shape.first_tick, result_.values[i].lag - needed[planes]);
      shape.last_tick = std::max(shape.last_tick, result_.values[i].lag);
    }
  }

  void find_lifetimes() {
    last_shared_read_.assign(result_.values.size(), -1);
    int last_barrier = -1;
    each_read([&](int stage, const abi::UseShape& use, bool diagonal) {
      abi::ValueShape& value = result_.values[use.value];
      const int age = result_.stages[stage].lag - value.lag;
      value.ages = std::max(value.ages, age + use.below[planes] + 1);
      if (tile_.loads_rims || (use.below[rows] <= 0 && use.above[rows] <= 0)) return;

      value.rim_below = std::max(value.rim_below, use.below[rows]);
      value.rim_above = std::max(value.rim_above, use.above[rows]);
      value.slots = std::max(value.slots, age + (diagonal ? use.below[planes] : 0) + 1);
      last_shared_read_[use.value] = stage;
      const bool is_fresh = age == (diagonal ? use.above[planes] : 0);
      if (is_fresh && chain_.values[use.value].producer >= last_barrier) {
        result_.stages[stage].barrier = true;
        last_barrier = stage;
        ++result_.barriers;
      }
    });
  }

  // A plane that is read only in the tick that makes it gives up its room at the next barrier.
  void place_in_shared_memory() {
    struct Room {
      int offset, bytes;
      int free_from;  // the first stage whose results may go there
    };
    std::vector<Room> rooms;
    const int stages = static_cast<int>(result_.stages.size());
    for (std::size_t i = 0; i < result_.values.size(); ++i) {
      abi::ValueShape& value = result_.values[i];
      if (value.slots == 0) continue;
      const int bytes = value.slots * (value.rim_below + result_.width[rows] + value.rim_above) *
                        result_.width[columns] * chain_.values[i].size;
      auto room = std::ranges::find_if(rooms, [&](const Room& other) {
        return value.slots == 1 && other.bytes >= bytes &&
               other.free_from <= chain_.values[i].producer;
      });
      if (room == rooms.end()) {
        room = rooms.insert(room, {result_.shared_bytes, bytes});
        result_.shared_bytes += bytes;
      }
      value.shared_offset = room->offset;
      room->free_from = value.slots == 1 ? last_shared_read_[i] + 1 : stages;
      while (room->free_from < stages && !result_.stages[room->free_from].barrier)
        ++room->free_from;
    }
    if (!rooms.empty() && result_.shape.along[planes] >= 0) ++result_.barriers;
  }

  const Form& form_;
  const Chain& chain_;
  const StreamTile& tile_;
  StreamSchedule result_{};
  std::vector<int> last_shared_read_;
};

abi::Span span_of(const Box& box, int axis) { return {int(box.low[axis]), int(box.high[axis])}; }

}  // namespace

bool StreamSchedule::has_middle() const {
  return width[rows] > below[rows] + above[rows] &&
         width[columns] > below[columns] + above[columns];
}

StreamSchedule schedule_stream(const Form& form) { return Scheduler(form).run(); }

StreamTiles cut_tiles(const StreamSchedule& schedule, const Chain& chain, const Box& own,
                      const Dims& shape, int resident_blocks) {
  StreamTiles result{.ticks = 1};
  const Box readable = chain.halo.around(own, shape);
  Int tiles = 1;
  for (int axis = 0; axis < stream_axes; ++axis) {
    abi::Tiling& tiling = result.tiling[axis];
    const int source = schedule.shape.along[axis];
    tiling = {.extent = 1, .own = {0, 1}, .readable = {0, 1}, .pitch = 1, .tiles = 1};
    if (source < 0) continue;
    tiling = {int(shape[source]), span_of(own, source), span_of(readable, source)};

    if (axis == planes) continue;

    tiling.margin = schedule.below[axis];
    tiling.pitch = schedule.width[axis] - schedule.below[axis] - schedule.above[axis];
    tiling.tiles = ceil_div(own.extent(source), tiling.pitch);
    tiles *= tiling.tiles;
  }

  if (schedule.shape.along[planes] >= 0) {
    // Each chunk pays for its warm-up, and the last wave of blocks for the part that it leaves
    // idle.
    abi::Tiling& tiling = result.tiling[planes];
    const Int length = tiling.own.high - tiling.own.low;
    const Int slots = Int{resident_blocks} * schedule.tiles_per_block();
    Int least = std::numeric_limits<Int>::max();
    for (Int waves = 1; waves <= 64; waves += waves / 8 + 1) {
      const Int chunks = std::clamp<Int>(waves * slots / tiles, 1, length);
      const Int ticks =
          round_up(ceil_div(length, chunks) + schedule.warm_up(), schedule.shape.unroll);
      const Int pitch = ticks - schedule.warm_up();
      const Int needed = ceil_div(ceil_div(length, pitch) * tiles, slots);
      // Tiles differ in speed, which loses about another wave.
      const Int time = ticks * (needed + 1);
      if (time >= least) continue;
      least = time;
      result.ticks = ticks;
      tiling.pitch = int(pitch);
      tiling.tiles = int(ceil_div(length, pitch));
    }
    tiles *= tiling.tiles;
  }
  result.blocks = ceil_div(tiles, schedule.tiles_per_block());
  return result;
}

}  // namespace gridloomd
