// Reductions and scans.
#include <algorithm>
#include <numeric>

#include "server/program/calls/maker.h"

namespace gridloomd {
namespace {

using abi::Role;

// A routine cuts its work into at most this many parts, each with a result of its own.
constexpr Int most_parts = Int{1} << 20;

bool is_arithmetic(const Maker& maker) { return maker.op() == "Plus" || maker.op() == "Times"; }

// As in NumPy, integers and bools are summed and multiplied in 64 bits.
ElementType result_type(const Maker& maker, const ElementType& type) {
  if (maker.call.type &&
      (type.is_record() || maker.call.type->is_record() ||
       (traits(type.scalar).kind == 'c' && traits(maker.call.type->scalar).kind != 'c')))
    refuse(ErrorKind::type, "{} does not convert to {}", type.name(), maker.call.type->name());
  if (maker.call.type) return *maker.call.type;
  if (type.is_record() || !is_arithmetic(maker)) return type;
  const char kind = traits(type.scalar).kind;
  return kind == 'f' || kind == 'c'
             ? type
             : ElementType::of(kind == 'u' ? abi::Scalar::uint64 : abi::Scalar::int64);
}

PerAxis<bool> reduced_axes(const Maker& maker, const Dims& shape) {
  PerAxis<bool> axes = PerAxis<bool>::filled(shape.size(), !maker.call.axes);
  for (const Int axis : maker.call.axes.value_or(std::vector<Int>{})) {
    if (std::exchange(axes[checked_axis(axis, shape)], true))
      refuse(ErrorKind::shape, "axis {} is given twice", axis);
  }
  return axes;
}

void refuse_empty(const Maker& maker, const Dims& shape, const PerAxis<bool>& axes) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axes[axis] && shape[axis] == 0)
      refuse(ErrorKind::shape, "{} of an empty array (its shape is {}) has no value",
             maker.call.function, to_string(shape));
  }
}

// One element for each part along these axes.
Layout one_per_part(Layout layout, const PerAxis<bool>& axes) {
  for (int axis = 0; axis < axes.size(); ++axis) {
    std::vector<Int> starts(layout.grid[axis] + 1);
    std::ranges::iota(starts, 0);
    if (axes[axis]) layout = layout.with_cuts(axis, std::move(starts));
  }
  return layout;
}

struct Reduction {
  std::string rule;  // in kernels/algorithms/operators.h
  ElementType type;
  PerAxis<bool> axes;
  bool keepdims = false, needs_positions = false;
};

// A view of the result with the reduced axes, and its shape and layout without them.
class Squeezed {
 public:
  Squeezed(const Reduction& reduction, const Layout& layout) : is_replicated_(layout.replicated) {
    for (int axis = 0; axis < reduction.axes.size(); ++axis) {
      const bool goes = reduction.axes[axis] && !reduction.keepdims;
      index_.push_back(goes ? Subscript{NewAxis{}} : Slice{});
      if (!goes)
        cuts_.push_back(reduction.axes[axis] ? std::vector<Int>{0, 1} : layout.cuts_on(axis));
    }
  }
  Layout layout() const { return Layout::cut(cuts_, is_replicated_); }
  Array widened(const Array& array) const { return indexed(array, index_); }

 private:
  bool is_replicated_;
  std::vector<Subscript> index_;
  std::vector<std::vector<Int>> cuts_;
};

// An ordinary launch, which fuses with others.
Array reduce_all(Maker& maker, const Array& array, const Reduction& reduction) {
  const Dims ones = Dims::filled(reduction.keepdims ? array.shape().size() : 0, 1);
  Array result = maker.make(maker.workshop.reserve(reduction.type, ones));
  const Array element = indexed(result, std::vector<Subscript>(ones.size(), Int{0}));
  if (!reduction.needs_positions) {
    maker.launch(fmt::format("fold<{}>", reduction.rule), {array, element});
    maker.offer(reduction.rule);
    return result;
  }
  const Array boxed = array.viewed(array.view.boxed());
  const std::string name = fmt::format("seek<{}, {}>", reduction.rule, boxed.shape().size());
  const Array found =
      maker.make(maker.workshop.reserve(maker.builtin(name)->parameters.back().type, {}));
  maker.launch(name, {boxed, found});
  maker.launch(fmt::format("outcome<{}>", reduction.rule), {found, element});
  return result;
}

