// The built-in operations that are ordinary kernels. `F` is the type of a user's function.
#pragma once

#include "kernels/algorithms/operators.h"
#include "kernels/algorithms/sparse.h"

namespace gridloom::builtin {

template <class T>
void assign(Out<T> target, T value) {
  target = value;
}

template <class To, class From>
GRIDLOOM_INLINE To cast(From x) {
  if constexpr (same<To, bool>) {
    return x != From{};
  } else if constexpr (same<From, bool> && Floating<To>) {  // which g++ would not vectorise
    using Bits = SignedBits<To>;
    return from_bits<To>(-Bits(x) & from_bits<Bits>(To(1)));
  } else {
    return To(x);
  }
}
template <class From, class T>
void convert(From x, Out<T> y) {
  y = cast<T>(x);
}

template <class T, class Wide>
void iota(Index<1> i, Out<T> y, Wide start, Wide step) {
  y = T(start + Wide(i[0]) * step);
}

template <class F, class... T>
void transform(Out<ResultOf<F, T...>> y, T... x) {
  y = F{}(x...);
}

template <class T, class Op>
void combine(T a, T b, Out<T> y) {
  y = typename OperatorFor<T, Op>::type{}(a, b);
}

// Never launched: it has the compiler try a comparator, and describe its type.
template <class T, class Less>
void compare(T a, Out<bool> y) {
  y = Less{}(a, a);
}

// The 64 bits at `Place` of an integer that sorts as the complex number does, from the lowest.
template <class T, int Place>
void complex_key(std::complex<T> z, Out<int64_t> key) {
  using Bits = SignedBits<T>;
  constexpr Bits most = std::numeric_limits<Bits>::max();
  const auto rank = [](T x) {
    const Bits bits = from_bits<Bits>(x);
    return is_nan(x) ? 0 : bits < 0 ? -(bits & most) : bits;
  };
  const int64_t high = nans(z) > 0 ? most - 3 + nans(z) : rank(z.real()),
                low = rank(is_nan(z.imag()) ? z.real() : z.imag());
  key = sizeof(T) == 4 ? int64_t((Word(high) << 32) + low) : Place == 0 ? low : high;
}

// `Rule` is one of those in operators.h.
template <class Rule, int N>
void seek(Index<N> i, typename Rule::Input x,
          Accumulator<typename Rule::Term, typename Rule::Total> total) {
  total.add(Rule::term(x, flat(i.site.point, i.extents)));
}
template <class Rule>
void fold(typename Rule::Input x, Accumulator<typename Rule::Term, typename Rule::Total> total) {
  total.add(Rule::term(x, 0));
}
template <class Rule>
void outcome(typename Rule::Term total, Out<typename Rule::Result> y) {
  y = Rule::outcome(total);
}

// Merges what the workers have found along the axes on which `y` has one element.
template <class Rule, int N>
void merge(Index<N> i, Whole<typename Rule::Total, N> parts, Out<typename Rule::Result> y) {
  Position<N> counts;
  each<N>([&]<int A>(Number<A>) { counts.at[A] = i.extent(A) == 1 ? parts.extent(A) : 1; });
  typename Rule::Total total{};
  for (Int part = 0; part < volume(counts); ++part) {
    const Position<N> offset = unflattened(part, counts);
    [&]<int... A>(Sequence<A...>)
        GRIDLOOM_INLINED { total.merge(parts((i[A] + offset.at[A])...)); }(UpTo<N>{});
  }
  y = Rule::outcome(total.result());
}

// A negative index counts from the end.
GRIDLOOM_INLINE int64_t wrapped(auto index, int64_t extent) {
  return index < 0 && int64_t(index) >= -extent ? index + extent : int64_t(index);
}
template <class I>
void wrap_index(I index, Out<int64_t> y, int64_t extent) {
  y = wrapped(index, extent);
}

// The element of `array` for a point. Indices give its first axes, and the range's last the rest.
template <int N, int M, int... J, int... A>
GRIDLOOM_INLINE auto element_at(const auto& array, const Index<N>& i, Sequence<J...>,
                                Sequence<A...>, auto... index) {
  return array(wrapped(index, array.extent(J))..., i[N - M + int(sizeof...(J)) + A]...);
}
template <class T, int N, int M, class... I>
void take(Index<N> i, Whole<T, M> array, Out<T> y, I... index) {
  y = element_at<N, M>(array, i, UpTo<sizeof...(I)>{}, UpTo<M - sizeof...(I)>{}, index...);
}
template <class T, int N, int M, class... I>
void put(Index<N> i, Scatter<T, M, Assign> array, T x, I... index) {
  element_at<N, M>(array, i, UpTo<sizeof...(I)>{}, UpTo<M - sizeof...(I)>{}, index...) = x;
}

template <class T, class I>
void put_one(Row<T> line, T x, I index) {
  line[wrapped(index, line.size())] = x;
}

// How many elements come before `x`, or with `After`, do not come after it.
template <bool After, class T>
GRIDLOOM_INLINE long rank_among(const Whole<T, 1>& sorted, T x) {
  const auto is_passed = [&](long at) GRIDLOOM_INLINED {
    return After ? !Ascending{}(x, sorted(at)) : Ascending{}(sorted(at), x);
  };
  long low = 0, left = sorted.extent(0);
  for (; left > 1; left -= left / 2) low += is_passed(low + left / 2 - 1) * (left / 2);
  return low + (left == 1 && is_passed(low));
}
template <class T, bool After>
void search(Whole<T, 1> sorted, T x, Out<int64_t> y) {
  y = rank_among<After>(sorted, x);
}
template <class T>
void contains(Whole<T, 1> sorted, T x, Out<bool> y) {
  const long last = sorted.extent(0) - 1;
  if (last >= 0) y = sorted(lesser(rank_among<false>(sorted, x), last)) == x;
}

template <class T>
void uniform(Out<T> y, Random random) {
  y = random.uniform<T>();
}
template <class T>
void normal(Out<T> y, Random random) {
  y = random.normal<T>();
}
template <class T>
void integers(Out<T> y, Random random, T least, T greatest) {
  const Word count = Word(greatest) - Word(least) + 1;
  y = T(Word(least) + (count == 0 ? random.uniform<Word>() : Word(random.below(count))));
}

// As numpy.linspace makes them. A range of one value is widened.
template <class T>
void histogram_edges(Index<1> i, Out<T> edge, double least, double greatest) {
  if (!isfinite(least) || !isfinite(greatest) || least > greatest)
    fail_assertion("a histogram's range must be finite, and must not fall", 0);
  const double widening = least == greatest ? 0.5 : 0, low = least - widening,
               high = greatest + widening;
  const long bins = i.extent(0) - 1;
  edge = T(i[0] == bins ? high : double(i[0]) * ((high - low) / double(bins)) + low);
}

template <class T>
void check_edges(T low, T high) {
  if (!(low <= high)) fail_assertion("a histogram's edges must rise", 0);
}

// The last bin includes its upper edge. Even bins are found by the first guess, or beside it.
template <class T, class Edge, class Weight>
void histogram(T element, Weight weight, Whole<Edge, 1> edges, Scatter<Weight, 1> counts) {
  using Common = decltype(element + Edge{});
  const Common x = element;
  const long bins = edges.extent(0) - 1;
  const Common first = edges(0), last = edges(bins);
  if (!(x >= first && x <= last)) return;
  long low = std::clamp<long>(long((x - first) * (Common(bins) / (last - first))), 0, bins - 1);
  if (x < edges(low) || (x >= edges(low + 1) && low + 1 < bins)) {
    low = 0;
    for (long high = bins; high - low > 1;)
      (x >= edges((low + high) / 2) ? low : high) = (low + high) / 2;
  }
  counts(low).add(weight);
}

template <class T, class Weight>
void bincount(T bin, Weight weight, Scatter<Weight, 1> counts) {
  counts(bin).add(weight);
}

// Rows of `a` by rows of `b`, which is transposed. Both are broadcast over the range.
template <class T>
void multiply(Row<const T> a, Row<const T> b, Out<T> y) {
  T sum{};
  for (long k = 0; k < a.size(); ++k) sum += a[k] * b[k];
  y = sum;
}

template <class T>
void add_row(Row<const T> parts, Out<T> y) {
  T sum{};
  for (const T part : parts) sum += part;
  y = sum;
}

// These end a scatter: into private cells, and into their owners'.
template <class S>
void merge_copies(Row<const typename S::Cell> copies, typename S::Cell& all) {
  for (const auto& cell : copies) all.merge(cell, Sharing::alone);
}
template <class S>
void settle_copies(Row<const typename S::Cell> copies, typename S::Element& element) {
  typename S::Cell all{};
  merge_copies<S>(copies, all);
  all.settle(element);
}
template <class S>
void settle(const typename S::Cell& cell, typename S::Element& element) {
  cell.settle(element);
}

}  // namespace gridloom::builtin
