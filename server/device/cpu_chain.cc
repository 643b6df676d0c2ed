#include "server/device/cpu_chain.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "server/device/cpu_copy.h"
#include "server/device/cpu_library.h"
#include "server/device/cpu_rings.h"
#include "server/device/strided.h"
#include "server/plan/cache_tiles.h"

namespace gridloomd {
namespace {

struct CompiledStage {
  Form form;
  CpuLibrary::Entry entry;
};

// With an axis for a record's parts, before the last.
Dims with_parts(Dims dims, Int value) {
  dims.push_back(std::exchange(dims[dims.size() - 1], value));
  return dims;
}
Box with_parts(const Box& box, int parts) {
  return {with_parts(box.low, 0), with_parts(box.high, parts)};
}
Strided with_parts(const Strided& place, const ChainValue& value) {
  const int last = place.strides.size() - 1, width = value.size / value.parts;
  const bool is_planar = place.strides[last] == width;
  return {place.origin,
          with_parts(place.strides, is_planar ? place.strides[last - 1] / value.parts : width)};
}

// Each part of a record has a row of its own.
Frame ring_frame(const Box& box, int size, int parts, Int aligned_column) {
  if (parts == 1) return Frame::on(DeviceKind::cpu, box, size, aligned_column);
  const int last = box.axes() - 1;
  Frame rows = Frame::padded(with_parts(box, parts), size / parts, aligned_column);
  if (rows.strides[last] >= 1024) rows = rows.spread(last);
  rows.box = box;
  rows.strides = Dims::copied(rows.strides.begin(), box.axes());
  rows.strides[last] = size / parts;
  return rows;
}

// One thread's work on tiles, for one run of the chain.
class TileWorker {
 public:
  TileWorker(const Form& form, const Scratch& scratch, std::span<const CompiledStage> stages,
             Int slab, Arguments& given)
      : form_(form),
        chain_(*form.chain),
        scratch_(scratch),
        stages_(stages),
        slab_(slab),
        words_(given.words()),
        shape_(given.extent(chain_.axes())),
        places_(chain_.values.size()) {
    for (const CompiledStage& stage : stages) arguments_.emplace_back(stage.form.words);
  }

  void run(const Box& tile) {
    tile_ = tile;
    const Box widest = chain_.halo.around(tile_, shape_);
    fit_rings(widest);
    Int most_lead = 0;
    for (const Lead& lead : scratch_.leads) most_lead = std::max(most_lead, lead.written);
    for (front_ = widest.low[0] - most_lead; front_ < widest.high[0]; front_ += slab_) {
      place_values();
      for (int stage = 0; stage < std::ssize(stages_); ++stage) run_stage(stage);
    }
  }

 private:
  Dims dims_at(const abi::Word* words) const { return Dims::copied(words, chain_.axes()); }

  Strided array_of(int field, int which) const {
    const abi::Word* const words = words_ + form_.fields[field].word;
    return {words[which],
            dims_at(words + abi::stride_word + (which == abi::write_word ? chain_.axes() : 0))};
  }

  // The planes of `box` that this tick adds to a value.
  Box slab_of(int value, Box box) const {
    const Int first = front_ + scratch_.leads[value].written;
    box.low[0] = std::max(box.low[0], first);
    box.high[0] = std::min(box.high[0], first + slab_);
    return box;
  }

  Box region_of(int value) const {
    const Margin& need = chain_.values[value].need;
    return slab_of(value, Margin{need.below, need.above, chain_.halo.wraps}.around(tile_, shape_));
  }

  // Threads keep their scratch memory from pass to pass.
  static Rings& rings() {
    thread_local Rings kept;
    return kept;
  }

  void fit_rings(const Box& widest) {
    std::vector<Int> bytes;
    bool goes_round = false;
    frames_.clear();
    for (const auto& [size, parts, lead] : scratch_.buffers) {
      const Frame& frame =
          frames_.emplace_back(ring_frame(widest, size, parts, tile_.low[widest.axes() - 1]));
      bytes.push_back(std::min(lead.planes(slab_), widest.extent(0)) * frame.strides[0]);
      goes_round |= lead.planes(slab_) < widest.extent(0);
    }
    rings().fit(bytes, goes_round);
  }

