// What a streaming stage passes for each kind of parameter.
//
// An operand is prepared for a whole patch, bound and unbound for each cell, and then finished.
#pragma once

#include "kernels/cuda/stream_rim.h"

namespace gridloom {

// Near reads an array in registers, with constant offsets. The probe has shown that none is too
// far.
template <class T, int Axes>
struct Neighbourhood {
  const T* centre;
  int strides[Axes];

  GRIDLOOM_INLINE void fail(Position<Axes>) const {}
  GRIDLOOM_INLINE T read(Position<Axes> offset) const {
    return [&]<int... A>(Sequence<A...>) {
      return centre[(... + (int(offset.at[A]) * strides[A]))];
    }(UpTo<Axes>{});
  }
};

constexpr bool mirrors(abi::Edge rule) {
  return rule == abi::Edge::edge || rule == abi::Edge::reflect || rule == abi::Edge::symmetric;
}

// Replaces the cells of a line that lie beyond an edge by their mirror images. `first` is the
// position of cell 0, and `Below` and `Above` are how many cells the line has around the patch's
// own.
template <abi::Edge Rule, int Length, int Below, int Above>
GRIDLOOM_INLINE void mirror(auto cell, int first, int extent) {
  using enum abi::Edge;
  if constexpr (mirrors(Rule)) {
    for_cells<Length, greater(Below, Above)>([&](int last_inside, int n) {
      const int inward = Rule == edge ? 0 : Rule == reflect ? n + 1 : n;
      const auto replace = [&](bool is_edge, int direction) {
        const int to = last_inside + direction * (n + 1), from = last_inside - direction * inward;
        if (lesser(to, from) >= 0 && greater(to, from) < Length)
          cell(to) = is_edge ? cell(from) : cell(to);
      };
      if (n < Below && last_inside < Length - Above) replace(first + last_inside == 0, -1);
      if (n < Above && last_inside >= Below) replace(first + last_inside == extent - 1, 1);
    });
  }
}

struct Unprepared {
  GRIDLOOM_INLINE void prepare(auto&, int) {}
  GRIDLOOM_INLINE void unbind(auto&, const auto&) {}
  GRIDLOOM_INLINE void finish(auto&) {}
};

// The cells of a value that a patch's points read. The compiler drops those that the kernel does
// not.
template <class Stream, abi::StageShape Of, abi::UseShape Use, bool Calm>
struct Surroundings : Unprepared {
  using Value = typename Stream::template ValueAt<Use.value>;
  using T = typename Value::T;
  static constexpr abi::ValueShape shape = Value::shape;
  static constexpr int R = Stream::R, C = Stream::C;
  static constexpr int P0 = Use.below[abi::planes], R0 = Use.below[abi::rows],
                       C0 = Use.below[abi::columns];
  static constexpr int depth = P0 + 1 + Use.above[abi::planes];
  static constexpr int height = R0 + R + Use.above[abi::rows];
  static constexpr int width = C0 + C + Use.above[abi::columns];

  T cells[depth][height][width];

  GRIDLOOM_INLINE void prepare(Stream& stream, int plane) {
    for_cells<depth, height>(
        [&](int p, int line) { gather(stream, plane, p - P0, line - R0, cells[p][line]); });
    if constexpr (Stream::shape.rim > 0 && shape.fill_word >= 0) {
      // What lies beyond an edge is loaded as zeros, unless it shares a pack with what does not.
      const abi::Span columns = stream.header.tiling[abi::columns].own;
      const bool zeros_do =
          sizeof(T) <= 8 &&
          (stream.words[shape.fill_word] |
           unsigned(columns.low | stream.header.tiling[abi::columns].extent) % C) == 0;
      rarely(!zeros_do & stream.is_near_edge(plane), [&] {
        GRIDLOOM_UNROLL
        for (int p = 0; p < depth; ++p)
          stream.template fill<shape, R0, C0>(cells[p], plane + p - P0);
      });
    }
    if constexpr (!Calm &&
                  mirrors(Use.edges[0]) + mirrors(Use.edges[1]) + mirrors(Use.edges[2]) > 0) {
      rarely(stream.is_near_edge(plane), [&] { apply_edges(stream, plane); });
    }
  }

