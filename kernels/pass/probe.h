// Has the optimiser say what a kernel can do.
//
// The kernel is called once, on values that the compiler knows nothing of. What it cannot rule out
// stays in the assembly, which the daemon reads: a fault, a printf, a loop, or a mark for each
// offset that may be read. A probe never runs. Include this first.
#pragma once

#define GRIDLOOM_PROBE
#include "kernels/pass/fields.h"
#include "kernels/prelude.h"

namespace gridloom {

template <class T>
struct Ints {
  int at[(sizeof(T) + 3) / 4];
};

// An unknown value, which leaves its mark only if something depends on it.
template <class T, int Mark = -1>
GRIDLOOM_INLINE T unknown() {
  Ints<T> ints;
  GRIDLOOM_UNROLL
  for (int& part : ints.at) {
    int seed;
    asm volatile("" : "=r"(seed));
    asm("/* gridloom-mark %2 */" : "=r"(part) : "r"(seed), "n"(Mark));
  }
  return from_bytes<T>(&ints);
}

template <class T>
GRIDLOOM_INLINE void keep(const T& value) {
  Ints<T> ints{};
  memcpy(&ints, &value, sizeof value);
  GRIDLOOM_UNROLL
  for (const int part : ints.at) asm volatile("" : : "r"(part));
}

template <class T, int Axes>
struct Neighbourhood {
  unsigned* footprint;

  GRIDLOOM_INLINE void fail(Position<Axes> offset) const {
    fail_access<Axes>(abi::FaultKind::offset, {}, offset);
  }

  GRIDLOOM_INLINE T read(Position<Axes> offset) const {
    GRIDLOOM_UNROLL
    for (int axis = 0; axis < lesser<int>(Axes, abi::stream_axes); ++axis) {
      const int distance = int(offset.at[axis]);
      if (distance != 0) *footprint |= 1U << (abi::offset_mark(axis, distance) & 31);
    }
    if (Axes > 2 && offset.at[0] != 0 && offset.at[Axes > 2] != 0)
      *footprint |= 1U << abi::diagonal_mark;
    return unknown<T>();
  }
};

// Stands in for parameter I, by its bare type.
template <int I, class T>
struct Probe {
  T value = unknown<T, I * abi::marks_per_parameter + abi::start_mark>();
  GRIDLOOM_INLINE T& argument() { return value; }
  GRIDLOOM_INLINE void finish(bool is_written) {
    if (is_written) keep(value);
  }
};

template <int I, class T>
struct Probe<I, Out<T>> {
  T value = zero<T>();
  GRIDLOOM_INLINE Out<T> argument() { return Out<T>(&value); }
  GRIDLOOM_INLINE void finish(bool) { keep(value); }
};

template <int I, class T, int... Radius>
struct Probe<I, Near<T, Radius...>> {
  unsigned footprint = 0;
  GRIDLOOM_INLINE Near<T, Radius...> argument() { return {{&footprint}}; }
  GRIDLOOM_INLINE void finish(bool) {
    each<abi::start_mark>([&]<int Bit>(Number<Bit>) {
      if (footprint >> Bit & 1) {
        asm volatile("/* gridloom-mark %0 */" : : "n"(I * abi::marks_per_parameter + Bit));
      }
    });
  }
};

template <int I>
struct Probe<I, Random> {
  GRIDLOOM_INLINE Random argument() { return {unknown<Word>(), unknown<Word>()}; }
  GRIDLOOM_INLINE void finish(bool) {}
};

template <int I, class T, class Total>
struct Probe<I, Accumulator<T, Total>> {
  Term<T> term{unknown<T>(), true};
  Total total = unknown<Total>();
  GRIDLOOM_INLINE Accumulator<T, Total> argument() { return {&term, &total}; }
  GRIDLOOM_INLINE void finish(bool) {
    keep(term.value);
    total.merge(unknown<Total>());
    keep(total);
  }
};

template <auto Kernel, class... P, int... I>
GRIDLOOM_INLINE void probe(List<P...>, Sequence<I...>) {
  Tuple<Probe<I, Bare<P>>...> probes;
  Kernel(lvalue(get<I>(probes).argument())...);
  (get<I>(probes).finish(same<P, Bare<P>&>), ...);
}

template <auto Kernel, class... P>
GRIDLOOM_INLINE void probe(List<P...> parameters) {
  probe<Kernel>(parameters, UpTo<sizeof...(P)>{});
}

}  // namespace gridloom

#ifdef __CUDACC_RTC__
// These have loops for huge arguments, which end whatever they are given.
#define GRIDLOOM_UNKNOWN(name)                                       \
  template <class T, class... More>                                  \
  GRIDLOOM_INLINE auto name(T x, More... more) {                     \
    gridloom::keep(exp(x) * exp(x + 1) * (1 + ... + more));          \
    return gridloom::unknown<decltype(exp(x) * (1 + ... + more))>(); \
  }                                                                  \
  namespace std {                                                    \
  using ::name;                                                      \
  }
GRIDLOOM_UNKNOWN(gridloom_unknown_sin)
GRIDLOOM_UNKNOWN(gridloom_unknown_cos)
GRIDLOOM_UNKNOWN(gridloom_unknown_tan)
GRIDLOOM_UNKNOWN(gridloom_unknown_fmod)
#define sin gridloom_unknown_sin
#define sinf gridloom_unknown_sin
#define cos gridloom_unknown_cos
#define cosf gridloom_unknown_cos
#define tan gridloom_unknown_tan
#define tanf gridloom_unknown_tan
#define fmod gridloom_unknown_fmod
#define fmodf gridloom_unknown_fmod
#define GRIDLOOM_FLATTEN
#else
#define GRIDLOOM_FLATTEN __attribute__((flatten))
#endif

#define GRIDLOOM_PROBE_ENTRY(kernel)                                      \
  GRIDLOOM_EXPORT GRIDLOOM_FLATTEN void gridloom_probe() {                \
    gridloom::probe<kernel>(decltype(gridloom::parameters_of(kernel)){}); \
  }
