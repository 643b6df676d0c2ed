// The exact sum of floats, rounded once. Being exact, it cannot depend on the order of its terms.
//
// A double has 29 bits more than a float, so most batches of terms add up in one without rounding,
// and so do most of those sums. What would be rounded is spilled instead: it is cut into slices
// that go to the digits of an integer as wide as a float's whole range.
#pragma once

#include "kernels/api/halve.h"
#include "kernels/api/sum_digits.h"

namespace gridloom {

class ExactSum {
 public:
  static GRIDLOOM_INLINE float neutral() { return 0; }

  template <int N>
  GRIDLOOM_INLINE void add(float (&terms)[N]) {
    if (double sum = terms[0]; N == 1 || add_up(terms, sum)) return keep(sum);
    spill(terms, span_of(terms));
  }

  // These two take a Table of cpu/columns.h.
  template <int Width>
  static GRIDLOOM_INLINE void add_columns(auto total_of, const auto& table) {
    add_up_columns<Width>(table, [&](int column, double sum, bool is_exact) {
      is_exact ? total_of(column).keep(sum) : table.add_column(column, total_of(column));
    });
  }
  // Calls give(column, sum, is_right), where a short cut finds what result() would.
  template <int Width>
  static GRIDLOOM_INLINE void sum_short_columns(const auto& table, auto give) {
    add_up_columns<Width>(table, [&](int column, double sum, bool is_exact) {
      give(column, float(sum), is_exact && sum == sum);
    });
  }

  GRIDLOOM_INLINE void merge(ExactSum other) {
    GRIDLOOM_UNROLL
    for (int i = 0; i < places; ++i) digits_[i] += other.digits_[i];
    Single::carry(digits_);
    keep(other.recent_);
  }

  float result() const {
    Int spilled = 0;
    GRIDLOOM_UNROLL
    for (const Int digit : digits_) spilled |= digit;
    if (spilled == 0 && recent_ == recent_) return float(recent_);
    ExactSum all = *this;
    const int specials = Double::specials_of(recent_);
    if (specials == 0) all.spill(recent_);
    return Single::nearest(all.digits_, Single::lowest_exponent, specials);
  }

 private:
  using Single = Format<float>;
  using Double = Format<double>;
  static constexpr int places = 7;  // enough for 2^59 of the largest float
  static constexpr int lanes = 32;  // enough sums at once to fill a CPU's vector units

  // The exponents of the highest and lowest bits that some numbers can have.
  struct Span {
    int highest, lowest;

    // Whether so many of them add up in a double without rounding. Beside an infinity or a NaN,
    // which no finite floats can give there, rounding does not matter.
    GRIDLOOM_INLINE bool adds_up(int count) const {
      return highest + 63 - leading_zeros(2 * count - 1) - lowest <= Double::fraction_bits ||
             highest > Single::bias;
    }
  };

  // Doubling drops the sign. Negating puts zeros first, and the least of the others last.
  struct Sizes {
    unsigned peak, least;

    GRIDLOOM_INLINE void note(float term) {
      peak = greater(peak, 2 * from_bits<unsigned>(term));
      least = greater(least, -2 * from_bits<unsigned>(term));
    }
    GRIDLOOM_INLINE Span span() const {
      constexpr int shift = Single::fraction_bits + 1;
      return {int(peak >> shift) - Single::bias,
              int(-least >> shift) - Single::bias - Single::fraction_bits};
    }
  };

  template <int N>
  static GRIDLOOM_INLINE Span span_of(const float (&terms)[N]) {
    Sizes sizes{};
    for (int i = 0; i < N; ++i) sizes.note(terms[i]);
    return sizes.span();
  }