  GRIDLOOM_INLINE void apply_edges(const Stream& stream, int plane) {
    const auto extent = [&](int axis) { return stream.header.tiling[axis].extent; };
    for_cells<depth, height>([&](int p, int r) {
      mirror<Use.edges[abi::columns], width, C0, width - C0 - C>(
          [&](int c) -> T& { return cells[p][r][c]; }, stream.column - C0, extent(abi::columns));
    });
    for_cells<depth, width>([&](int p, int c) {
      mirror<Use.edges[abi::rows], height, R0, height - R0 - R>(
          [&](int r) -> T& { return cells[p][r][c]; }, stream.row - R0, extent(abi::rows));
    });
    for_cells<height, width>([&](int r, int c) {
      mirror<Use.edges[abi::planes], depth, P0, depth - P0 - 1>(
          [&](int p) -> T& { return cells[p][r][c]; }, plane - P0, extent(abi::planes));
    });
  }

  // Row r of the plane at this offset, with the neighbouring lanes' cells at its ends.
  static GRIDLOOM_INLINE void gather(Stream& stream, int plane, int offset, int r,
                                     T (&line)[width]) {
    Pack<T, C> own, taken;
    const bool is_own_row = r >= 0 && r < R;
    if (is_own_row)
      own = from_bytes<Pack<T, C>>(stream.template plane_of<Use.value>(Of.lag - offset)[r]);
    if constexpr (shape.slots > 0) {
      if (!is_own_row) own = stream.template shared_row<shape, T>(plane + offset, r);
    }
#pragma unroll
    for (int i = 0; i < width; ++i) {
      const int c = i - C0, lanes = (c + 32 * C) / C - 32;
      if constexpr (Stream::shape.rim > 0) {
        if (i == 0 || c == lanes * C)
          taken = is_own_row && lanes == 0 ? own : load(stream, plane, offset, r, lanes);
        line[i] = taken.at[c - lanes * C];
      } else {
        line[i] = from_lane(lanes, own.at[c - lanes * C]);
      }
    }
  }

