#include "server/plan/chain_builder.h"

#include <algorithm>
#include <map>

namespace gridloomd {
namespace {

using abi::Edge;
using abi::Role;
using abi::UseKind;

// A GPU reaches rows 16 bytes at a time, and only rows this long are padded for that.
constexpr Int least_gpu_row_bytes = Frame::least_aligned_row;
// Points times stages. It takes a thread tens of milliseconds, after which other sessions may run.
constexpr Int cpu_piece_work = Int{1} << 28;
constexpr Int most_gpu_extent = Int{1} << 30;

bool keeps_axes(const View& view) {
  for (int axis = 0; axis < view.axes.size(); ++axis) {
    if (view.axes[axis].source != axis || view.axes[axis].step != 1) return false;
  }
  return view.axes.size() == view.origin.size();
}

// Into which a CPU can cut a parameter's elements: see kernels/pass/planar.h.
int parts_of(const Parameter& parameter) {
  constexpr Int most_loads = 1024;  // a Near of them is read whole, before its kernel runs
  const std::vector<abi::Scalar>& fields = parameter.type.fields;
  Int loads = std::ssize(fields);
  for (const Int radius : parameter.radius) loads *= 2 * radius + 1;
  const auto all_have = [&](int size) {
    return size * std::ssize(fields) == parameter.type.size &&
           std::ranges::all_of(fields,
                               [&](abi::Scalar field) { return traits(field).size == size; });
  };
  return loads <= most_loads && (all_have(4) || all_have(8)) ? int(fields.size()) : 1;
}

// What stops a launch from joining is thrown, as text.
class ChainBuilder {
 public:
  ChainBuilder(const Group& group, const Target& target, const Layout& layout)
      : group_(group),
        target_(target),
        shape_(layout.shape),
        zeros_(Dims::filled(shape_.size(), 0)) {
    const Dims& shape = shape_;
    planned_.pass.range = {shape, Box::of(shape), Dims::filled(shape.size(), 1)};
    planned_.pass.split = Split::like(layout);
    chain_.halo = Margin::none(shape.size());
    bounded_ = chain_.halo.wraps;
    if (!on_gpu()) return;
    require(shape.size() <= abi::stream_axes, "its arrays have more than three axes");
    require(*std::ranges::max_element(shape) < most_gpu_extent, "an axis is too long");
  }

  void add(const Launch& launch, const KernelTraits& traits) {
    require(traits.pure, "it can fail or print");
    require(traits.harmless || !on_gpu(), "it has a loop or a table that depends on its data");
    require(!launch.range.stepped() && !launch.range.box.empty(),
            "its over= has steps, or no points");
    require(launch.range.extent.size() == shape_.size(), "its range has other axes");
    require(launch.kernel->source.fast_math == group_.launches[0]->kernel->source.fast_math,
            "it differs in fast_math");
    launch_ = &launch;
    origin_ = find_origin();
    box_ = launch.range.box.shifted(origin_);
    require(Box::of(shape_).contains(box_), "its range lies elsewhere");

    ChainStage stage{planned_.add_kernel(launch.kernel), {}, place(), box_ != Box::of(shape_)};
    for (int i = 0; i < std::ssize(launch.operands); ++i)
      stage.uses.push_back(use(i, traits.parameters[i]));
    // Only now, because a launch reads the values from before it.
    for (int i = 0; i < std::ssize(launch.operands); ++i) {
      if (stage.uses[i].result == absent) continue;
      Track& track = tracks_.at(launch.operands[i].array->buffer());
      require(track.value == absent || chain_.values[track.value].producer != stages(),
              "it writes two parts of one array");
      track.value = stage.uses[i].result;
    }
    chain_.stages.push_back(std::move(stage));
    is_harmless_ &= traits.harmless;
  }

  PlannedPass finish() && {
    find_needs();
    if (!on_gpu() && is_harmless_ && shape_.size() > 1) split_records();
    for (auto& [buffer, track] : tracks_) bind_array(buffer, track);
    Pass& pass = planned_.pass;
    pass.origin = group_.launches[0]->origin;
    const Int points = pass.split.layout.largest_box().volume();
    pass.piece_points = on_gpu() ? product(shape_) : cpu_piece_work * target_.cores / stages();
    pass.pieces = std::max<Int>(ceil_div(points, pass.piece_points), 1);
    pass.work = points * stages();
    Form& form = planned_.recipe.form;
    for (int axis = 0; axis < shape_.size(); ++axis) form.order.push_back(axis);
    form.chain = std::move(chain_);
    return std::move(planned_);
  }

