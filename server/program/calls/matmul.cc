// Matrix products. Each worker makes a block of the result, from panels of both factors.
#include <algorithm>
#include <numeric>

#include "server/program/calls/maker.h"
#include "server/program/calls/operations.h"

namespace gridloomd {
namespace {

constexpr Int panel_elements = Int{1} << 25, least_panel = 256;

// For integers, and for stacks of matrices: an ordinary kernel.
Array multiply_by_kernel(Maker& maker, const Array& a, const Array& b) {
  const Array rows = indexed(a, {Ellipsis{}, NewAxis{}, Slice{}});
  const int axes = b.shape().size();
  const Array columns =
      indexed(moved_axis(b, axes - 2, axes - 1), {Ellipsis{}, NewAxis{}, Slice{}, Slice{}});
  const std::optional<Dims> both = broadcast(rows.shape(), columns.shape());
  if (!both)
    refuse(ErrorKind::shape, "the stacks of shapes {} and {} do not match", to_string(a.shape()),
           to_string(b.shape()));
  Array result =
      maker.make(maker.workshop.reserve(a.type, Dims::copied(both->begin(), both->size() - 1)));
  maker.launch(fmt::format("multiply<{}>", cpp_name(a.type)),
               {rows.viewed(rows.view.broadcast(*both)),
                columns.viewed(columns.view.broadcast(*both)), result});
  return result;
}

bool lies_as_a_matrix(const Array& array) {
  const auto& axes = array.view.axes;
  const auto is_contiguous = [&](const ViewAxis& axis) {
    return axis.source == array.view.origin.size() - 1 && axis.step == 1;
  };
  const auto is_forward = [](const ViewAxis& axis) {
    return axis.extent == 1 || (axis.step > 0 && axis.source != ViewAxis::repeats);
  };
  return array.layout.replicated && std::ranges::any_of(axes, is_contiguous) &&
         std::ranges::all_of(axes, is_forward);
}

Array multiply_by_library(Maker& maker, const Array& a, const Array& b) {
  const Target& target = maker.workshop.target();
  const Int rows = a.shape()[0], inner = a.shape()[1], columns = b.shape()[1];
  // The work is worth splitting by its operations, and not by the size of its result.
  const Int least = std::max<Int>(64 * target.min_shard_elements / std::max<Int>(inner, 64), 1);
  const bool splits_inner = inner > std::max(rows, columns) * target.workers;
  const Layout part = splits_inner ? Layout::choose({inner}, target)
                                   : Layout::along({rows, columns}, {true, true}, target, least);
  Routine routine{RoutineKind::matmul};
  routine.work = splits_inner
                     ? Layout::cut({part.cuts_on(0), {0, rows}, {0, columns}}, part.replicated)
                     : Layout::cut({{0, inner}, part.cuts_on(0), part.cuts_on(1)}, part.replicated);
  routine.plain_type = a.type.scalar;

  const Box block = routine.work.largest_box();
  const Int width = block.extent(1) + block.extent(2);
  const bool is_in_place = lies_as_a_matrix(a) && lies_as_a_matrix(b),
             is_summed = routine.work.grid[0] > 1;
  routine.panel = is_in_place || is_summed
                      ? inner
                      : std::max(panel_elements / std::max<Int>(width, 1), least_panel);
  routine.scratch_bytes =
      is_in_place ? 0 : std::min(routine.panel, block.extent(0)) * width * a.type.size;

  std::vector<Int> one_each(routine.work.grid[0] + 1);
  std::ranges::iota(one_each, 0);
  const Layout parts = routine.work.with_cuts(0, one_each);
  const Layout layout =
      is_summed ? parts : Layout::cut({parts.cuts_on(1), parts.cuts_on(2)}, parts.replicated);
  const Array result =
      maker.make(maker.workshop.reserve(a.type, layout.shape, layout), inner == 0 || is_summed);
  maker.run("matmul", routine,
            {{a, abi::Role::whole},
             {b, abi::Role::whole},
             {is_summed ? result : indexed(result, {NewAxis{}}), abi::Role::update, parts}});
  return is_summed ? summed_over_first_axis(maker, result) : result;
}

}  // namespace

Array make_product(Maker& maker) {
  const ElementType type =
      ElementType::of(promoted(maker.numbers(0).type.scalar, maker.numbers(1).type.scalar));
  const Array left = maker.converted(maker.array(0), type),
              right = maker.converted(maker.array(1), type);
  const int left_axes = left.shape().size(), right_axes = right.shape().size();
  if (left_axes == 0 || right_axes == 0 ||
      left.shape()[left_axes - 1] != right.shape()[std::max(right_axes - 2, 0)])
    refuse(ErrorKind::shape, "matmul cannot multiply the shapes {} and {}", to_string(left.shape()),
           to_string(right.shape()));

  const Array a = left_axes == 1 ? indexed(left, {NewAxis{}}) : left;
  const Array b = right_axes == 1 ? indexed(right, {Slice{}, NewAxis{}}) : right;
  const char kind = traits(a.type.scalar).kind;
  const bool has_library = (kind == 'f' || kind == 'c') && left_axes <= 2 && right_axes <= 2;
  const Array result =
      has_library ? multiply_by_library(maker, a, b) : multiply_by_kernel(maker, a, b);
  const auto kept = [](int axes) { return axes == 1 ? Subscript{Int{0}} : Slice{}; };
  return indexed(result, {Ellipsis{}, kept(left_axes), kept(right_axes)});
}

}  // namespace gridloomd
