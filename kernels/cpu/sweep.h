// One CPU thread's loop over a box of points.
//
// Rows run through a loop that the compiler vectorises, in which no Near can reach an edge. Points
// near an edge take a second copy of the kernel, which vectorises only at constant edges.
// Accumulators' terms wait in a small buffer, so that they too are added a vector at a time.
#pragma once

#include "kernels/cpu/totals.h"
#include "kernels/pass/window.h"

namespace gridloom {

template <class Pass>
class Sweep {
 public:
  static GRIDLOOM_INLINE void run(const typename Pass::Arguments& given) {
    enter(given.header);
    const typename Pass::Arguments arguments = given;  // a copy, which no store can alias
    Terms terms;
    typename Pass::Totals totals{};
    Sweep sweep{arguments.header, arguments.words, terms, totals};
    sweep.template descend<0>({}, true);
    Pass::each_accumulator([&]<int I, class F>(Number<I>, F) {
      for (Int i = sweep.waiting; i < batch; ++i) get<I>(terms).at[i] = F::Total::neutral();
      get<I>(totals).add(get<I>(terms).at);
      F::within(arguments.header.partials) = get<I>(totals);
    });
  }

  static constexpr int batch = 256, rows_ahead = 2, lanes = 16;
  static constexpr int line_bytes = 64, read_ahead_bytes = 8192, least_aligned_points = 128;
  static constexpr int inner = Pass::inner;
  using Where = Position<Pass::axes>;

  template <class F>
  struct Buffer {
    using type = Nothing;
  };
  template <class F>
  requires F::accumulates struct Buffer<F> {
    struct alignas(line_bytes) type {
      typename F::Value at[batch];
    };
  };
  template <class... F>
  static Tuple<typename Buffer<F>::type...> buffers(List<F...>);
  using Terms = decltype(buffers(typename Pass::FieldList{}));

  template <int Depth>
  GRIDLOOM_INLINE void descend(Where where, bool inside) {
    constexpr int axis = Pass::template axis_at<Depth>;
    constexpr int radius = Pass::template radius<axis>;
    const Int first = header.first[axis], count = header.count[axis];
    const Int step = Pass::step(header, axis), limit = header.extent[axis] - radius;
    if constexpr (axis != inner) {
      for (Int i = 0; i < count; ++i) {
        const Int at = where.at[axis] = first + i * step;
        descend<Depth + 1>(where, inside && (radius == 0 || (at >= radius && at < limit)));
      }
    } else if constexpr (!Pass::has_windows) {
      row<true>(where, 0, count);
    } else {
      const auto before = [&](Int at) {
        return lesser(count, (greater(at - first, Int{0}) + step - 1) / step);
      };
      // Where the ends vectorise, each takes a whole vector.
      const Int margin =
          Pass::has_constant_edges && !Pass::stepped && radius > 1 && count >= 4 * lanes ? lanes
                                                                                         : 0;
      Int begin = inside ? before(radius) : count, end = before(limit);
      if (begin > 0) begin = greater(begin, lesser(margin, count));
      end = greater(begin, end < count ? lesser(end, count - margin) : end);
      if constexpr (Pass::axes >= 3 && !Pass::stepped) {
        where.at[inner] = first;
        fetch_leading_rows(typename Pass::FieldList{}, where, count);
      }
      row<true>(where, begin, end);
#pragma GCC unroll 1
      for (int side = 0; side < 2; ++side) row<false>(where, side ? end : 0, side ? count : begin);
    }
  }

