// What array expressions call, where NumPy's function is not C++'s own.
// server/program/calls/operations.cc lists them, and converts their operands to one type.
#pragma once

#include "kernels/elementwise/rows.h"
#include "kernels/elementwise/transcendental.h"

namespace gridloom::elementwise {

template <class T>
concept Complex = OneOf<T, complex<float>, complex<double>>;

template <class T>
constexpr bool is_signed = T(-1) < T(0);

// Without a branch, into which g++ would move the computing of `a` and `b`.
template <class T>
GRIDLOOM_INLINE T where(bool condition, T a, T b) {
#ifndef __CUDACC_RTC__
  if constexpr (Floating<T>) {
    using Bits = SignedBits<T>;
    const Bits mask = -Bits(condition);
    return from_bits<T>((from_bits<Bits>(a) & mask) | (from_bits<Bits>(b) & ~mask));
  }
#endif
  return condition ? a : b;
}

// Keeps a number in one of a GPU thread's own registers. It would otherwise be fetched anew for
// each point, after the calls that division and sqrt make for rare values.
GRIDLOOM_INLINE float in_register(float x) {
#ifdef __CUDACC_RTC__
  return from_bits<float>(from_bits<unsigned>(x) | threadIdx.x * threadIdx.y);  // y is always 0
#else
  return x;
#endif
}

template <class T>
GRIDLOOM_INLINE T abs(T x)
  requires Real<T>
{
  if constexpr (Floating<T>) {
    return ::fabs(x);
  } else {
    return x < T{} ? T(-x) : x;
  }
}
template <class T>
GRIDLOOM_INLINE T abs(complex<T> z) {
  return hypot(z.real(), z.imag());
}

template <class T>
GRIDLOOM_INLINE bool isinf(T x) {
  if constexpr (Complex<T>) {
    return elementwise::isinf(x.real()) | elementwise::isinf(x.imag());
  } else {
    return Floating<T> && abs(x) > std::numeric_limits<T>::max();
  }
}

template <class T>
GRIDLOOM_INLINE T sign(T x) {
  if constexpr (Complex<T>) {
    return x == T{} ? T{} : x / elementwise::abs(x);
  } else {
    return x > T{} ? T(1) : x < T{} ? T(-1) : x == T{} ? T{} : x;
  }
}

template <class T>
GRIDLOOM_INLINE T round(T x) {
  if constexpr (Complex<T>) {
    return {::rint(x.real()), ::rint(x.imag())};
  } else {
    return ::rint(x);
  }
}

template <class T>
GRIDLOOM_INLINE bool signbit(T x) {
  if constexpr (Floating<T>) {
    return from_bits<SignedBits<T>>(x) < 0;
  } else {
    return x < T{};
  }
}

GRIDLOOM_INLINE auto real(Real auto x) { return x; }
GRIDLOOM_INLINE auto real(Complex auto z) { return z.real(); }
GRIDLOOM_INLINE auto imag(Real auto x) { return decltype(x){}; }
GRIDLOOM_INLINE auto imag(Complex auto z) { return z.imag(); }
GRIDLOOM_INLINE auto conj(Real auto x) { return x; }
GRIDLOOM_INLINE auto conj(Complex auto z) { return std::conj(z); }

// The quotient is rounded down, so the remainder has the divisor's sign.
template <class T>
struct Division {
  T quotient, remainder;
};

// By 0, both are 0.
template <Integral T>
GRIDLOOM_INLINE Division<T> divided(T a, T b) {
#ifndef __CUDACC_RTC__
  // A CPU divides vectors of doubles, whose digits suffice here, but not of integers.
  if constexpr (sizeof(T) <= 4) {
    using Wide = typename Choose<same<T, unsigned>, unsigned, int>::type;
    const double exact = ::floor(double(a) / double(b + (b == 0)));
    const T quotient = T(Wide(where(exact == 0x1p31 && is_signed<T>, -exact, exact)));
    return {T(quotient * T(b != 0)), T((a - quotient * b) * T(b != 0))};
  }
#endif
  if (b == 0) return {};
  if (is_signed<T> && b == T(-1)) return {T(Word{} - Word(a)), 0};
  const T quotient = a / b, remainder = a % b;
  const bool borrows = remainder != 0 && (remainder < 0) != (b < 0);
  return {T(quotient - borrows), T(borrows ? remainder + b : remainder)};
}

// As fmod, which takes a step for each bit of the quotient.
template <Floating T>
GRIDLOOM_INLINE T truncated_remainder(T a, T b) {
  const T quotient = ::trunc(a / b);
  if (!(::fabs(quotient) < 1 / std::numeric_limits<T>::epsilon()) || isinf(b)) return ::fmod(a, b);
  // The quotient may have been rounded up to a whole number.
  const T rest = ::fma(-::fabs(quotient), ::fabs(b), ::fabs(a));
  return ::copysign(where(rest < 0, rest + ::fabs(b), rest), a);
}

template <Floating T>
GRIDLOOM_INLINE Division<T> divided(T a, T b) {
  const T remainder = truncated_remainder(a, b);
  if (b == 0) return {a / b, remainder};
  const bool borrows = (remainder != 0) & ((remainder < 0) != (b < 0));
  const T quotient = ::rint((a - remainder) / b) - T(borrows);
  return {quotient == 0 ? ::copysign(T{}, a / b) : quotient,
          ::copysign(where(borrows, remainder + b, remainder), b)};
}

// A negative power is rounded towards 0.
template <Integral T>
GRIDLOOM_INLINE T pow(T x, T power) {
  if (power < 0 && abs(x) != 1) return 0;
  Word result = 1, square = x;
  for (Word bits = Word(abs(power)) & ~Word{} >> (64 - 8 * sizeof(T)); bits != 0; bits >>= 1) {
    if (bits & 1) result *= square;
    square *= square;
  }
  return T(result);
}

template <class T>
GRIDLOOM_INLINE T shifted_left(T x, T count) {
  using Bits = typename Choose<sizeof(T) == 8, Word, unsigned>::type;
  return Bits(count) < 8 * sizeof(T) ? T(Bits(x) << count) : T{};
}
template <class T>
GRIDLOOM_INLINE T shifted_right(T x, T count) {
  return count >= 0 && count < T(8 * sizeof(T)) ? T(x >> count) : T(x < 0 ? -1 : 0);
}

template <class T>
GRIDLOOM_INLINE T logaddexp(T a, T b) {
  const T gap = where(a == b, T{}, abs(a - b));
  return where(a < b, b, a) + log1p(exp(-gap));
}

}  // namespace gridloom::elementwise
