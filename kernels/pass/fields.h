// The fields of a pass: where the arguments of its calls come from, and where results go.
//
// For each point, a field loads a Held value into registers, binds it to the parameters that
// use it, and stores it. `Word0` is the field's first word in the pass's arguments.
#pragma once

#include "kernels/pass/planar.h"

namespace gridloom {

struct Nothing {};

// Elements that move together, in as few accesses as their size allows.
template <class T, int N>
struct alignas(greater<int>(alignof(T), lesser<int>(sizeof(T) * N & -(sizeof(T) * N), 16))) Pack {
  T at[N];
};

// One evaluation, at `shift` points along the march axis from `anchor`.
// `Inside` says that no Near reaches an edge; in a CPU's sweep, an end of the row.
template <int Axes, int Inner, int March, bool Inside>
struct Visit {
  static constexpr bool inside = Inside;
  const abi::Header& header;
  const Word* words;
  Position<Axes> anchor;
  Shift shift = 0;

  GRIDLOOM_INLINE int shift_on(int axis) const { return axis == March ? shift : 0; }

  GRIDLOOM_INLINE Position<Axes> point() const {
    Position<Axes> point = anchor;
    point.at[March] += shift;
    return point;
  }

  GRIDLOOM_INLINE void refine(Index<Axes>&) const {}

  GRIDLOOM_INLINE Int flat_point() const {
    return flat(point(), from_bytes<Position<Axes>>(header.extent));
  }

  GRIDLOOM_INLINE Caller caller(int call, int parameter) const {
    return Caller::at<Axes>({call, parameter, point()});
  }

  template <class T, abi::Stride Known>
  GRIDLOOM_INLINE Int stride(int word0, int which, int axis) const {
    const int first = word0 + abi::stride_word + (which == abi::write_word ? Axes : 0);
    if (axis != Inner || Known == abi::Stride::other) return words[first + axis];
    using enum abi::Stride;
    if constexpr (Known == planar) return Planar<Bare<T>>::width;
    return Int{sizeof(T)} * (Known == unit ? 1 : Known == reversed ? -1 : Known == two ? 2 : 0);
  }

  template <class T>
  GRIDLOOM_INLINE Int field_stride(int word0, int which) const {
    return Word(stride<T, abi::Stride::other>(word0, which, Inner - 1)) / Planar<Bare<T>>::fields;
  }

  template <class T, abi::Stride Known>
  GRIDLOOM_INLINE char* anchor_address(int word0, int which) const {
    char* address = reinterpret_cast<char*>(words[word0 + which]);
    GRIDLOOM_UNROLL
    for (int axis = 0; axis < Axes; ++axis) {
      address += anchor.at[axis] * stride<T, Known>(word0, which, axis);
    }
    return address;
  }

  template <class T, abi::Stride Known>
  GRIDLOOM_INLINE T* address(int word0, int which) const {
    return reinterpret_cast<T*>(anchor_address<T, Known>(word0, which) +
                                shift * stride<T, Known>(word0, which, March));
  }
};

// What a field does unless it says otherwise.
struct Passive {
  using Held = Nothing;
  using Total = Nothing;
  static constexpr bool accumulates = false;
  static constexpr bool is_element = false, is_index = false;
  static constexpr bool is_window = false, has_constant_edges = true;
  static constexpr bool scatters = false;
  static constexpr bool is_whole = false;
  static constexpr Size loaded_bytes = 0;  // of an element, along a row
  static constexpr int radius(int) { return 0; }
  static GRIDLOOM_INLINE void load(auto&, const auto&) {}
  static GRIDLOOM_INLINE void store(auto&, const auto&) {}
  static GRIDLOOM_INLINE void open(const abi::Header&, const Word*) {}
  static GRIDLOOM_INLINE void close(const abi::Header&, const Word*) {}
};

// A number or a struct of constants, which arrives as one word per field.
template <class T, int Word0>
struct Constant : Passive {
  struct Unpack {
    const Word* word;
    template <Field F>
    GRIDLOOM_INLINE operator F() const {
      return from_bytes<F>(word);
    }
  };
  template <int... I>
  static GRIDLOOM_INLINE T assemble(const Word* words, Sequence<I...>) {
    if constexpr (sizeof...(I) == 0) {
      return from_bytes<T>(words);
    } else {
      return T{Unpack{words + I}...};
    }
  }
  static GRIDLOOM_INLINE T bind(T*, Held&, Total&, const auto& visit, int, int) {
    return assemble(visit.words + Word0, UpTo<field_count<T>()>{});
  }
};

template <class P>
struct ElementOf {
  using type = P;
};
template <class T>
struct ElementOf<Out<T>> : ElementOf<T> {};
template <class T, int... Radius>
struct ElementOf<Near<T, Radius...>> : ElementOf<Bare<T>> {};

// What Near reads beyond a constant edge.
template <class T>
GRIDLOOM_INLINE T fill_at(const Word* words) {
  if constexpr (scalar_of<T>() == abi::Scalar::record) {
    return zero<T>();
  } else {
    return from_bytes<T>(words);
  }
}

// The point's own element of an array, for `T`, `T&` and `Out<T>`. Calls that share it may spell
// its type differently, as long and long long.
template <class P, int Word0, abi::Stride Known, abi::Start Start, bool Stores>
struct Element : Passive {
  using T = typename ElementOf<P>::type;
  using Held = T;
  // g++ does not vectorise the loads and stores of bools.
  using Stored = typename Choose<same<T, bool>, unsigned char, T>::type;
  static constexpr bool is_element = true;
  static constexpr Size loaded_bytes =
      Start == abi::Start::load && Known == abi::Stride::unit ? sizeof(T) : 0;