 private:
  // A buffer, as the stages so far have left it.
  struct Track {
    Dims offset;  // from its positions to the chain's: not zero only for a temporary of another
                  // shape
    bool is_foreign;
    int first = absent, value = absent;
  };

  static void require(bool holds, const char* reason) {
    if (!holds) throw reason;  // NOLINT(misc-throw-by-value-catch-by-reference)
  }
  bool on_gpu() const { return target_.device == DeviceKind::cuda; }
  int stages() const { return static_cast<int>(chain_.stages.size()); }
  const Parameter& parameter(int i) const { return launch_->kernel->parameters[i]; }

  bool has_place(const Array& array) const {
    return !array.is_counter && keeps_axes(array.view) &&
           (array.layout.shape == shape_ || tracks_.contains(array.buffer()));
  }
  Dims position_of(const Array& array) const {
    const auto found = tracks_.find(array.buffer());
    return found == tracks_.end() ? array.view.origin : array.view.origin + found->second.offset;
  }

  // Where point 0 of the launch lies: with what it writes or, failing that, with what it reads.
  Dims find_origin() const {
    for (const bool written : {true, false}) {
      for (int i = 0; i < std::ssize(launch_->operands); ++i) {
        const std::optional<Array>& array = launch_->operands[i].array;
        if (array && parameter(i).writes() == written && has_place(*array))
          return position_of(*array);
      }
    }
    return zeros_;
  }

  int place() {
    std::vector<abi::Word> words;
    for (const Dims& part : {origin_, launch_->range.extent, box_.low, box_.high}) {
      words.insert(words.end(), part.begin(), part.end());
    }
    const auto [found, is_new] = places_.try_emplace(words, absent);
    if (is_new) found->second = planned_.add_field({FieldKind::constant}, {.constant = words});
    return found->second;
  }

  int new_value(int i, int producer) {
    const int size = parameter(i).type.size;
    const Layout& layout = planned_.pass.split.layout;
    const int last = shape_.size() - 1;
    Int shortest = shape_[last] / layout.grid[last];
    for (Int part = 0; part < layout.grid[last] && !layout.cuts.empty(); ++part)
      shortest = std::min(shortest, layout.start_of(last, part + 1) - layout.start_of(last, part));
    require(!on_gpu() || ((size < 3 || size % 4 == 0) && shortest * size >= least_gpu_row_bytes),
            "its rows are too short, or its elements of an odd size");
    chain_.values.push_back({.call = stages(),
                             .parameter = i,
                             .size = size,
                             .producer = producer,
                             .need = Margin::none(shape_.size()),
                             .filled = Margin::none(shape_.size()).wraps});
    return static_cast<int>(chain_.values.size()) - 1;
  }

  Track& track_of(int i) {
    const Array& array = *launch_->operands[i].array;
    const bool is_foreign = array.layout.shape != shape_;
    require(keeps_axes(array.view), "an argument is transposed, reversed or has steps");
    require(!is_foreign || group_.temporary.contains(array.buffer()),
            "its arrays have another shape");
    require(array.layout == planned_.pass.split.layout || group_.temporary.contains(array.buffer()),
            "its arrays are split differently");
    require(!broadcast_.contains(array.buffer()), "an array is both broadcast and swept");
    const Dims offset = is_foreign ? origin_ - array.view.origin : zeros_;
    return tracks_.try_emplace(array.buffer(), Track{offset, is_foreign}).first->second;
  }

  int current_value(int i) {
    Track& track = track_of(i);
    if (track.value == absent) track.first = track.value = new_value(i, absent);
    return track.value;
  }