  template <int Width>
  static GRIDLOOM_INLINE void add_up_columns(const auto& table, auto give) {
    double sums[Width];
    unsigned peaks[Width], leasts[Width];
    for (int column = 0; column < table.columns; ++column)
      sums[column] = peaks[column] = leasts[column] = 0;
    table.each_term([&](Int column, float term) GRIDLOOM_INLINED {
      Sizes sizes{peaks[column], leasts[column]};
      sizes.note(term);
      sums[column] += term, peaks[column] = sizes.peak, leasts[column] = sizes.least;
    });
    for (int column = 0; column < table.columns; ++column)
      give(column, sums[column], Sizes{peaks[column], leasts[column]}.span().adds_up(table.rows));
  }

  // Returns whether it has added the terms without rounding.
  template <int N>
  static GRIDLOOM_INLINE bool add_up(const float (&terms)[N], double& sum) {
#ifdef __CUDACC_RTC__
    // Sums that are rounded up and down agree only if both are exact.
    double below = sum = terms[0];
    GRIDLOOM_UNROLL
    for (int i = 1; i < N; ++i) {
      sum = __dadd_ru(sum, terms[i]);
      below = __dadd_rd(below, terms[i]);
    }
    return !(below < sum);
#else
    if (!span_of(terms).adds_up(N)) return false;
    constexpr int width = N % lanes == 0 ? lanes : 1;
    double sums[width];
    for (int lane = 0; lane < width; ++lane) {
      double own = terms[lane];
      GRIDLOOM_UNROLL
      for (int i = width; i < N; i += width) own += terms[i + lane];
      sums[lane] = own;
    }
    sum = halve<width>(sums, [](double a, double b) { return a + b; });
    return true;
#endif
  }

  GRIDLOOM_INLINE void keep(double sum) {
    const double both = recent_ + sum;
    // Taking off the larger is exact, so it shows a rounding. Infinities give NaN, and show none.
    const double first = both - sum - recent_, second = both - recent_ - sum;
    const bool is_rounded = first * first + second * second > 0;
    if (is_rounded) spill(recent_);
    recent_ = is_rounded ? sum : both;
  }

  GRIDLOOM_INLINE void spill(double sum) {
    const int highest = int(Double::magnitude(sum) >> Double::fraction_bits) - Double::bias;
    const double terms[] = {sum};
    spill(terms, {highest, highest - Double::fraction_bits});
  }

  template <class T, int N>
  GRIDLOOM_INLINE void spill(const T (&terms)[N], Span span) {
    constexpr bool is_long = N > lanes;
    // What is left of a float is a float. That saves a GPU registers, but costs a CPU conversions.
    typename Choose<is_long, double, T>::type rests[N];
    for (int i = 0; i < N; ++i) rests[i] = terms[i];
    const int last = place_of(span.lowest);
    // The last slice leaves nothing, which only in a long batch is worth code of its own.
#ifdef __CUDACC_RTC__
#pragma unroll 1
#endif
    for (int place = place_of(span.highest); place >= last + is_long; --place)
      slice<true>(rests, place);
    if (is_long) slice<false>(rests, last);
    Single::carry(digits_);
  }

  static GRIDLOOM_INLINE int place_of(int exponent) {
    return greater(exponent - Single::lowest_exponent, 0) / digit_bits;
  }

  // Moves the nearest multiple of a digit's unit from each term to that digit.
  template <bool Leaves, class T, int N>
  GRIDLOOM_INLINE void slice(T (&rests)[N], int place) {
    // Adding this rounds to the unit, and leaves the slice in the low bits of the sum.
    const double rounder = 1.5 * Double::power_of_two(Single::lowest_exponent + digit_bits * place +
                                                      Double::fraction_bits);
    Word slices = 0;
    for (int i = 0; i < N; ++i) {
      const double rounded = rests[i] + rounder;
      slices += from_bits<Word>(rounded);
      if (Leaves) rests[i] = T(rests[i] - (rounded - rounder));
    }
    slices -= N * from_bits<Word>(rounder);
    // An index that varies would take the digits out of a GPU's registers.
    GRIDLOOM_UNROLL
    for (int i = 0; i < places; ++i) digits_[i] += i == places - 1 - place ? Int(slices) : 0;
  }

  // The sum is that of both.
  double recent_ = 0;
  Int digits_[places] = {};
};

}  // namespace gridloom