Array reduce(Maker& maker, const Array& array, const Reduction& reduction) {
  const PerAxis<bool>& axes = reduction.axes;
  // A CPU finds a position faster by a routine, which needs each worker's positions to be one run.
  const auto is_in_runs = [&] {
    const Dims grid = maker.work_on(array).grid;
    return !axes.empty() && array.view.is_innermost(axes.size() - 1) && product(grid) == grid[0];
  };
  if (!std::ranges::contains(axes, false) &&
      !(reduction.needs_positions && maker.workshop.target().device == DeviceKind::cpu &&
        is_in_runs()))
    return reduce_all(maker, array, reduction);

  const KernelPtr fold = maker.builtin(fmt::format("fold<{}>", reduction.rule));
  check_type(*fold, 0, array);
  Routine routine{RoutineKind::reduce, maker.work_on(array), axes};
  routine.total_size = fold->parameters.back().state_size;
  routine.scratch_bytes = std::min(most_parts, product(array.shape())) * routine.total_size;
  const Layout parts = one_per_part(routine.work, axes);
  for (int axis = 0; axis < axes.size(); ++axis)
    routine.gives_totals |= axes[axis] && parts.grid[axis] > 1;

  const Squeezed squeezed(reduction, parts);
  const Dims shape = squeezed.layout().shape;
  Array result = maker.make(routine.gives_totals || shape.empty()
                                ? maker.workshop.reserve(reduction.type, shape)
                                : maker.workshop.reserve(reduction.type, shape, squeezed.layout()));
  const Array target = routine.gives_totals
                           ? maker.make(maker.workshop.reserve(
                                 {abi::Scalar::record, routine.total_size}, parts.shape, parts))
                           : squeezed.widened(result);
  maker.run(fmt::format("Reducing<{}>", reduction.rule), routine,
            {{array, Role::whole, routine.work}, {target, Role::result, parts}});
  if (!routine.gives_totals) {
    // An expression's kernel groups the terms in its own way, which a product would show.
    if (!maker.call.op || maker.call.op->name != "times") maker.offer(reduction.rule);
    return result;
  }

  Footprint own = Footprint::all(axes.size());
  for (int axis = 0; axis < axes.size(); ++axis) {
    if (!axes[axis]) own.axes[axis] = {.follows = axis, .high = 0};
  }
  maker.launch(fmt::format("merge<{}, {}>", reduction.rule, axes.size()),
               {WithFootprint{target, own}, squeezed.widened(result)});
  return result;
}

std::string term_name(const Maker& maker, const Array& array, const ElementType& type) {
  return type.is_record() ? maker.element(array) : cpp_name(type);
}

// A start value takes part once, however the work is split.
Array with_start(Maker& maker, const Array& result) {
  if (maker.has(1))
    maker.launch(fmt::format("combine<{}, {}>", maker.element(result), maker.op()),
                 {maker.call.arguments[1], result, result});
  return result;
}

}  // namespace

Array make_reduction(Maker& maker) {
  const Array& array = maker.array(0);
  const ElementType type = result_type(maker, array.type);
  const PerAxis<bool> axes = reduced_axes(maker, array.shape());
  if (!maker.has(1) && !maker.has_users_op() && !is_arithmetic(maker))
    refuse_empty(maker, array.shape(), axes);
  const std::string rule = fmt::format("Folding<{}, {}, {}>", maker.element(array),
                                       term_name(maker, array, type), maker.op());
  return with_start(maker, reduce(maker, array, {rule, type, axes, maker.call.keepdims}));
}

