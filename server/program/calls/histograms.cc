// Histograms, which are scatters.
#include "server/program/calls/maker.h"

namespace gridloomd {
namespace {

const Array& reals(const Maker& maker, std::size_t argument) {
  const Array& array = maker.numbers(argument);
  if (traits(array.type.scalar).kind == 'c')
    refuse(ErrorKind::type, "{} takes real numbers", maker.call.function);
  return array;
}

Int length_of(const Maker& maker, Int least) {
  if (maker.call.shape.size() != 1 || maker.call.shape[0] < least)
    refuse(ErrorKind::shape, "{} needs a shape of one axis, with at least {} elements",
           maker.call.function, least);
  return maker.call.shape[0];
}

// What each element adds, and the array that takes it.
std::pair<Argument, Array> weights_and_counts(Maker& maker, std::size_t argument, Int bins) {
  if (!maker.has(argument))
    return {Number{Int{1}},
            maker.make(maker.workshop.reserve(ElementType::of(abi::Scalar::int64), {bins}), true)};
  const Array& weights = maker.numbers(argument);
  if (weights.shape() != maker.array(0).shape()) {
    refuse(ErrorKind::shape, "the weights have shape {}, but the array has {}",
           to_string(weights.shape()), to_string(maker.array(0).shape()));
  }
  return {weights, maker.make(maker.workshop.reserve(weights.type, {bins}), true)};
}

}  // namespace

Array make_histogram_edges(Maker& maker) {
  const ElementType wide = ElementType::of(abi::Scalar::float64),
                    type = maker.call.type.value_or(wide);
  if (type.is_record() || traits(type.scalar).kind != 'f')
    refuse(ErrorKind::type, "a histogram's edges are float32 or float64");
  std::vector<Argument> arguments{maker.make(maker.workshop.reserve(type, {length_of(maker, 2)}))};
  for (const Argument& bound : maker.call.arguments) {
    const auto* array = std::get_if<Array>(&bound);
    arguments.push_back(array ? maker.converted(*array, wide) : bound);
  }
  maker.launch(fmt::format("histogram_edges<{}>", cpp_name(type)), arguments);
  return std::get<Array>(arguments[0]);
}

Array make_histogram(Maker& maker) {
  const Array &array = reals(maker, 0), &edges = reals(maker, 1);
  if (edges.shape().size() != 1 || edges.shape()[0] < 2)
    refuse(ErrorKind::shape, "a histogram needs a row of at least 2 edges, not the shape {}",
           to_string(edges.shape()));
  const auto [weights, counts] = weights_and_counts(maker, 2, edges.shape()[0] - 1);
  const auto part = [&](const Slice& slice) { return indexed(edges, {slice}); };
  maker.launch(fmt::format("check_edges<{}>", cpp_name(edges.type)), {part({0, -1}), part({1})});
  maker.launch(fmt::format("histogram<{}, {}, {}>", cpp_name(array.type), cpp_name(edges.type),
                           cpp_name(counts.type)),
               {array, weights, edges, counts});
  return counts;
}

Array make_bincount(Maker& maker) {
  const Array& array = reals(maker, 0);
  if (traits(array.type.scalar).kind == 'f')
    refuse(ErrorKind::type, "bincount takes integers, not {}", array.type.name());
  const auto [weights, counts] = weights_and_counts(maker, 1, length_of(maker, 0));
  maker.launch(fmt::format("bincount<{}, {}>", cpp_name(array.type), cpp_name(counts.type)),
               {array, weights, counts});
  return counts;
}

}  // namespace gridloomd
