// A Scatter's cells for floating-point sums, whose bits do not depend on the order of the updates.
#pragma once

#include "kernels/api/cells.h"

namespace gridloom {

// A floating-point sum. Terms are cut into integer slices of 24 bits at fixed levels, and the
// survey finds the highest level that any reaches. It keeps that and the next few, in a ring.
template <Floating T>
struct SumCell {
  static constexpr bool surveys = true;
  static constexpr int kept = sizeof(T) == 8 ? 4 : 3, slice_bits = digit_bits / 2;
  using F = Format<T>;

  unsigned top;  // the level above the highest
  unsigned specials;
  Word slices[kept];

  GRIDLOOM_INLINE void survey(T x, Word, Sharing sharing) {
    if (fits_alone(x, sharing)) return;
    const unsigned reach = lowest_bit(x) + F::fraction_bits;
    if (reach >= slice_bits * peek(&top) && x != 0 && F::specials_of(x) == 0)
      raise(reach / slice_bits + 1, sharing);
  }
  GRIDLOOM_INLINE void add(T x, Word, Sharing sharing) {
    if (fits_alone(x, sharing)) return add_alone(x);
    if (F::specials_of(x) != 0) return note(F::specials_of(x), sharing);
    // In units of the top slice. Two factors, because one power of two may lie outside the range.
    const int above = top, exponent = -F::lowest_exponent - slice_bits * (above - 1);
    double rest = x * Format<double>::power_of_two(exponent >> 1) *
                  Format<double>::power_of_two(exponent - (exponent >> 1));
    int parts[kept];
    GRIDLOOM_UNROLL
    for (int& part : parts) {
      part = int(rest);
      rest = (rest - part) * (1 << slice_bits);
    }
    add_with_peers(this, parts, [&](int i, int amount) GRIDLOOM_INLINED {
      if (sharing == Sharing::alone || amount != 0)
        atomic_add(&slices[unsigned(above + kept - 1 - i) % kept], Word(Int{amount}), sharing);
    });
  }
  GRIDLOOM_INLINE void merge(const SumCell& other, Sharing sharing) {
    raise(other.top, sharing);
    note(other.specials, sharing);
    for (int level = int(top) - kept; level < int(top); ++level) {
      const Word slice = other.slice_at(level);
      if (slice != 0) atomic_add(&slices[unsigned(level) % kept], slice, sharing);
    }
  }
  GRIDLOOM_INLINE SumCell emptied() const { return {top}; }
  GRIDLOOM_INLINE void settle(T& element) const {
    if (top == 0 && specials == 0) return;
    Int digits[3] = {};
    GRIDLOOM_UNROLL
    for (int i = 0; i < kept; ++i) {
      const Int slice = slice_at(int(top) - 1 - i);
      digits[i / 2 + 1] +=
          i % 2 ? slice & digit_mask : (slice & ((1 << slice_bits) - 1)) << slice_bits;
      digits[i / 2] += slice >> (i % 2 ? digit_bits : slice_bits);
    }
    element += F::nearest(digits, F::lowest_exponent + slice_bits * (int(top) - 4), specials);
  }

#ifndef __CUDACC_RTC__
  // For a CPU's thread with cells of its own. Most cells have the same top, so it cuts a vector of
  // terms at a time for the first's.
  template <int N>
  static GRIDLOOM_INLINE void add_each(SumCell* const (&cells)[N], const T (&terms)[N], Int count) {
    const unsigned top = cells[0]->top;
    const Scale& scale = scales[top];
    alignas(64) Word cut[N][2];  // four ints each, in the order of a cell's last four words
    Int misfits = 0;
    each<kept>([&]<int Highest>(Number<Highest>) GRIDLOOM_INLINED {
      if (Highest != (top + kept - 1) % kept) return;
      const double first = scale.first, second = scale.second[4 - kept + Highest];
      for (int i = 0; i < N; ++i) {
        misfits |= !(::fabs(double(terms[i])) < scale.limit);
        double scaled = terms[i] * first * second, above = 0;
        Word pairs[2] = {};
        each<kept>([&]<int I>(Number<I>) GRIDLOOM_INLINED {
          const double down_to = ::trunc(scaled);
          constexpr int place = 4 - kept + (Highest + kept - I) % kept;
          pairs[place / 2] |= (as_slice(down_to - above) & ~0U) << place % 2 * 32;
          above = down_to * (1 << slice_bits), scaled *= 1 << slice_bits;
        });
        cut[i][0] = pairs[0], cut[i][1] = pairs[1];
      }
    });
    const unsigned cut_for = misfits ? ~0U : top;
#pragma GCC unroll 4
    for (Int i = 0; i < count; ++i) {
      SumCell& cell = *cells[i];
      if (__builtin_expect(cell.top == cut_for, true)) {
        using Ints = int __attribute__((vector_size(16)));
        using Words = Int __attribute__((vector_size(32), aligned(8)));
        reinterpret_cast<Words*>(&cell + 1)[-1] +=
            __builtin_convertvector(*reinterpret_cast<Ints*>(cut[i]), Words);
      } else {
        cell.survey(terms[i], 0, Sharing::alone);
        cell.add(terms[i], 0, Sharing::alone);
      }
    }
  }
#endif

