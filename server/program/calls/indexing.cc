// The operations that read or write at positions that arrays list, or that find such positions.
#include <fmt/format.h>

#include "server/program/calls/maker.h"
#include "server/program/calls/operations.h"

namespace gridloomd {
namespace {

// The arguments from `first` on, which index consecutive axes of an array. A launch's range has
// their broadcast shape, and then the array's other axes.
struct Indexing {
  Indexing(Maker& maker, std::size_t first) : axis(maker.axis_of(maker.array(0))) {
    count = int(maker.call.arguments.size() - first);
    array = axis ? maker.array(0) : flattened(maker, maker.array(0));
    if (axis.value_or(0) + count > array.shape().size()) {
      refuse(ErrorKind::index, "{} index arrays are too many for an array of shape {}", count,
             to_string(array.shape()));
    }
    for (int i = 0; i < count; ++i) array = moved_axis(array, axis.value_or(0) + i, i);
    widening.assign(array.shape().size() - count + 1, NewAxis{});
    widening[0] = Ellipsis{};
    for (std::size_t i = first; maker.has(i); ++i) add(maker, maker.numbers(i));
  }

  void add(const Maker& maker, const Array& index) {
    if (const char kind = traits(index.type.scalar).kind; kind != 'i' && kind != 'u') {
      refuse(ErrorKind::type, "{} needs integer indices, not {}", maker.call.function,
             index.type.name());
    }
    const std::optional<Dims> both = broadcast(listed, index.shape());
    if (!both) {
      refuse(ErrorKind::index, "index arrays of shapes {} and {} do not match", to_string(listed),
             to_string(index.shape()));
    }
    listed = *both;
    indices.emplace_back(indexed(index, widening));
    types += ", " + cpp_name(index.type);
  }

  // Of the chosen elements, with the listed axes in the place of the indexed ones.
  Dims shape() const {
    const Dims from = array.shape();
    std::vector<Int> extents(from.begin() + count, from.end());
    extents.insert(extents.begin() + axis.value_or(0), listed.begin(), listed.end());
    return checked_shape(extents, array.type.size);
  }

  // An array of that shape, with the range's axes.
  Array in_range(Array chosen) const {
    for (int i = 0; i < listed.size(); ++i) chosen = moved_axis(chosen, axis.value_or(0) + i, i);
    return chosen.viewed(chosen.view.boxed());
  }

  std::string instance(std::string_view kernel) const {
    return fmt::format("{}<{}, {}, {}{}>", kernel, cpp_name(array.type),
                       std::max(shape().size(), 1), array.shape().size(), types);
  }

  std::optional<int> axis;
  int count;
  Array array;  // with the indexed axes first
  Dims listed;
  std::vector<Subscript> widening;
  std::vector<Argument> indices;
  std::string types;
};

}  // namespace

Array make_taken(Maker& maker) {
  const Indexing by(maker, 1);
  Array result = maker.make(maker.workshop.reserve(by.array.type, by.shape()));
  std::vector<Argument> arguments{by.array, by.in_range(result)};
  if (!by.array.layout.replicated) {
    const Array& first = maker.array(1);
    const Array listed =
        maker.make(maker.workshop.reserve_like(first, position_type, first.shape()));
    maker.launch(fmt::format("wrap_index<{}>", cpp_name(first.type)),
                 {first, listed, Number{by.array.shape()[0]}});
    arguments[0] = WithFootprint{by.array, {}, indexed(listed, by.widening)};
  }
  arguments.insert(arguments.end(), by.indices.begin(), by.indices.end());
  maker.launch(by.instance("take"), arguments);
  return result;
}

void put(Maker& maker) {
  if (!maker.call.axes && maker.numbers(0).shape().size() != 1)
    refuse(ErrorKind::shape, "put needs an axis, unless its array has just one");
  const Indexing by(maker, 2);
  std::vector<Argument> arguments{by.array, maker.call.arguments[1]};
  if (auto* values = std::get_if<Array>(&arguments[1])) {
    *values = without_leading_ones(*values, by.shape().size());
    check_fit(values->shape(), by.shape());
    *values = maker.converted(*values, by.array.type);
    *values = by.in_range(values->viewed(values->view.broadcast(by.shape())));
  }
  // One position needs no cells for the whole target, unless workers share the axis.
  const ViewAxis& along = by.array.view.axes[0];
  if (by.count == 1 && by.listed.empty() && along.source != ViewAxis::repeats &&
      by.array.layout.grid[along.source] == 1) {
    arguments[0] = moved_axis(by.array, 0, by.array.shape().size() - 1);
    if (auto* values = std::get_if<Array>(&arguments[1]); values && by.shape().empty())
      *values = first_along(*values, 0);
    arguments.emplace_back(maker.array(2));
    return maker.launch(fmt::format("put_one<{}{}>", cpp_name(by.array.type), by.types), arguments);
  }
  arguments.insert(arguments.end(), by.indices.begin(), by.indices.end());
  const Dims range = by.in_range(Array::whole({}, {}, by.shape(), {})).shape();
  maker.launch(by.instance("put"), arguments, {{range.begin(), range.end()}});
}

Array make_selection(Maker& maker) {
  if (maker.array(0).type.scalar != abi::Scalar::boolean || maker.call.shape.size() != 1)
    refuse(ErrorKind::type, "{} takes bools, and their count as its shape", maker.call.function);
  if (maker.has(1) && maker.array(1).shape() != maker.array(0).shape()) {
    refuse(ErrorKind::shape, "a mask of shape {} does not fit an array of shape {}",
           to_string(maker.array(0).shape()), to_string(maker.array(1).shape()));
  }
  const ElementType type = maker.has(1) ? maker.array(1).type : position_type;
  const Array flags = flattened(maker, maker.array(0));
  Array result =
      maker.make(maker.workshop.reserve(type, checked_shape(maker.call.shape, type.size)));
  Routine routine{RoutineKind::select, maker.work_on(flags)};
  if (maker.workshop.target().workers > 1)
    routine.scratch_bytes =
        std::min(result.shape()[0], routine.work.largest_box().volume()) * type.size;
  std::vector<Maker::Part> parts{{flags, abi::Role::whole, routine.work},
                                 {result, abi::Role::result, result.layout}};
  if (maker.has(1))
    parts.push_back({flattened(maker, maker.array(1)), abi::Role::whole, routine.work});
  maker.run(fmt::format("Selecting<{}>", maker.has(1) ? type.size : 0), routine, parts);
  return result;
}

Array make_search(Maker& maker) {
  const Array &sorted = maker.numbers(0), &values = maker.numbers(1);
  if (sorted.shape().size() != 1) {
    refuse(ErrorKind::shape, "{} needs a sorted array of one axis, not of shape {}",
           maker.call.function, to_string(sorted.shape()));
  }
  const ElementType common = ElementType::of(promoted(sorted.type.scalar, values.type.scalar));
  const bool tests = maker.call.function == "contains";
  Array result = maker.make(maker.workshop.reserve_like(
      values, tests ? ElementType::of(abi::Scalar::boolean) : position_type, values.shape()));
  maker.launch(
      tests ? fmt::format("contains<{}>", cpp_name(common))
            : fmt::format("search<{}, {}>", cpp_name(common), maker.call.function == "upper_bound"),
      {maker.converted(sorted, common), maker.converted(values, common), result});
  return result;
}

}  // namespace gridloomd
