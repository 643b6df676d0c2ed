#include "server/program/scatters.h"

#include "server/core/error.h"

namespace gridloomd {
namespace {

using abi::ScatterMode;

constexpr Int most_private_bytes = Int{64} << 20, least_merged_bytes = 256 << 10;
// Merging a copy of the cells costs as much as this many updates to each.
constexpr Int updates_per_copy = 4;

// How many copies of the cells each worker gets, or 0 if it gets only those of its own part.
Int copies_for(Int cells, int cell_size, Int points, const Target& target) {
  const Int worthwhile = std::max<Int>(points / target.workers / updates_per_copy, 256);
  const auto pays = [&](Int copies, Int most_bytes) {
    return cells * copies <= std::min(worthwhile, most_bytes / cell_size);
  };
  // Threads that share their cells need atomics, and a survey before a sum.
  if (target.device == DeviceKind::cpu && pays(target.cores, 2 * most_private_bytes))
    return target.cores;
  return target.workers == 1 || pays(1, most_private_bytes) || cells < 2 * target.min_shard_elements
             ? 1
             : 0;
}

class ScatterLowering {
 public:
  ScatterLowering(Launch launch, Workshop& workshop)
      : launch_(std::move(launch)), workshop_(workshop) {}

  void append_to(Steps& steps) && {
    for (int i = 0; i < std::ssize(launch_.operands); ++i) {
      if (launch_.kernel->parameters[i].role == abi::Role::scatter) give_cells(i);
    }
    Launch survey = dry();
    bool surveys = false;
    for (int i = 0; i < std::ssize(launch_.operands); ++i) {
      Operand& operand = launch_.operands[i];
      if (operand.mode == ScatterMode::add && launch_.kernel->parameters[i].surveys &&
          threads_share_cells(operand)) {
        survey.operands[i].mode = ScatterMode::survey;
        surveys = true;
      } else if (operand.mode == ScatterMode::post) {
        before_.emplace_back(posting(i));
        operand.mode = ScatterMode::ignore;
      }
    }
    if (surveys) before_.emplace_back(std::move(survey));
    before_.emplace_back(std::move(launch_));
    for (Steps* part : {&before_, &after_})
      std::move(part->begin(), part->end(), std::back_inserter(steps));
  }

 private:
  std::string type_of(int i) const {
    return launch_.kernel->source.builtin.empty()
               ? fmt::format("ArgumentOf<F, {}>", i)
               : fmt::format("ParameterOf<&{}, {}>", launch_.kernel->source.builtin, i);
  }

  bool threads_share_cells(const Operand& operand) const {
    const Target& target = workshop_.target();
    return target.device != DeviceKind::cpu || Int(operand.constant.back()) < target.cores;
  }

  Launch dry() const {
    Launch result = launch_;
    result.is_dry = true;
    for (Operand& operand : result.operands) operand.mode = ScatterMode::ignore;
    return result;
  }

  Launch posting(int i) const {
    Launch result = dry();
    result.operands[i].mode = ScatterMode::post;
    result.absorber =
        workshop_.routine(fmt::format("Absorbing<{}>", type_of(i)), launch_.kernel->source, {});
    return result;
  }

  void give_cells(int i) {
    const Parameter& parameter = launch_.kernel->parameters[i];
    const Target& target = workshop_.target();
    const Array array = *launch_.operands[i].array;
    const Dims shape = array.shape();
    if (parameter.is_ordered && product(launch_.range.extent) >> (64 - abi::assignment_bits) != 0)
      refuse(ErrorKind::shape, "{} can order the assignments of 2^44 points",
             launch_.kernel->describe(i));

    Target even = target;
    even.shares.clear();
    const Int copies =
        copies_for(product(shape), parameter.state_size, launch_.range.box.volume(), target);
    const Layout owners = Layout::choose(shape, even);
    Dims all{std::max<Int>(copies * target.workers, 1)}, grid{copies > 0 ? target.workers : 1};
    for (int axis = 0; axis < shape.size(); ++axis) {
      all.push_back(shape[axis]);
      grid.push_back(copies > 0 ? 1 : owners.grid[axis]);
    }
    const Array cells = workshop_.reserve({abi::Scalar::record, parameter.state_size}, all,
                                          Layout{all, grid, target.workers == 1});
    before_.emplace_back(Create{cells, true});

    Operand& operand =
        launch_.operands[i] = {.array = cells,
                               .constant = {shape.begin(), shape.end()},
                               .parts = cells.layout,
                               .mode = copies > 0 ? ScatterMode::add : ScatterMode::post};
    if (copies > 0)
      operand.constant.push_back(copies);
    else
      operand.constant.insert(operand.constant.end(), owners.grid.begin(), owners.grid.end());

    PerAxis<int> copies_last;
    for (int axis = 1; axis <= all.size(); ++axis) copies_last.push_back(axis % all.size());
    const View view = all[0] > 1 ? cells.view.transposed(copies_last)
                                 : indexed(cells.view, std::array<Subscript, 1>{Int{0}});
    all[0] > 1 ? settle_copies(i, cells.viewed(view), array, even)
               : end_with("settle", i, cells.viewed(view), array);
  }

  // Whoever holds an element gathers all its copies, unless many more workers can share that work.
  void settle_copies(int i, const Array& copies, const Array& array, const Target& target) {
    const Dims shape = array.shape();
    const Int cell_bytes = copies.layout.shape[0] * copies.type.size;
    const Layout mergers = Layout::along(shape, PerAxis<bool>::filled(shape.size(), true), target,
                                         std::max<Int>(least_merged_bytes / cell_bytes, 1));
    if (mergers.cells() <= 4 * array.layout.cells())
      return end_with("settle_copies", i, copies, array);
    const Array merged = workshop_.reserve(copies.type, shape, mergers);
    after_.emplace_back(Create{merged, true});
    end_with("merge_copies", i, copies, merged);
    end_with("settle", i, merged, array);
  }

  // The built-in is the last to read the cells.
  void end_with(const char* builtin, int i, const Array& cells, const Array& to) {
    const KernelPtr kernel =
        workshop_.builtin(fmt::format("{}<{}>", builtin, type_of(i)), launch_.kernel->source);
    after_.emplace_back(
        check_launch(kernel, std::array<Argument, 2>{cells, to}, {}, workshop_.target()));
    after_.emplace_back(Free{cells.buffer()});
  }

  Launch launch_;
  Workshop& workshop_;
  Steps before_, after_;
};

}  // namespace

void append_launch(Launch launch, Workshop& workshop, Steps& steps) {
  if (launch.kernel->has(abi::Role::scatter))
    return ScatterLowering(std::move(launch), workshop).append_to(steps);
  steps.emplace_back(std::move(launch));
}

}  // namespace gridloomd
