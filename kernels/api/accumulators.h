// Sum, Min, Max and Reduce.
//
// Each is backed by a Total, which starts empty and offers:
//   neutral()      a term that changes nothing
//   add(terms)     takes a whole array of terms at once, and may overwrite them
//   merge(other)   takes another Total
//   result()
// A kernel's add() only notes its term. The loop hands the terms of many points to the Total
// together, which keeps the kernel free of branches and lets both vectorise.
#pragma once

#include "kernels/api/binned_sum.h"
#include "kernels/api/exact_sum.h"
#include "kernels/api/halve.h"
#include "kernels/std/complex.h"
#include "kernels/std/limits.h"

namespace gridloom {

template <class T, class Op>
class Folded {
 public:
  static GRIDLOOM_INLINE T neutral() {
    if constexpr (requires { Op{}.identity(); }) {
      return Op{}.identity();
    } else {
      static_assert(
          requires { Op{}.identity; },
          "a reduction or a scan takes a struct with static T identity() and T operator()(T, T) "
          "const");
      return Op{}.identity;
    }
  }

  template <int N>
  GRIDLOOM_INLINE void add(T (&terms)[N]) {
    if constexpr (N >= 32 && requires { Op::may_outdo(value_, value_); }) {
      int matters = 0;
      for (const T& term : terms) matters |= Op::may_outdo(term, value_);
      if (!matters) return;
    }
    value_ = Op{}(value_, halve<N>(terms, Op{}));
  }
  GRIDLOOM_INLINE void merge(Folded other) { value_ = Op{}(value_, other.value_); }
  T result() const { return value_; }

 private:
  T value_ = neutral();
};

template <class T>
struct Adding {
  static GRIDLOOM_INLINE T identity() { return T{}; }
  GRIDLOOM_INLINE T operator()(T a, T b) const { return a + b; }
};

template <Floating T>
#ifdef GRIDLOOM_PROBE
using RealSum = Folded<T, Adding<T>>;  // the real ones have loops, which are known to end
#else
using RealSum = typename Choose<same<T, float>, ExactSum, BinnedSum>::type;
#endif

template <Floating T>
class ComplexSum {
 public:
  static GRIDLOOM_INLINE std::complex<T> neutral() { return {}; }

  template <int N>
  GRIDLOOM_INLINE void add(std::complex<T> (&terms)[N]) {
    T real[N], imag[N];
    for (int i = 0; i < N; ++i) {
      real[i] = terms[i].real();
      imag[i] = terms[i].imag();
    }
    real_.add(real);
    imag_.add(imag);
  }
  template <int Width>
  static GRIDLOOM_INLINE void add_columns(auto total_of, const auto& table) {
    RealSum<T>::template add_columns<Width>(
        [&](int column) -> auto& { return total_of(column).real_; },
        table.mapped([](std::complex<T> term) { return term.real(); }));
    RealSum<T>::template add_columns<Width>(
        [&](int column) -> auto& { return total_of(column).imag_; },
        table.mapped([](std::complex<T> term) { return term.imag(); }));
  }
  GRIDLOOM_INLINE void merge(ComplexSum other) {
    real_.merge(other.real_);
    imag_.merge(other.imag_);
  }
  std::complex<T> result() const { return {real_.result(), imag_.result()}; }

 private:
  RealSum<T> real_, imag_;
};

template <class T>
struct Multiplying {
  static GRIDLOOM_INLINE T identity() { return T(1); }
  GRIDLOOM_INLINE T operator()(T a, T b) const { return a * b; }
};

// NaN wins, as in NumPy. So that the order never matters, -0 is below +0 and all NaNs become one.
template <class T, bool Least>
struct Extreme {
  static GRIDLOOM_INLINE T identity() {
    using Limits = std::numeric_limits<T>;
    if constexpr (Floating<T>) return Least ? Limits::infinity() : -Limits::infinity();
    return Least ? Limits::max() : Limits::lowest();
  }
  GRIDLOOM_INLINE T operator()(T a, T b) const {
    const T best = Least ? lesser(a, b) : greater(a, b);
    if constexpr (Floating<T>) {
      const T tied = of_equals(a, b);
      return isnan(a) || isnan(b) ? std::numeric_limits<T>::quiet_NaN() : a == b ? tied : best;
    }
    return best;
  }
  static GRIDLOOM_INLINE T of_equals(T a, T b) {
    using Bits = SignedBits<T>;
    const Bits x = from_bits<Bits>(a), y = from_bits<Bits>(b);
    return from_bits<T>(Least ? x | y : x & y);
  }
};

// Complex numbers are ordered by real part, then by imaginary part, as in NumPy.
template <class T, bool Least>
struct Extreme<std::complex<T>, Least> {
  using Part = Extreme<T, Least>;
  static GRIDLOOM_INLINE std::complex<T> identity() { return {Part::identity(), Part::identity()}; }
  // Few batches hold a new extreme, and ruling that out vectorises.
  static GRIDLOOM_INLINE bool may_outdo(const std::complex<T>& z, std::complex<T> best) {
    return !(Least ? best.real() < z.real() : z.real() < best.real()) | isnan(z.imag());
  }
  GRIDLOOM_INLINE std::complex<T> operator()(std::complex<T> a, std::complex<T> b) const {
    const T nan = std::numeric_limits<T>::quiet_NaN();
    const T real = Part{}(a.real(), b.real()), tied = Part{}(a.imag(), b.imag());
    const T imag = a.real() == b.real() ? tied : a.real() == real ? a.imag() : b.imag();
    const bool has_nan = isnan(real) | isnan(tied);
    return {has_nan ? nan : real, has_nan ? nan : imag};
  }
};

template <class T>
struct SumOf {
  using type = Folded<T, Adding<T>>;
};
template <Floating T>
struct SumOf<T> {
  using type = RealSum<T>;
};
template <Floating T>
struct SumOf<std::complex<T>> {
  using type = ComplexSum<T>;
};

// The built-in operators, for any element type.
struct Plus {};
struct Times {};
struct Minimum {};
struct Maximum {};

template <class T, class Op>
struct OperatorFor {
  using type = Op;
};
template <class T>
struct OperatorFor<T, Plus> {
  using type = Adding<T>;
};
template <class T>
struct OperatorFor<T, Times> {
  using type = Multiplying<T>;
};
template <class T>
struct OperatorFor<T, Minimum> {
  using type = Extreme<T, true>;
};
template <class T>
struct OperatorFor<T, Maximum> {
  using type = Extreme<T, false>;
};

template <class T, class Op>
struct TotalFor {
  using type = Folded<T, typename OperatorFor<T, Op>::type>;
};
template <class T>
struct TotalFor<T, Plus> : SumOf<T> {};

// What one point has added so far.
template <class T>
struct Term {
  T value;
  bool present;
};

template <class T, class Total>
struct Accumulator {
  Term<T>* term;
  Total* total;

  GRIDLOOM_INLINE void add(const T& x) const {
    if (term->present) {
      T earlier[1] = {term->value};
      total->add(earlier);
    }
    *term = {x, true};
  }
};

template <class T, class Op>
using Reduce = Accumulator<T, typename TotalFor<T, Op>::type>;
template <class T>
using Sum = Reduce<T, Plus>;
template <class T>
using Min = Reduce<T, Minimum>;
template <class T>
using Max = Reduce<T, Maximum>;

// So that Scatter<T, N, Min<T>> means what it says.
template <class T, class Op>
struct OperatorFor<T, Accumulator<T, Folded<T, Op>>> {
  using type = Op;
};

}  // namespace gridloom