  static GRIDLOOM_INLINE Pack<T, C> load(Stream& stream, int plane, int offset, int r, int lanes) {
    if constexpr (shape.load_word < 0) {
      return zero<Pack<T, C>>();
    } else {
      constexpr int lead = Of.lag - shape.lag + Stream::shape.ahead + 1;  // of the value's cursor
      return stream.rim.template load<T>(
          stream, get<Use.value>(stream.planes).source, offset - lead, r, lanes * C,
          offset == 0 || within(plane + offset, stream.header.tiling[abi::planes].readable));
    }
  }
};

template <class Stream, class P, abi::StageShape Of, abi::UseShape Use, bool Calm,
          abi::UseKind = Use.kind>
struct Operand;

template <class Stream, class P, abi::StageShape Of, abi::UseShape Use, bool Calm>
struct Operand<Stream, P, Of, Use, Calm, abi::UseKind::constant> : Unprepared {
  GRIDLOOM_INLINE P bind(Stream& stream, const auto&) {
    return Constant<P, Use.word>::assemble(stream.words + Use.word, UpTo<field_count<P>()>{});
  }
};

template <class Stream, class P, abi::StageShape Of, abi::UseShape Use, bool Calm>
struct Operand<Stream, P, Of, Use, Calm, abi::UseKind::index> : Unprepared {
  GRIDLOOM_INLINE P bind(Stream&, const auto& spot) {
    return {{0, 0, spot.point()}, spot.extents()};
  }
};

template <class Stream, abi::StageShape Of, abi::UseShape Use, bool Calm>
struct Operand<Stream, Random, Of, Use, Calm, abi::UseKind::random> : Unprepared {
  GRIDLOOM_INLINE Random bind(Stream& stream, const auto& spot) {
    return {stream.words[Use.word], Word(flat(spot.point(), spot.extents()))};
  }
};

// A small array that repeats along some axes, straight from memory.
template <class Stream, class P, abi::StageShape Of, abi::UseShape Use, bool Calm>
struct Operand<Stream, P, Of, Use, Calm, abi::UseKind::broadcast> : Unprepared {
  GRIDLOOM_INLINE P bind(Stream& stream, const auto& spot) {
    const char* address = reinterpret_cast<const char*>(stream.words[Use.word + abi::read_word]);
    GRIDLOOM_UNROLL
    for (int axis = 0; axis < abi::stream_axes; ++axis) {
      if (Use.edges[axis] == abi::Edge::open) continue;  // it repeats
      const int at = lesser(greater(spot.position(axis), spot.place(abi::place_low, axis)),
                            spot.place(abi::place_high, axis) - 1);
      address += (at - spot.place(abi::place_origin, axis)) *
                 stream.word_on(Use.word + abi::stride_word, axis);
    }
    return read_only(reinterpret_cast<const P*>(address));
  }
};

// One element, which a shifted view may take from a neighbour.
template <class Stream, class P, abi::StageShape Of, abi::UseShape Use, bool Calm>
struct Operand<Stream, P, Of, Use, Calm, abi::UseKind::point>
    : Surroundings<Stream, Of, Use, Calm> {
  GRIDLOOM_INLINE P bind(Stream&, const auto& spot) {
    return from_bits<P>(this->cells[0][spot.r][spot.c]);
  }
};

template <class Stream, class P, abi::StageShape Of, abi::UseShape Use, bool Calm>
struct Operand<Stream, P, Of, Use, Calm, abi::UseKind::window>
    : Surroundings<Stream, Of, Use, Calm> {
  GRIDLOOM_INLINE P bind(Stream&, const auto& spot) {
    using Cells = Surroundings<Stream, Of, Use, Calm>;
    auto& cells = this->cells;
    using T = typename ElementOf<P>::type;
    P near{{reinterpret_cast<const T*>(&cells[Cells::P0][Cells::R0 + spot.r][Cells::C0 + spot.c])}};
    if constexpr (Stream::along(abi::planes) >= 0)
      near.around.strides[0] = Cells::height * Cells::width;
    if constexpr (Stream::along(abi::rows) >= 0) near.around.strides[P::axes - 2] = Cells::width;
    near.around.strides[P::axes - 1] = 1;
    return near;
  }
};

// Only real calls count. A kernel that adds twice reaches the total itself, so it gets a copy.
template <class Stream, class T, class Total, abi::StageShape Of, abi::UseShape Use, bool Calm>
struct Operand<Stream, Accumulator<T, Total>, Of, Use, Calm, abi::UseKind::accumulate>
    : Unprepared {
  Term<T> term;
  Total trial{};
  T terms[Stream::R * Stream::C];

  GRIDLOOM_INLINE Accumulator<T, Total> bind(Stream& stream, const auto&) {
    term = {Total::neutral(), false};
    if constexpr (Use.word >= 0) trial = get<Use.word>(stream.totals);
    return {&term, &trial};
  }
  GRIDLOOM_INLINE void unbind(Stream& stream, const auto& spot) {
    terms[spot.r * Stream::C + spot.c] = spot.is_real() ? term.value : Total::neutral();
    if constexpr (Use.word >= 0) {
      if (spot.is_real()) get<Use.word>(stream.totals) = trial;
    }
  }
  GRIDLOOM_INLINE void finish(Stream& stream) {
    if constexpr (Use.word >= 0) get<Use.word>(stream.totals).add(terms);
  }
};

// `T&` and `Out<T>`.
template <class Stream, class P, abi::StageShape Of, abi::UseShape Use, bool Calm,
          abi::UseKind Kind>
struct Operand : Unprepared {
  GRIDLOOM_INLINE decltype(auto) bind(Stream& stream, const auto& spot) {
    auto& result = stream.template plane_of<Use.result>(Of.lag)[spot.r][spot.c];
    if constexpr (Kind == abi::UseKind::update && Use.value >= 0) {
      result = from_bits<Bare<decltype(result)>>(
          stream.template plane_of<Use.value>(Of.lag)[spot.r][spot.c]);
    } else {
      result = zero<Bare<decltype(result)>>();
    }
    if constexpr (Kind == abi::UseKind::out) {
      return P(&result);
    } else {
      return (result);
    }
  }
};

}  // namespace gridloom