  ChainUse use(int i, const ParameterTraits& traits) {
    const Operand& operand = launch_->operands[i];
    const Role role = parameter(i).role;
    require(!operand.array || !reduced_.contains(operand.array->buffer()),
            "it needs the result of a reduction");
    ChainUse use{.kind = UseKind::index,
                 .below = zeros_,
                 .above = zeros_,
                 .edges = PerAxis<Edge>::filled(shape_.size(), Edge::open)};
    if (role == Role::index) return use;
    if (is_constant(operand, parameter(i))) {
      use.kind = UseKind::constant;
      use.field = planned_.add_constant(operand, stages(), i);
    } else if (role == Role::random) {
      use.kind = UseKind::random;
      use.field = planned_.add_seed(operand, stages(), i);
    } else if (role == Role::accumulator) {
      use_accumulator(i, use);
    } else if (role == Role::value && !keeps_axes(operand.array->view)) {
      use_broadcast(i, use);
    } else if (role == Role::value) {
      use.kind = UseKind::point;
      use.value = current_value(i);
      use.above = position_of(*operand.array) - origin_;
      use.below = -use.above;
      use.diagonal = true;
      require(Box::of(shape_).contains(box_.shifted(use.above)),
              "a temporary is larger than its arrays");
      for (const Int shift : use.above)
        require(std::abs(shift) <= 2 * abi::max_probed_radius, "its views lie far apart");
    } else if (role == Role::near) {
      use_window(i, traits, use);
    } else {
      const Track& track = track_of(i);
      require(position_of(*operand.array) == origin_, "what it writes is not aligned");
      const bool is_whole = box_ == Box::of(operand.array->layout.shape).shifted(track.offset);
      if (!is_whole || (role == Role::update && traits.reads_start)) use.value = current_value(i);
      use.kind = role == Role::out ? UseKind::out : UseKind::update;
      use.result = new_value(i, stages());
    }
    return use;
  }

  void use_accumulator(int i, ChainUse& use) {
    const BufferId buffer = launch_->operands[i].array->buffer();
    require(on_gpu(), "it has an accumulator");
    require(product(launch_->operands[i].array->layout.shape) == 1,
            "its result is a part of an array");
    require(reduced_.size() < most_accumulators, "there would be too many accumulators");
    reduced_.insert(buffer);
    use.kind = UseKind::accumulate;
    use.field = planned_.add_accumulator(*launch_, stages(), i, group_);
  }

  void use_broadcast(int i, ChainUse& use) {
    const Array& array = *launch_->operands[i].array;
    require(array.layout.replicated && !tracks_.contains(array.buffer()),
            "an argument is transposed, reversed or has steps");
    broadcast_.insert(array.buffer());
    use.kind = UseKind::broadcast;
    use.field = planned_.add_field({.kind = FieldKind::element,
                                    .call = stages(),
                                    .parameter = i,
                                    .stride = abi::Stride::zero,
                                    .start = abi::Start::load},
                                   {.access = Access::direct, .view = array.view});
    for (int axis = 0; axis < shape_.size(); ++axis) {
      if (array.view.axes[axis].source != ViewAxis::repeats) use.edges[axis] = Edge::edge;
    }
  }

  void use_window(int i, const ParameterTraits& traits, ChainUse& use) {
    const Operand& operand = launch_->operands[i];
    use = {UseKind::window, absent,       current_value(i), absent,
           traits.below,    traits.above, operand.edges,    traits.diagonal};
    require(launch_->range.extent == shape_ && origin_ == zeros_ &&
                position_of(*operand.array) == zeros_,
            "a Near has edges of its own, as a part of an array");
    ChainValue& value = chain_.values[use.value];
    for (int axis = 0; axis < shape_.size(); ++axis) {
      Edge& edge = use.edges[axis];
      const Int reach = std::max(use.below[axis], use.above[axis]);
      require(reach <= (on_gpu() ? abi::max_probed_radius : 16) &&
                  shape_[axis] > 2 * parameter(i).radius[axis],
              "its radius is too large");
      if (reach == 0) edge = Edge::open;
      if (edge == Edge::open) continue;
      (edge == Edge::wrap ? chain_.halo.wraps : bounded_)[axis] = true;
      require(!chain_.halo.wraps[axis] || !bounded_[axis],
              "it wraps an axis that another Near does not");
      if (edge == Edge::wrap) edge = Edge::open;
      if (edge == Edge::reflect || edge == Edge::symmetric)
        use.below[axis] = use.above[axis] = reach;
      if (edge != Edge::constant) continue;
      value.filled[axis] = true;
      if (value.fill == absent)
        value.fill = planned_.add_field({FieldKind::constant}, {.constant = operand.constant});
      require(planned_.pass.bindings[value.fill].constant == operand.constant,
              "it pads an array with two constants");
    }
  }