  // A buffer's planes, from the oldest that is still live.
  Strided live_part(int buffer) const {
    const Frame& frame = frames_[buffer];
    Dims oldest = frame.box.low;
    oldest[0] = std::max(oldest[0], front_ + scratch_.buffers[buffer].lead.oldest);
    // Buffers that started alike within a page would compete for the same sets of the cache.
    const Int offset = frame.offset_of(oldest), stagger = 11 * 64 * Int{buffer};
    Strided place = Strided::of(rings().at(buffer, offset + stagger), frame);
    place.origin -= offset;
    return place;
  }

  void place_values() {
    for (std::size_t i = 0; i < places_.size(); ++i) {
      const ChainValue& value = chain_.values[i];
      places_[i] = scratch_.buffer_of[i] != absent ? live_part(scratch_.buffer_of[i])
                   : value.load != absent          ? array_of(value.load, abi::read_word)
                                                   : array_of(value.store, abi::write_word);
    }
  }

  void copy(const Strided& to, const Strided& from, const Box& points, const ChainValue& value) {
    copies_.clear();
    if (value.parts == 1) {
      add_copy(copies_, to, from, points, value.size);
    } else {
      add_copy(copies_, with_parts(to, value), with_parts(from, value),
               with_parts(points, value.parts), value.size / value.parts);
    }
    for (const BoxCopy& box : copies_) copy_slab(box, 0, box.count[0]);
  }

  // Fills a value that no stage makes, if it has a ring.
  void bring(int index) {
    const ChainValue& value = chain_.values[index];
    if (value.producer != absent || scratch_.buffer_of[index] == absent) return;
    if (value.load != absent)
      return copy(places_[index], array_of(value.load, abi::read_word), region_of(index), value);
    const Frame& frame = frames_[scratch_.buffer_of[index]];
    const Box zeros = slab_of(index, frame.box);
    std::memset(places_[index].at(zeros.low), 0, zeros.extent(0) * frame.strides[0]);
  }

  void run_stage(int index) {
    const ChainStage& stage = chain_.stages[index];
    std::optional<Box> region;
    for (auto use = stage.uses.begin(); use != stage.uses.end(); ++use) {
      if (use->result != absent) region = region_of(use->result);
      if (use->value != absent && chain_.values[use->value].call == index &&
          chain_.values[use->value].parameter == use - stage.uses.begin())
        bring(use->value);
    }
    if (!region || region->empty()) return;

    const abi::Word* const place = words_ + form_.fields[stage.place].word;
    const auto part = [&](int which) { return dims_at(place + which * chain_.axes()); };
    for_each_image(*region, shape_, [&](const Dims& shift) {
      const Box range = Box{part(abi::place_low), part(abi::place_high)}.shifted(shift);
      const Box origin = Box{part(abi::place_origin), shape_}.shifted(shift);
      const Box image = intersection(*region, Box::of(shape_).shifted(shift));
      call(index, intersection(image, range), origin.low, part(abi::place_extent));
      for (const ChainUse& use : stage.uses) {
        if (!stage.partial || use.result == absent || use.value == absent) continue;
        for (const Box& rest : difference(image, range)) {
          copy(places_[use.result], places_[use.value], rest, chain_.values[use.result]);
        }
      }
    });
    for (const ChainUse& use : stage.uses) {
      if (use.result == absent || scratch_.buffer_of[use.result] == absent) continue;
      const ChainValue& value = chain_.values[use.result];
      if (value.store != absent)
        copy(array_of(value.store, abi::write_word), places_[use.result],
             slab_of(use.result, tile_), value);
    }
  }

