// What the floating-point sums share: they hold integers in base 2^48, and round them once.
#pragma once

#include "kernels/api/support.h"

namespace gridloom {

inline constexpr int digit_bits = 48;
inline constexpr Int digit_mask = (Int{1} << digit_bits) - 1;

template <Floating T>
struct Format {
  static constexpr bool wide = sizeof(T) == 8;
  using Bits = SignedBits<T>;
  static constexpr int fraction_bits = wide ? 52 : 23;
  static constexpr int bias = wide ? 1023 : 127;
  static constexpr int lowest_exponent = 1 - bias - fraction_bits;
  static constexpr Bits infinity_bits = Bits{2 * bias + 1} << fraction_bits;
  static constexpr int plus_infinity = 1, minus_infinity = 2;  // both together make NaN

  static GRIDLOOM_INLINE Bits magnitude(T x) {
    return from_bits<Bits>(x) & (infinity_bits | (infinity_bits - 1));
  }
  static GRIDLOOM_INLINE T power_of_two(int n) {
    return from_bits<T>(Bits{n + bias} << fraction_bits);
  }
  static GRIDLOOM_INLINE int specials_of(T x) {
    if (magnitude(x) < infinity_bits) return 0;
    return (x < 0 ? 0 : plus_infinity) | (x > 0 ? 0 : minus_infinity);
  }

  // The T nearest to these digits, most significant first, in units of 2^exponent. Each may be
  // negative, or pass the base.
  template <int N>
  static GRIDLOOM_INLINE T nearest(Int (&digits)[N], int exponent, int specials) {
    if (specials == plus_infinity) return from_bits<T>(infinity_bits);
    if (specials == minus_infinity) return -from_bits<T>(infinity_bits);
    if (specials != 0) return from_bits<T>(infinity_bits | Bits{1} << (fraction_bits - 1));

    carry(digits);
    const bool negative = digits[0] < 0;
    GRIDLOOM_UNROLL
    for (Int& digit : digits) digit = negative ? -digit : digit;
    carry(digits);

    // The leading 63 bits, with the last one set if any are lost, round as the whole number does.
    Word leading = digits[0];
    int lost = 0;
    GRIDLOOM_UNROLL
    for (int i = 1; i < N; ++i) {
      const int room = lost == 0 ? lesser(leading_zeros(leading | 1) - 1, digit_bits) : 0;
      const int cut = digit_bits - room;
      leading = leading << room | digits[i] >> cut | ((digits[i] & ((Int{1} << cut) - 1)) != 0);
      lost += cut;
    }
    // Two factors, because one power of two may lie outside T's range.
    exponent += lost;
    const T size = T(leading) * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2);
    return negative ? -size : size;
  }

  // Leaves every digit but the first within the base.
  template <int N>
  static GRIDLOOM_INLINE void carry(Int (&digits)[N]) {
    GRIDLOOM_UNROLL
    for (int i = N - 1; i > 0; --i) {
      digits[i - 1] += digits[i] >> digit_bits;
      digits[i] &= digit_mask;
    }
  }
};

}  // namespace gridloom