Array summed_over_first_axis(Maker& maker, const Array& array) {
  PerAxis<bool> axes = PerAxis<bool>::filled(array.shape().size(), false);
  axes[0] = true;
  return reduce(maker, array,
                {fmt::format("Folding<{0}, {0}, Plus>", cpp_name(array.type)), array.type, axes});
}

Array make_count(Maker& maker) {
  const Array& array = maker.array(0);
  const std::string rule = fmt::format("Counting<{}, {}>", maker.element(array),
                                       maker.call.op ? maker.function() : "Nonzero");
  return reduce(maker, array,
                {rule, position_type, reduced_axes(maker, array.shape()), maker.call.keepdims});
}

Array make_position(Maker& maker) {
  const Array& array = maker.array(0);
  maker.axis_of(array);
  const PerAxis<bool> axes = reduced_axes(maker, array.shape());
  refuse_empty(maker, array.shape(), axes);
  std::string before = maker.call.op ? maker.function() : "Ascending";
  if (maker.call.function == "argmax") before = fmt::format("Reversed<{}>", before);
  if (!maker.call.op) before = fmt::format("NanFirst<{}>", before);
  return reduce(maker, array,
                {fmt::format("Seeking<{}, {}>", maker.element(array), before), position_type, axes,
                 maker.call.keepdims, true});
}

Array make_scan(Maker& maker) {
  const std::optional<int> given = maker.axis_of(maker.array(0));
  const int axis = given.value_or(0);
  Array array = given ? untransposed(maker, maker.array(0)) : flattened(maker, maker.array(0));
  // A GPU scans a long row by tiles, if it is contiguous.
  const ViewAxis& along = array.view.axes[axis];
  if (maker.workshop.target().device == DeviceKind::cuda && axis == array.shape().size() - 1 &&
      along.extent >= 1 << 12 && (!array.view.is_innermost(axis) || along.step != 1))
    array = maker.within({.function = "copy", .arguments = {array}});
  const ElementType type = result_type(maker, array.type);
  const std::string element = maker.element(array), term = term_name(maker, array, type);
  check_type(*maker.builtin(fmt::format("fold<Folding<{}, {}, {}>>", element, term, maker.op())), 0,
             array);
  const auto name = [&](const std::string& from) {
    return fmt::format("Scanning<{}, {}, {}>", from, term, maker.op());
  };
  const auto make = [&](const Layout& layout) {
    return maker.make(maker.workshop.reserve(type, layout.shape, layout));
  };

  Routine routine{RoutineKind::scan, maker.work_on(array),
                  PerAxis<bool>::filled(array.shape().size(), false)};
  const Layout work = routine.work;
  routine.axes[axis] = true;
  routine.exclusive = maker.call.exclusive;
  const Int points = work.largest_box().volume();
  routine.scratch_bytes =
      (std::min(most_parts, points) + points / 128) * round_up(type.size, 8) * 2;
  const Array result = make(work);
  if (work.grid[axis] == 1) {
    maker.run(name(element), routine, {{array, Role::whole, work}, {result, Role::result, work}});
    return with_start(maker, result);
  }

  // Each worker scans its own part. A scan of their ends then tells each what came before it.
  const Array ends = make(one_per_part(work, routine.axes));
  maker.run(name(element), routine,
            {{array, Role::whole, work},
             {result, Role::result, work},
             {ends, Role::result, ends.layout}});
  routine.work = ends.layout.with_cuts(axis, {0, work.grid[axis]});
  routine.exclusive = true;
  const Array starts = make(routine.work);
  maker.run(name(term), routine,
            {{ends, Role::whole, routine.work}, {starts, Role::result, routine.work}});
  maker.run(name(term), {RoutineKind::carry, work, routine.axes},
            {{result, Role::update, work}, {starts, Role::whole, ends.layout}});
  return with_start(maker, result);
}

}  // namespace gridloomd
