// The product of a sparse matrix, whose rows are padded to one length, and a vector.
#include <bit>

#include "server/program/calls/maker.h"
#include "server/program/calls/operations.h"

namespace gridloomd {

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
  // A GPU's threads share a long row, so that they read it together.
  const Target& target = maker.workshop.target();
  const Int lanes = target.device == DeviceKind::cuda
                        ? std::clamp<Int>(Int(std::bit_floor<std::uint64_t>(shape[1] / 4)), 1, 16)
                        : 1;
  Layout work = maker.work_on(values);
  if (work.grid[1] > 1) work = Layout::along(shape, {true, false}, target, 1);
  Array result = maker.make(
      maker.workshop.reserve(type, {shape[0]}, Layout::cut({work.cuts_on(0)}, work.replicated)));
  const auto widened = [](const Array& array) { return indexed(array, {Slice{}, NewAxis{}}); };
  const Array parts = lanes == 1 ? widened(result)
                                 : maker.make(maker.workshop.reserve(
                                       type, {shape[0], lanes}, work.with_cuts(1, {0, lanes})));
  const auto shared = [&](const Array& rows) {
    return rows.viewed(widened(rows).view.broadcast({shape[0], lanes, shape[1]}));
  };
  maker.launch(fmt::format("sparse_matvec<{}, {}, {}, {}>", cpp_name(type), cpp_name(columns.type),
                           cpp_name(lengths.type), lanes),
               {shared(maker.converted(values, type)), shared(columns), widened(lengths),
                maker.converted(x, type), parts});
  if (lanes > 1) maker.launch(fmt::format("add_row<{}>", cpp_name(type)), {parts, result});
  return result;
}

}  // namespace gridloomd