  // CPU: the point's address, if the field is read or written (as `which` asks) along a row.
  static GRIDLOOM_INLINE const char* contiguous(const auto& visit, int which) {
    const bool is_used = which == abi::write_word ? Stores : Start == abi::Start::load;
    return is_used && Known == abi::Stride::unit
               ? visit.template anchor_address<T, Known>(Word0, which)
               : nullptr;
  }

  // GPU: N points that lie side by side, in one access.
  template <int N>
  static GRIDLOOM_INLINE void load_pack(Pack<T, N>& held, const auto& visit) {
    if constexpr (Start == abi::Start::load && Known == abi::Stride::unit) {
      held =
          *reinterpret_cast<Pack<T, N>*>(visit.template address<T, Known>(Word0, abi::read_word));
    } else {
      load(held.at[0], visit);
      GRIDLOOM_UNROLL
      for (int i = 1; i < N; ++i) held.at[i] = held.at[0];
    }
  }
  template <int N>
  static GRIDLOOM_INLINE void store_pack(const Pack<T, N>& held, const auto& visit) {
    if constexpr (Stores) {
      *reinterpret_cast<Pack<T, N>*>(visit.template address<T, Known>(Word0, abi::write_word)) =
          held;
    }
  }

  static GRIDLOOM_INLINE void load(T& held, const auto& visit) {
    if constexpr (Start == abi::Start::zero) held = zero<T>();
    if constexpr (Start == abi::Start::load && Known == abi::Stride::planar) {
      held = Planar<T>::load(first_field(visit, abi::read_word),
                             visit.template field_stride<T>(Word0, abi::read_word));
    } else if constexpr (Start == abi::Start::load) {
      held = T(*visit.template address<Stored, Known>(Word0, abi::read_word));
    }
  }
  static GRIDLOOM_INLINE void store(T& held, const auto& visit) {
    if constexpr (Stores && Known == abi::Stride::planar) {
      Planar<T>::store(held, first_field(visit, abi::write_word),
                       visit.template field_stride<T>(Word0, abi::write_word));
    } else if constexpr (Stores) {
      store_element(visit.template address<Stored, Known>(Word0, abi::write_word), Stored(held));
    }
  }
  static GRIDLOOM_INLINE char* first_field(const auto& visit, int which) {
    return reinterpret_cast<char*>(visit.template address<T, Known>(Word0, which));
  }
  template <class U>
  static GRIDLOOM_INLINE U& bind(U*, T& held, Total&, const auto&, int, int) {
    return reinterpret_cast<U&>(held);
  }
  template <class U>
  static GRIDLOOM_INLINE Out<U> bind(Out<U>*, T& held, Total&, const auto&, int, int) {
    held = zero<T>();
    return Out<U>(reinterpret_cast<U*>(&held));
  }
};

template <class P>
struct Whereabouts : Passive {
  static constexpr bool is_index = true;

  static GRIDLOOM_INLINE P bind(P*, Held&, Total&, const auto& visit, int call, int parameter) {
    P index{{call, parameter, visit.point()},
            from_bytes<decltype(P::extents)>(visit.header.extent)};
    visit.refine(index);
    return index;
  }
};

// An accumulator, whose state lies at `Offset` in a partial result.
template <class P, int Word0, int Offset>
struct Reduction;

template <class T, class State, int Word0, int Offset>
struct Reduction<Accumulator<T, State>, Word0, Offset> : Passive {
  using P = Accumulator<T, State>;
  using Value = T;
  using Held = Term<T>;
  using Total = State;
  static constexpr bool accumulates = true;

  static GRIDLOOM_INLINE void load(Held& term, const auto&) { term = {Total::neutral(), false}; }
  static GRIDLOOM_INLINE P bind(P*, Held& term, Total& total, const auto&, int, int) {
    return {&term, &total};
  }

  static GRIDLOOM_INLINE Total& within(char* partial) {
    return *reinterpret_cast<Total*>(partial + Offset);
  }
  // Ends a fold. A worker that does not hold the result's element gets no address for it.
  static GRIDLOOM_INLINE void deliver(Total total, const abi::Header& header, const Word* words) {
    if (header.earlier) total.merge(within(header.earlier));
    if (header.merged) {
      within(header.merged) = total;
    } else if (T* result = reinterpret_cast<T*>(words[Word0 + abi::write_word])) {
      *result = total.result();
    }
  }
};

// An accumulator whose result nobody reads. The compiler drops what is added to it.
template <class P>
struct Ignored;
template <class T, class State>
struct Ignored<Accumulator<T, State>> : Passive {
  using P = Accumulator<T, State>;
  struct Held {
    Term<T> term{};
    State total{};
  };
  static GRIDLOOM_INLINE P bind(P*, Held& held, Total&, const auto&, int, int) {
    return {&held.term, &held.total};
  }
};

}  // namespace gridloom
