// The product of a sparse matrix, whose rows are padded to one length, and a vector.
#include <bit>

#include "server/program/calls/maker.h"
#include "server/program/calls/operations.h"

namespace gridloomd {
namespace {

struct RowSharing {
  Int panels = 1, lanes = 1;
};

// Threads share a long row, so that they read it together. Columns mostly rise along a row. So if
// the GPU takes a first run of all rows, and then a second, each needs only a panel of the vector,
// which stays in a multiprocessor's cache.
RowSharing sharing_on_gpu(Int width, Int vector_bytes) {
  constexpr Int panel_bytes = 160 << 10, least_run = 64;
  const Int panels = ceil_div(vector_bytes, panel_bytes), most = width / least_run;
  if (panels > 1 && most > 1 && panels <= 2 * most) return {std::min(panels, most), 8};
  return {1, std::clamp<Int>(Int(std::bit_floor<std::uint64_t>(width / 4)), 1, 16)};
}

}  // namespace

Array make_sparse_product(Maker& maker) {
  const Array &values = maker.numbers(0), &columns = maker.numbers(1), &lengths = maker.numbers(2),
              &x = maker.numbers(3);
  const Dims shape = values.shape();
  if (shape.size() != 2 || columns.shape() != shape || lengths.shape() != Dims{shape[0]} ||
      x.shape().size() != 1) {
    refuse(ErrorKind::shape,
           "sparse_matvec takes values and columns of one shape of two axes, a length for each "
           "row, and a vector; not {}, {}, {} and {}",
           to_string(shape), to_string(columns.shape()), to_string(lengths.shape()),
           to_string(x.shape()));
  }
  for (const ElementType& given : {columns.type, lengths.type}) {
    if (const char kind = traits(given.scalar).kind; kind != 'i' && kind != 'u')
      refuse(ErrorKind::type, "sparse_matvec needs integer columns and lengths, not {}",
             given.name());
  }
  const ElementType type = ElementType::of(promoted(values.type.scalar, x.type.scalar));
  const Target& target = maker.workshop.target();
  const auto [panels, lanes] = target.device == DeviceKind::cuda
                                   ? sharing_on_gpu(shape[1], x.shape()[0] * type.size)
                                   : RowSharing{};
  Layout work = maker.work_on(values);
  if (work.grid[1] > 1) work = Layout::along(shape, {true, false}, target, 1);
  const auto make = [&](const std::vector<std::vector<Int>>& cuts) {
    const Layout layout = Layout::cut(cuts, work.replicated);
    return maker.make(maker.workshop.reserve(type, layout.shape, layout));
  };
  Array result = make({work.cuts_on(0)});
  const Array parts = panels == 1 ? result : make({{0, panels}, work.cuts_on(0)});
  const auto for_points = [&](const Array& array) {
    return array.viewed(
        indexed(array, {Ellipsis{}, NewAxis{}}).view.broadcast({panels, shape[0], lanes}));
  };
  const auto as_rows = [&](const Array& array) {
    return array.viewed(
        indexed(array, {Slice{}, NewAxis{}}).view.broadcast({panels, shape[0], lanes, shape[1]}));
  };
  maker.launch(fmt::format("sparse_matvec<{}, {}, {}, {}, {}>", cpp_name(type),
                           cpp_name(columns.type), cpp_name(lengths.type), panels, lanes),
               {as_rows(maker.converted(values, type)), as_rows(columns), for_points(lengths),
                maker.converted(x, type), for_points(parts)});
  if (panels > 1)
    maker.launch(fmt::format("add_row<{}>", cpp_name(type)), {moved_axis(parts, 0, 1), result});
  return result;
}

}  // namespace gridloomd
