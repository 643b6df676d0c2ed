// A floating-point sum whose bits do not depend on the order of its terms.
//
// The exponent range is cut into fixed bins of 48 bits. A term is rounded into one integer slice
// per bin, and integers add exactly. Only the bin of the largest term and the next one (float) or
// two (double) are kept. A term's slice in a bin is the same whichever bins are kept, so every
// order and grouping ends with the same integers, which are rounded once. Before that rounding, the
// error is below n * max|x| * 2^-48 for float and n * max|x| * 2^-96 for double.
#pragma once

#include "kernels/api/support.h"

namespace gridloom {

template <Floating T>
class BinnedSum {
 public:
  static GRIDLOOM_INLINE T neutral() { return 0; }

  template <int N>
  GRIDLOOM_INLINE void add(T (&terms)[N]) {
    Bits peak = 0;
    for (int i = 0; i < N; ++i) peak = greater(peak, magnitude(terms[i]));
    if (peak >= limit() || added_ > capacity - N) make_room(terms);
    added_ += N;

    const T scale = power_of_two(-lowest_exponent - bin_bits * top_);
    Word sums[bins] = {};
    for (int i = 0; i < N; ++i) {
      double rest = terms[i] * scale;
      GRIDLOOM_UNROLL
      for (int bin = 0; bin + 1 < bins; ++bin) {
        const double rounded = rest + rounder(bin);
        sums[bin] += from_bits<Word>(rounded);
        // For the last bin, taking this slice off and adding the next rounder are one exact step.
        rest += rounder(bin) + (bin + 2 == bins ? rounder(bin + 1) : 0) - rounded;
      }
      sums[bins - 1] += from_bits<Word>(rest);
    }
    GRIDLOOM_UNROLL
    for (int bin = 0; bin < bins; ++bin) {
      low_[bin] += Int(sums[bin] - N * from_bits<Word>(rounder(bin)));
    }
  }

  GRIDLOOM_INLINE void merge(BinnedSum other) {
    raise(other.top_);
    other.raise(top_);
    carry();
    other.carry();
    GRIDLOOM_UNROLL
    for (int bin = 0; bin < bins; ++bin) {
      low_[bin] += other.low_[bin];
      high_[bin] += other.high_[bin];
    }
    specials_ |= other.specials_;
  }

  T result() const {
    if (specials_ == plus_infinity) return from_bits<T>(infinity_bits);
    if (specials_ == minus_infinity) return -from_bits<T>(infinity_bits);
    if (specials_ != 0) return from_bits<T>(infinity_bits | Bits{1} << (fraction_bits - 1));

    Int digits[bins + 1];
    const bool negative = to_digits(1, digits) < 0;
    if (negative) to_digits(-1, digits);

    // The leading 63 bits, with the last one set if any are lost, round as the whole number does.
    Word leading = digits[0];
    int lost = 0;
    for (int i = 1; i <= bins; ++i) {
      int room = lost == 0 ? bin_bits : 0;
      while (room > 0 && leading >> (63 - room) != 0) --room;
      const int cut = bin_bits - room;
      leading = leading << room | digits[i] >> cut | ((digits[i] & ((Int{1} << cut) - 1)) != 0);
      lost += cut;
    }
    // Two factors, because one power of two may lie outside T's range.
    const int exponent = lowest_exponent + bin_bits * (top_ - bins + 1) + lost;
    const T size = T(leading) * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2);
    return negative ? -size : size;
  }

 private:
  static constexpr bool wide = sizeof(T) == 8;
  using Bits = typename Choose<wide, Int, int>::type;
  static constexpr int fraction_bits = wide ? 52 : 23;
  static constexpr int bias = wide ? 1023 : 127;
  static constexpr int lowest_exponent = 1 - bias - fraction_bits;
  static constexpr Bits infinity_bits = Bits{2 * bias + 1} << fraction_bits;

  static constexpr int bin_bits = 48;
  static constexpr int bins = wide ? 3 : 2;
  static constexpr int capacity = 1 << 15;  // terms that a limb takes between carries
  static constexpr int plus_infinity = 1, minus_infinity = 2;  // both together make NaN

  static GRIDLOOM_INLINE Bits magnitude(T x) {
    return from_bits<Bits>(x) & (infinity_bits | (infinity_bits - 1));
  }
  static GRIDLOOM_INLINE T power_of_two(int n) {
    return from_bits<T>(Bits{n + bias} << fraction_bits);
  }
  // Adding this rounds to the bin's unit, and leaves the slice in the low bits of the sum.
  static GRIDLOOM_INLINE double rounder(int bin) {
    return bin == 0 ? 0x1.8p52 : bin == 1 ? 0x1.8p4 : 0x1.8p-44;
  }
  // The least magnitude that the top bin cannot take.
  GRIDLOOM_INLINE Bits limit() const {
    return Bits{lesser(bin_bits * (top_ + 1) - fraction_bits, 2 * bias + 1)} << fraction_bits;
  }

  // Takes infinities and NaNs out of the terms, and moves the bins up to the largest that is left.
  template <int N>
  GRIDLOOM_INLINE void make_room(T (&terms)[N]) {
    Bits peak = 0;
    int specials = 0;
    for (int i = 0; i < N; ++i) {
      const bool finite = magnitude(terms[i]) < infinity_bits;
      specials |=
          finite ? 0 : (terms[i] < 0 ? 0 : plus_infinity) | (terms[i] > 0 ? 0 : minus_infinity);
      terms[i] = finite ? terms[i] : 0;
      peak = greater(peak, magnitude(terms[i]));
    }
    specials_ |= specials;
    raise((int(peak >> fraction_bits) + fraction_bits) / bin_bits);
    carry();
  }

  GRIDLOOM_INLINE void raise(int top) {
    GRIDLOOM_UNROLL
    for (int shift = 0; shift < bins; ++shift) {
      if (top_ + shift >= top) continue;
      GRIDLOOM_UNROLL
      for (int bin = bins - 1; bin > 0; --bin) {
        low_[bin] = low_[bin - 1];
        high_[bin] = high_[bin - 1];
      }
      low_[0] = high_[0] = 0;
    }
    top_ = greater(top_, top);
  }

  // A carry stays with its own bin, so that it is dropped when the bin is.
  GRIDLOOM_INLINE void carry() {
    GRIDLOOM_UNROLL
    for (int bin = 0; bin < bins; ++bin) {
      high_[bin] += low_[bin] >> bin_bits;
      low_[bin] &= (Int{1} << bin_bits) - 1;
    }
    added_ = 0;
  }

  // Writes sign * sum in base 2^48, and returns the leading digit, which alone may be negative.
  Int to_digits(int sign, Int (&digits)[bins + 1]) const {
    Int carried = 0;
    for (int bin = bins - 1; bin >= 0; --bin) {
      const Int digit = sign * low_[bin] + carried;
      digits[bin + 1] = digit & ((Int{1} << bin_bits) - 1);
      carried = (digit >> bin_bits) + sign * high_[bin];
    }
    return digits[0] = carried;
  }

  // Bin k, counted down from the top, holds high * 2^48 + low of its units.
  Int low_[bins] = {};
  Int high_[bins] = {};
  int top_ = bins - 1;
  int added_ = 0;
  int specials_ = 0;
};

}  // namespace gridloom
