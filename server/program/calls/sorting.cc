// Stable sorts. server/worker/routines/sort.cc says how a line that spans workers is sorted.
#include "server/program/calls/maker.h"

namespace gridloomd {
namespace {

using abi::Role;

constexpr Int samples_of_a_worker = 64, bytes_to_rank_a_sample = 56;

class Sorter {
 public:
  Sorter(Maker& maker, const Array& keys) : maker_(maker) {
    std::string less = maker.call.op ? maker.function() : "Ascending";
    check_type(*maker.builtin(fmt::format("compare<{}, {}>", maker.element(keys), less)), 0, keys);
    name_ = fmt::format("Sorting<{}, {}>", maker.element(keys),
                        maker.call.descending ? fmt::format("Reversed<{}>", less) : less);
  }

  // Fills `target`, which the workers hold as `work` says.
  void run(const Array& keys, std::optional<Array> values, const Array& target, const Layout& work,
           int axis) {
    Routine routine{RoutineKind::sort, work, PerAxis<bool>::filled(work.shape.size(), false)};
    routine.axes[axis] = true;
    routine.descending = maker_.call.descending;
    routine.gives_order = maker_.call.function == "argsort";
    if (!maker_.call.op && traits(keys.type.scalar).kind != 'c')
      routine.plain_type = keys.type.scalar;

    Int points = work.largest_box().volume();
    const bool spans = work.grid[axis] > 1;
    if (spans) {
      if (std::exchange(routine.gives_order, false)) {
        values = maker_.make(maker_.workshop.reserve(position_type, work.shape, work));
        maker_.launch("iota<int64_t, int64_t>", {*values, Number{Int{0}}, Number{Int{1}}});
      }
      // Each end of a worker's share is off by at most two gaps between samples.
      routine.samples = samples_of_a_worker * work.cells();
      points += 4 * ceil_div(work.shape[0], routine.samples);
    }
    const Int key = std::max(keys.type.size, 4), value = values ? values->type.size : 0;
    const bool has_order = values || routine.gives_order ||
                           routine.plain_type == abi::Scalar::record || work.shape.size() > 1;
    const Int copies = spans || work.shape.size() > 1 || !keys.view.dense() ? 2 : 0;
    routine.scratch_bytes =
        routine.samples * (2 * key + bytes_to_rank_a_sample) +
        points * (3 * key + (has_order ? 24 : 0) +
                  copies * (keys.type.size + std::max<Int>(value, target.type.size)));

    std::vector<Maker::Part> operands{{keys, Role::whole, work}};
    if (values) operands.push_back({*values, Role::whole, work});
    operands.push_back({target, Role::result, work});
    maker_.run(name_, routine, operands);
  }

 private:
  Maker& maker_;
  std::string name_;
};

// Whether a library's sorts of integers beat one sort by the comparator.
bool pays_to_make_keys(const Maker& maker, Int length) {
  const abi::Scalar type = maker.array(0).type.scalar;
  if (maker.call.op || traits(type).kind != 'c') return false;
  return maker.workshop.target().device == DeviceKind::cuda
             ? length >= 1 << 20
             : length >= 1 << 8 && type == abi::Scalar::complex64;
}

// Complex numbers, by 64 bits of their keys at a time, from the lowest.
Array sorted_by_keys(Maker& maker) {
  const Call& call = maker.call;
  const Array& numbers = maker.array(0);
  const bool is_wide = numbers.type.size > 8, gives_order = call.function == "argsort";
  const auto key_of = [&](const Array& array, int place) {
    Array key =
        maker.make(maker.workshop.reserve(position_type, array.shape(), maker.work_on(array)));
    maker.launch(fmt::format("complex_key<{}, {}>", is_wide ? "double" : "float", place),
                 {array, key});
    return key;
  };
  const auto sorted = [&](const std::string& function, const std::vector<Argument>& arguments) {
    return maker.within({.function = function,
                         .arguments = arguments,
                         .axes = call.axes,
                         .descending = call.descending});
  };
  const Array low = key_of(numbers, 0);
  Array result =
      gives_order ? sorted("argsort", {low}) : sorted("sort", {low, call.arguments.back()});
  if (!is_wide) return result;
  const Array high =
      gives_order || maker.has(1) ? sorted("sort", {low, key_of(numbers, 1)}) : key_of(result, 1);
  return sorted("sort", {high, result});
}

}  // namespace

Array make_sorted(Maker& maker) {
  const std::optional<int> given = maker.axis_of(maker.array(0));
  if (maker.has(1) && maker.array(1).shape() != maker.array(0).shape()) {
    refuse(ErrorKind::shape, "the keys have shape {}, but the values have {}",
           to_string(maker.array(0).shape()), to_string(maker.array(1).shape()));
  }
  const Dims whole = maker.array(0).shape();
  if (pays_to_make_keys(maker, given ? whole[*given] : product(whole)))
    return sorted_by_keys(maker);
  const auto input = [&](int i) {
    return given ? untransposed(maker, maker.array(i)) : flattened(maker, maker.array(i));
  };
  const Array keys = input(0);
  const std::optional<Array> values = maker.has(1) ? std::optional(input(1)) : std::nullopt;
  const ElementType type =
      maker.call.function == "argsort" ? position_type : values.value_or(keys).type;
  const Dims shape = keys.shape();
  const int axis = given.value_or(0);
  const Target& target = maker.workshop.target();
  Sorter sorter(maker, keys);

  Layout work = maker.work_on(keys);
  PerAxis<bool> others = PerAxis<bool>::filled(shape.size(), true);
  others[axis] = false;
  const bool spans = work.grid[axis] > 1 && shape.size() > 1;
  if (!spans || product(shape) / shape[axis] >= target.workers) {
    if (spans) work = Layout::along(shape, others, target, 1);
    Array result = maker.make(maker.workshop.reserve(type, shape, work));
    sorter.run(keys, values, result, work, axis);
    return result;
  }

  // There are fewer lines than workers, so all work on each in turn.
  Array result = maker.make(maker.workshop.reserve(type, shape));
  Box lines = Box::of(shape);
  lines.high[axis] = 1;
  const Array sorted = maker.make(maker.workshop.reserve(type, {shape[axis]}));
  for_each_point(lines, [&](const Dims& point) {
    std::vector<Subscript> index(point.begin(), point.end());
    index[axis] = Slice{};
    const auto line = [&](const Array& array) { return indexed(array, index); };
    sorter.run(line(keys), values ? std::optional(line(*values)) : std::nullopt, sorted,
               sorted.layout, 0);
    maker.assign(line(result), sorted);
  });
  return result;
}

}  // namespace gridloomd
