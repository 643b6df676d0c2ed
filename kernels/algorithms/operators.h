// Users' functions and the built-in operators, as the algorithms take them.
#pragma once

#include "kernels/prelude.h"

namespace gridloom::builtin {

// A record whose fields do not matter.
template <int Size>
class alignas(Size % 8 == 0   ? 8
              : Size % 4 == 0 ? 4
                              : 1) Bytes {
  char bytes_[Size];
};

// decltype(callable<NAME>()) is a type whose objects can be called, whether NAME is that already or
// a function.
template <auto Function>
struct Calling {
  GRIDLOOM_INLINE auto operator()(const auto&... x) const { return Function(x...); }
};
template <auto Function>
Calling<Function> callable();
template <class F>
F callable();

template <class F, class... T>
using ResultOf = Bare<decltype(F{}(*static_cast<T*>(nullptr)...))>;

// The type of the argument at `I`, which is how a user's struct gets its name here.
template <class R, class... P>
List<P...> arguments_of(R (*)(P...));
template <class R, class C, class... P>
List<P...> arguments_of(R (C::*)(P...) const);
template <class R, class C, class... P>
List<P...> arguments_of(R (C::*)(P...));
template <auto Function>
auto arguments_of(Calling<Function>) -> decltype(arguments_of(Function));
template <class F>
auto arguments_of(F) -> decltype(arguments_of(&F::operator()));
template <class F, int I>
using ArgumentOf = decltype(parameter_at<I>(arguments_of(F{})));

GRIDLOOM_INLINE bool is_nan(const auto& x) { return x != x; }  // NOLINT(misc-redundant-expression)

// Complex numbers are sorted first by which of their parts are NaN.
template <class T>
GRIDLOOM_INLINE int nans(std::complex<T> z) {
  return 2 * isnan(z.real()) + isnan(z.imag());
}

// NumPy's order, with NaN last.
struct Ascending {
  template <Real T>
  GRIDLOOM_INLINE bool operator()(T a, T b) const {
    return (a < b) | (is_nan(b) & !is_nan(a));
  }
  template <class T>
  GRIDLOOM_INLINE bool operator()(std::complex<T> a, std::complex<T> b) const {
    const bool by_parts = (a.real() < b.real()) | (!(b.real() < a.real()) & (a.imag() < b.imag()));
    return nans(a) < nans(b) + by_parts;
  }
};

template <class Less>
struct Reversed {
  GRIDLOOM_INLINE bool operator()(const auto& a, const auto& b) const { return Less{}(b, a); }
};

// As fmin and fmax: a NaN counts only where there is nothing else.
template <class T, bool Least>
struct ExtremeNumber {
  static GRIDLOOM_INLINE T identity() {
    if constexpr (Integral<T>) {
      return Extreme<T, Least>::identity();
    } else {
      return T(std::numeric_limits<float>::quiet_NaN());
    }
  }
  GRIDLOOM_INLINE T operator()(T a, T b) const {
    if constexpr (Floating<T>) {
      const T best = (Least ? b < a : a < b) | (is_nan(a) & !is_nan(b)) ? b : a;
      return a == b ? Extreme<T, Least>::of_equals(a, b) : best;
    }
    return is_nan(b) ? a : is_nan(a) ? b : Extreme<T, Least>{}(a, b);
  }
};
struct LeastNumber {};
struct GreatestNumber {};

// ---- Rules of reductions: what an element adds, and what the total comes to ----

template <class T, class U, class Op>
struct Folding {
  using Input = T;
  using Term = U;
  using Result = U;
  using Total = typename TotalFor<U, Op>::type;
  static GRIDLOOM_INLINE U term(T x, Int) { return U(x); }
  static GRIDLOOM_INLINE U outcome(U total) { return total; }
  static GRIDLOOM_INLINE bool may_change(const Total& total, U later)
    requires(Floating<U> && (same<Op, Minimum> || same<Op, Maximum>))
  {
    // Of two zeros, the sign decides.
    return !(same<Op, Minimum> ? total.result() < later : later < total.result());
  }
};

struct Nonzero {
  template <class T>
  GRIDLOOM_INLINE bool operator()(T x) const {
    return x != T{};
  }
};

template <class T, class Predicate>
struct Counting : Folding<T, int64_t, Plus> {
  static GRIDLOOM_INLINE int64_t term(T x, Int) { return bool(Predicate{}(x)); }
};

template <class T>
struct Found {
  T value;
  int64_t at;
};

// The first of the elements that none comes before.
template <class T, class Before>
struct Seeking {
  class Total {
   public:
    static GRIDLOOM_INLINE Found<T> neutral() { return {zero<T>(), INT64_MAX}; }

    // CPU: field by field, since g++ keeps a struct with padding in memory to copy it whole.
    static GRIDLOOM_INLINE void put(Found<T>& slot, const Found<T>& term) {
      slot.value = term.value, slot.at = term.at;
    }

    // Few batches hold a new best, and ruling that out vectorises.
    template <int N>
    GRIDLOOM_INLINE void add(Found<T> (&terms)[N]) {
      int may_win = best_.at == INT64_MAX;
      for (int i = 0; i < N; ++i) {
        may_win |= !is_plain || (Before{}(terms[i].value, best_.value) | (terms[i].at < best_.at));
      }
      if (!may_win) return;
      for (int i = 0; i < N; ++i) take(terms[i]);
    }
    GRIDLOOM_INLINE void merge(Total other) { take(other.best_); }
    Found<T> result() const { return best_; }

   private:
    // A user's comparator never sees the neutral term.
    static constexpr bool is_plain = requires { Before::is_plain; };

    GRIDLOOM_INLINE void take(Found<T> other) {
      const Found<T> first = other.at < best_.at ? other : best_,
                     second = other.at < best_.at ? best_ : other;
      best_ = second.at != INT64_MAX && Before{}(second.value, first.value) ? second : first;
    }

    Found<T> best_ = neutral();
  };
  using Input = T;
  using Term = Found<T>;
  using Result = int64_t;

  static GRIDLOOM_INLINE Term term(T x, Int at) { return {x, at}; }
  static GRIDLOOM_INLINE int64_t outcome(Term total) { return total.at; }
  static GRIDLOOM_INLINE bool may_change(const Total& total, Term later)
    requires(Before::is_plain)
  {
    return Before{}(later.value, total.result().value);
  }
};

// As in NumPy, a NaN is both the least and the greatest.
template <class Less>
struct NanFirst {
  static constexpr bool is_plain = true;
  GRIDLOOM_INLINE bool operator()(const auto& a, const auto& b) const {
    return (!is_nan(b)) & (is_nan(a) | Less{}(a, b));
  }
};

}  // namespace gridloom::builtin

namespace gridloom {

template <class T>
struct OperatorFor<T, builtin::LeastNumber> {
  using type = builtin::ExtremeNumber<T, true>;
};
template <class T>
struct OperatorFor<T, builtin::GreatestNumber> {
  using type = builtin::ExtremeNumber<T, false>;
};

}  // namespace gridloom