 private:
#ifdef __CUDACC_RTC__
  GRIDLOOM_INLINE bool fits_alone(T, Sharing) const { return false; }
  GRIDLOOM_INLINE void add_alone(T) {}
#else
  // A CPU's thread with cells of its own cuts all slices at once, by factors that it looks up.
  struct Scale {
    double limit, first, second[4];  // the last for the cell's last four words
  };
  static constexpr auto scales = [] {
    const auto power = [](int exponent) { return __builtin_ldexp(1, exponent); };
    std::array<Scale, (2 * F::bias + F::fraction_bits) / slice_bits + 2> all{{{power(-1074)}}};
    for (int above = 1; above < int(all.size()); ++above) {
      const int exponent = -F::lowest_exponent - slice_bits * (above - 1);
      all[above] = {slice_bits - exponent > 1023 ? __builtin_inf() : power(slice_bits - exponent),
                    power(exponent >> 1)};
      for (int i = 0; i < kept; ++i)
        all[above].second[4 - kept + (above + kept - 1 - i) % kept] =
            power(exponent - (exponent >> 1) + slice_bits * i);
    }
    return all;
  }();

  GRIDLOOM_INLINE bool fits_alone(T x, Sharing sharing) const {
    return __builtin_expect(sharing == Sharing::alone && ::fabs(double(x)) < scales[top].limit,
                            true);
  }
  static GRIDLOOM_INLINE Word as_slice(double whole) {
    constexpr double rounder = 0x1.8p52;
    return from_bits<Word>(whole + rounder) - from_bits<Word>(rounder);
  }
  GRIDLOOM_INLINE void add_alone(T x) {
    constexpr double unit = 1 << slice_bits;
    const Scale& scale = scales[top];
    const double scaled = x * scale.first;
    Word* const words = reinterpret_cast<Word*>(this + 1) - 4;
#pragma GCC ivdep
#pragma GCC unroll 1
    for (int i = 0; i < 4; ++i) {
      const double down_to = ::trunc(scaled * scale.second[i]);
      words[i] += as_slice(down_to - ::trunc(down_to / unit) * unit);
    }
  }
#endif

  // Counted from the lowest that the type has.
  static GRIDLOOM_INLINE int lowest_bit(T x) {
    return greater(int(F::magnitude(x) >> F::fraction_bits), 1) - 1;
  }
  GRIDLOOM_INLINE Word slice_at(int level) const {
    return level >= 0 && level < int(top) ? slices[unsigned(level) % kept] : 0;
  }
  // Nothing is being added meanwhile, so whoever raises the top clears the new levels.
  GRIDLOOM_INLINE void raise(unsigned level, Sharing sharing) {
    for (unsigned old = raise_to(&top, level, sharing), i = 1; i <= kept && old + i <= level; ++i)
      slices[(level - i) % kept] = 0;
  }
  GRIDLOOM_INLINE void note(unsigned found, Sharing sharing) {
    for (unsigned seen = peek(&specials); (seen | found) != seen;)
      seen = compare_and_swap(&specials, seen, seen | found, sharing);
  }
};

template <Floating T>
struct ComplexCell {
  static constexpr bool surveys = true;
  SumCell<T> real, imag;

  GRIDLOOM_INLINE void survey(std::complex<T> z, Word, Sharing sharing) {
    real.survey(z.real(), 0, sharing);
    imag.survey(z.imag(), 0, sharing);
  }
  GRIDLOOM_INLINE void add(std::complex<T> z, Word, Sharing sharing) {
    real.add(z.real(), 0, sharing);
    imag.add(z.imag(), 0, sharing);
  }
  GRIDLOOM_INLINE void merge(const ComplexCell& other, Sharing sharing) {
    real.merge(other.real, sharing);
    imag.merge(other.imag, sharing);
  }
  GRIDLOOM_INLINE ComplexCell emptied() const { return {real.emptied(), imag.emptied()}; }
  GRIDLOOM_INLINE void settle(std::complex<T>& element) const {
    T x = element.real(), y = element.imag();
    real.settle(x);
    imag.settle(y);
    element = {x, y};
  }
};

template <Floating T>
struct CellOf<T, Adding<T>> {
  using type = SumCell<T>;
};
template <Floating T>
struct CellOf<std::complex<T>, Adding<std::complex<T>>> {
  using type = ComplexCell<T>;
};

}  // namespace gridloom