  // Of the planes that a Near reads, only the last is new to the cache. Its short rows, and those
  // of the other arrays, come slowly among so many reads, unless they are asked for ahead.
  template <class P, int Word0, bool Narrow, abi::Edge... Edges>
  GRIDLOOM_INLINE void fetch_leading_row(Window<P, Word0, abi::Stride::unit, Narrow, Edges...> near,
                                         Where where, Int count) const {
    constexpr int planes = Pass::template axis_at<Pass::axes - 3>;
    where.at[planes] += near.radius(planes);
    fetch_row_ahead<P, Word0>(where, count);
  }
  template <class P, int Word0, abi::Start Start, bool Stores>
  GRIDLOOM_INLINE void fetch_leading_row(Element<P, Word0, abi::Stride::unit, Start, Stores>,
                                         Where where, Int count) const {
    if (Start == abi::Start::load) fetch_row_ahead<P, Word0>(where, count);
  }
  GRIDLOOM_INLINE void fetch_leading_row(auto, Where, Int) const {}
  template <class P, int Word0>
  GRIDLOOM_INLINE void fetch_row_ahead(Where where, Int count) const {
    using T = typename ElementOf<P>::type;
    where.at[Pass::template axis_at<Pass::axes - 2>] += rows_ahead;
    const char* const first =
        typename Pass::template Point<true>{header, words, where}
            .template anchor_address<T, abi::Stride::unit>(Word0, abi::read_word);
    prefetch(first, lesser<Int>(count * sizeof(T), read_ahead_bytes));
  }
  // Not by each(): g++ drops the call of a lambda that only prefetches.
  template <class... F>
  GRIDLOOM_INLINE void fetch_leading_rows(List<F...>, Where where, Int count) const {
    (fetch_leading_row(F{}, where, count), ...);
  }

  static GRIDLOOM_INLINE void prefetch(const char* first, Int bytes) {
    for (Int at = 0; at < bytes; at += line_bytes) __builtin_prefetch(first + at, 0, 3);
  }

  // Returns how many of these points to take now. Stores that straddle cache lines are slow, so a
  // run first goes to where a line starts. Memory would idle while terms are added, so it is read
  // ahead.
  GRIDLOOM_INLINE Int prepare(const typename Pass::template Point<true>& point, Int count) const {
    Int to_line = 0;
    each<Pass::fields>([&]<int I>(Number<I>) {
      using F = typename Pass::template FieldAt<I>;
      if constexpr (F::is_element) {
        constexpr Int size = sizeof(typename F::Held);
        if (const char* written = F::contiguous(point, abi::write_word))
          to_line = -Word(written) % line_bytes / size;
        const char* const read = F::contiguous(point, abi::read_word);
        if (Pass::partial_size > 0 && read) prefetch(read + read_ahead_bytes, batch * size);
      }
    });
    return to_line > 0 && Pass::partial_size == 0 ? to_line : count;
  }

  template <bool Inside>
  GRIDLOOM_INLINE void row(Where where, Int begin, Int end) {
    const Int first = header.first[inner], step = Pass::step(header, inner);
    while (begin < end) {
      where.at[inner] = first + begin * step;
      Int count = Pass::partial_size > 0 ? lesser(end - begin, batch - waiting) : end - begin;
      if (Inside && !Pass::stepped && count >= least_aligned_points)
        count = prepare({header, words, where}, count);
      const Int slot = waiting;
#pragma GCC ivdep
      for (Int i = 0; i < count; ++i) {
        where.at[inner] = first + (begin + i) * step;
        const typename Pass::template Point<Inside> point{header, words, where};
        typename Pass::Registers held;
        Pass::load(held, point);
        Pass::evaluate(held, totals, point);
        Pass::store(held, point);
        Pass::each_accumulator(
            [&]<int I>(Number<I>, auto) { get<I>(terms).at[slot + i] = get<I>(held).value; });
      }
      begin += count;
      if (Pass::partial_size > 0 && (waiting += count) == batch) {
        Pass::each_accumulator(
            [&]<int I>(Number<I>, auto) { get<I>(totals).add(get<I>(terms).at); });
        waiting = 0;
      }
    }
  }

  const abi::Header& header;
  const Word* words;
  Terms& terms;
  typename Pass::Totals& totals;
  Int waiting = 0;
};

}  // namespace gridloom

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GRIDLOOM_ENTRIES(name, Pass)                                                 \
  GRIDLOOM_EXPORT __attribute__((flatten)) void name(const Pass::Arguments* given) { \
    gridloom::Sweep<Pass>::run(*given);                                              \
  }                                                                                  \
  GRIDLOOM_EXPORT void name##_fold(const Pass::Arguments* given) { gridloom::fold<Pass>(*given); }
// NOLINTEND(bugprone-macro-parentheses)