  // From the last stage back: a value is needed as far out as its readers are, plus their reach.
  void find_needs() {
    for (auto stage = chain_.stages.rbegin(); stage != chain_.stages.rend(); ++stage) {
      Margin need = Margin::none(shape_.size());
      for (const ChainUse& use : stage->uses) {
        if (use.result != absent) need = need.widened(chain_.values[use.result].need);
      }
      for (const ChainUse& use : stage->uses) {
        if (use.result != absent) chain_.values[use.result].need = need;
        if (use.value == absent) continue;
        Margin& of_value = chain_.values[use.value].need;
        of_value = of_value.widened({need.below + use.below, need.above + use.above, need.wraps});
        chain_.halo = chain_.halo.widened(of_value);
      }
    }
    for (int axis = 0; axis < shape_.size(); ++axis) {
      const Int reach = std::max(chain_.halo.below[axis], chain_.halo.above[axis]);
      require(!chain_.halo.wraps[axis] || reach <= shape_[axis], "it would wrap more than once");
    }
  }

  // All or none of them, since one that is left whole keeps its stages from vectorising.
  void split_records() {
    std::vector<ChainValue> values = chain_.values;
    for (ChainValue& value : values)
      value.parts = parts_of(group_.launches[value.call]->kernel->parameters[value.parameter]);
    for (int stage = 0; stage < stages(); ++stage) {
      for (int i = 0; i < std::ssize(chain_.stages[stage].uses); ++i) {
        const ChainUse& use = chain_.stages[stage].uses[i];
        const int parts = parts_of(group_.launches[stage]->kernel->parameters[i]);
        for (const int value : {use.value, use.result}) {
          if (value != absent && values[value].parts != parts) return;
        }
      }
    }
    chain_.values = std::move(values);
  }

  void bind_array(BufferId buffer, const Track& track) {
    const bool is_zero = group_.zeroed.contains(buffer) || group_.temporary.contains(buffer);
    const bool loads = track.first != absent && !is_zero;
    const bool stores = track.value != track.first && !group_.temporary.contains(buffer);
    if (group_.temporary.contains(buffer)) planned_.unallocated.insert(buffer);
    if (stores && !loads) planned_.overwritten.insert(buffer);
    if (!loads && !stores) return;

    const ChainValue& typed = chain_.values[track.value];
    const int field =
        planned_.add_field({.kind = FieldKind::element,
                            .call = typed.call,
                            .parameter = typed.parameter,
                            .start = loads ? abi::Start::load : abi::Start::none,
                            .stores = stores},
                           {.access = loads && stores ? Access::flipped : Access::direct,
                            .view = View::whole(buffer, shape_),
                            .reach = Box::of(shape_)});
    if (stores) chain_.values[track.value].store = field;
    if (!loads) return;
    chain_.values[track.first].load = field;
    Margin halo = chain_.halo;
    for (int axis = 0; axis < shape_.size(); ++axis) {
      if (planned_.pass.split.layout.grid[axis] == 1 && !halo.wraps[axis])
        halo.below[axis] = halo.above[axis] = 0;
    }
    if (!halo.empty()) planned_.pass.halos.push_back({buffer, halo});
  }

  const Group& group_;
  const Target& target_;
  Dims shape_, zeros_;
  PlannedPass planned_{};
  Chain chain_;
  bool is_harmless_ = true;
  PerAxis<bool> bounded_;  // axes on which some Near has an edge
  std::map<BufferId, Track> tracks_;
  std::set<BufferId> broadcast_, reduced_;
  std::map<std::vector<abi::Word>, int> places_;

  // Of the launch being added.
  const Launch* launch_ = nullptr;
  Dims origin_;
  Box box_;
};

// That of the first array that outlives the group and is not broadcast.
Layout layout_of(const Group& group, const Target& target) {
  for (const Launch* launch : group.launches) {
    for (const Operand& operand : launch->operands) {
      if (operand.array && keeps_axes(operand.array->view) &&
          !group.temporary.contains(operand.array->buffer())) {
        return operand.array->layout;
      }
    }
  }
  return Layout::choose(group.launches[0]->range.extent, target);
}

}  // namespace

std::variant<PlannedPass, Obstacle> plan_chain(const Group& group, const Target& target) {
  std::size_t added = 0;
  try {
    ChainBuilder builder(group, target, layout_of(group, target));
    for (; added < group.launches.size(); ++added)
      builder.add(*group.launches[added], *group.traits[added]);
    --added;
    return std::move(builder).finish();
  } catch (const char* reason) {
    return Obstacle{added, reason};
  }
}

}  // namespace gridloomd
