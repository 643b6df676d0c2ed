// Random numbers that depend on a key and a position alone: Philox4x32-10 (Salmon et al., 2011).
//
// All else here is + - * /, sqrt and fma, so every device draws the same bits.
#pragma once

#include "kernels/api/sum_digits.h"
#include "kernels/std/math.h"

namespace gridloom {

class Random {
 public:
  GRIDLOOM_INLINE Random(Word key, Word position) : key_(key), position_(position) {}

  // For float and double, from 0 up to but not including 1. For an integer type, any of its values.
  template <Real T = double>
  GRIDLOOM_INLINE T uniform() {
    if constexpr (same<T, float>) return float(int(next() >> 8)) * 0x1p-24f;
    if constexpr (same<T, double>) return double(Int(uniform<Word>() >> 11)) * 0x1p-53;
    if constexpr (same<T, bool>) return next() >> 31;
    const Word first = next();
    return T(sizeof(T) == 8 ? first << 32 | next() : first);
  }

  // From 0 up to but not including `count`, with a bias of at most count / 2^64.
  GRIDLOOM_INLINE long below(Word count) {
    return long(static_cast<unsigned __int128>(uniform<Word>()) * count >> 64);
  }

  // With mean 0 and variance 1, by the method of Box and Muller.
  template <Floating T = double>
  GRIDLOOM_INLINE T normal() {
    const T radius = sqrt(-2 * logarithm(1 - uniform<T>()));
    return radius * sine(T(3.14159265358979323846) * (uniform<T>() - T(0.5)));
  }

 private:
  GRIDLOOM_INLINE unsigned next() {
    if (drawn_ % 4 == 0) refill();
    ++drawn_;
    const unsigned first = words_[0];
    for (int i = 0; i < 3; ++i) words_[i] = words_[i + 1];
    return first;
  }

  GRIDLOOM_INLINE void refill() {
    unsigned a = position_, b = position_ >> 32, c = drawn_ >> 2, d = drawn_ >> 34;
    GRIDLOOM_UNROLL
    for (unsigned round = 0; round < 10; ++round) {
      const Word left = Word{0xD2511F53} * a, right = Word{0xCD9E8D57} * c;
      a = unsigned(right >> 32) ^ b ^ (unsigned(key_) + round * 0x9E3779B9);
      c = unsigned(left >> 32) ^ d ^ (unsigned(key_ >> 32) + round * 0xBB67AE85);
      b = right;
      d = left;
    }
    words_[0] = a, words_[1] = b, words_[2] = c, words_[3] = d;
  }

  // Of a normal number. Its fraction f, within a factor of sqrt(2) of 1, has 2 atanh((f-1)/(f+1)).
  template <class T>
  static GRIDLOOM_INLINE T logarithm(T x) {
    using Bits = SignedBits<T>;
    constexpr int fraction_bits = Format<T>::fraction_bits;
    const Bits exponent = (from_bits<Bits>(x) - from_bits<Bits>(T(0.70710678))) >> fraction_bits;
    const T f = from_bits<T>(from_bits<Bits>(x) - (exponent << fraction_bits)),
            s = (f - 1) / (f + 1);
    T series = 0;
    GRIDLOOM_UNROLL
    for (int k = sizeof(T) == 8 ? 10 : 4; k >= 0; --k)
      series = fma(series, s * s, T(2) / T(2 * k + 1));
    return fma(T(exponent), T(0.69314718055994530942), s * series);
  }

  // Within a quarter turn of 0.
  template <class T>
  static GRIDLOOM_INLINE T sine(T x) {
    T series = 1;
    GRIDLOOM_UNROLL
    for (int k = sizeof(T) == 8 ? 10 : 6; k > 0; --k)
      series = fma(series, x * x * (T(-1) / T(2 * k * (2 * k + 1))), T(1));
    return x * series;
  }

  Word key_, position_, drawn_ = 0;
  unsigned words_[4] = {};
};

}  // namespace gridloom