  // Runs a stage on these points of the chain's range, in which its own starts at `origin`.
  void call(int index, const Box& points, const Dims& origin, const Dims& extent) {
    if (points.empty()) return;
    Arguments& arguments = arguments_[index];
    abi::Header& header = arguments.header();
    const int axes = chain_.axes();
    for (int axis = 0; axis < axes; ++axis) {
      header.first[axis] = points.low[axis] - origin[axis];
      header.count[axis] = points.extent(axis);
      header.extent[axis] = extent[axis];
    }
    const std::vector<ChainUse>& uses = chain_.stages[index].uses;
    for (std::size_t i = 0; i < uses.size(); ++i) {
      const ChainUse& use = uses[i];
      abi::Word* const words = arguments.words() + stages_[index].form.fields[i].word;
      if (use.kind == abi::UseKind::constant || use.kind == abi::UseKind::random) {
        std::copy_n(words_ + form_.fields[use.field].word, form_.words_of(use.field), words);
      } else if (use.kind == abi::UseKind::broadcast) {
        array_of(use.field, abi::read_word).bind(words, abi::read_word);
      } else if (use.value != absent) {
        const Strided place = places_[use.value].shifted(origin);
        (use.kind == abi::UseKind::point ? place.shifted(use.above) : place)
            .bind(words, abi::read_word);
      }
      if (use.result != absent) places_[use.result].shifted(origin).bind(words, abi::write_word);
      if (use.kind == abi::UseKind::window && chain_.values[use.value].fill != absent) {
        std::copy_n(words_ + form_.fields[chain_.values[use.value].fill].word, abi::scalar_words,
                    words + abi::stride_word + axes);
      }
    }
    stages_[index].entry(&header);
  }

  const Form& form_;
  const Chain& chain_;
  const Scratch& scratch_;
  std::span<const CompiledStage> stages_;
  Int slab_;
  const abi::Word* words_;
  Dims shape_;
  std::vector<Arguments> arguments_;  // by stage

  Box tile_;
  Int front_ = 0;                // the plane at which the last stages start in this tick
  std::vector<Strided> places_;  // by value
  std::vector<Frame> frames_;    // by scratch buffer
  std::vector<BoxCopy> copies_;
};

class CpuChain : public Module {
 public:
  CpuChain(const std::filesystem::path& binary, const std::string& entry, const Form& form,
           ThreadTeam& team, Int cache_bytes)
      : library_(binary),
        form_(form),
        scratch_(assign_scratch(*form.chain)),
        team_(team),
        cache_bytes_(cache_bytes) {
    const std::vector<Form> distinct = distinct_stage_forms(form);
    for (const ChainStage& stage : form.chain->stages) {
      const auto found = std::ranges::find(distinct, stage_form(form, stage));
      stages_.push_back({*found, library_.entry(entry + std::to_string(found - distinct.begin()))});
    }
  }

  int run(Arguments& arguments) override {
    const Box own = arguments.box(form_.chain->axes());
    if (own != own_) {
      // Another worker's box, or cache, may differ from the one that the planner saw.
      const auto tiles = cut_for_cache(*form_.chain, own, arguments.extent(own.axes()),
                                       cache_bytes_, team_.size());
      extents_ = tiles ? tiles->extents : own.shape();
      slab_ = tiles ? tiles->slab : 1;
      own_ = own;
    }
    Dims grid = extents_;
    for (int axis = 0; axis < grid.size(); ++axis)
      grid[axis] = ceil_div(own.extent(axis), extents_[axis]);
    std::atomic<Int> next = 0;
    team_.run(static_cast<int>(std::min<Int>(team_.size(), product(grid))), [&](int) {
      TileWorker worker(form_, scratch_, stages_, slab_, arguments);
      for (Int index = next++; index < product(grid); index = next++) {
        Box tile = own;
        for (int axis = grid.size() - 1; axis >= 0; index /= grid[axis--]) {
          tile.low[axis] += index % grid[axis] * extents_[axis];
          tile.high[axis] = std::min(tile.low[axis] + extents_[axis], own.high[axis]);
        }
        worker.run(tile);
      }
    });
    return 0;
  }

 private:
  CpuLibrary library_;
  Form form_;
  Scratch scratch_;
  std::vector<CompiledStage> stages_;
  ThreadTeam& team_;
  Int cache_bytes_;
  Box own_;
  Dims extents_;  // of its tiles
  Int slab_ = 1;
};

}  // namespace

std::unique_ptr<Module> load_cpu_chain(const std::filesystem::path& binary,
                                       const std::string& entry, const Form& form, ThreadTeam& team,
                                       Int cache_bytes) {
  return std::make_unique<CpuChain>(binary, entry, form, team, cache_bytes);
}

}  // namespace gridloomd
