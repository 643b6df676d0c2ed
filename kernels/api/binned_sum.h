// A sum of doubles whose bits do not depend on the order of its terms.
//
// The exponent range is cut into fixed bins of 48 bits. A term is rounded into one integer slice
// per bin, and integers add exactly. Only the bin of the largest term and the next two are kept. A
// term's slice in a bin is the same whichever bins are kept, so every order and grouping ends with
// the same integers, which are rounded once. Before that rounding, the error is below
// n * max|x| * 2^-96.
#pragma once

#include "kernels/api/sum_digits.h"
#ifdef __CUDACC_RTC__
#include "kernels/cuda/runtime.h"
#endif

namespace gridloom {

class BinnedSum : Format<double> {
 public:
  static GRIDLOOM_INLINE double neutral() { return 0; }

  template <int N>
  GRIDLOOM_INLINE void add(double (&terms)[N]) {
    Bits room = -1;  // negative while every term is below the limit
    for (int i = 0; i < N; ++i) room &= magnitude(terms[i]) - limit();
    if (room >= 0 || added_ > capacity - N) make_room(terms);

    Word sums[bins] = {};
    for (int i = 0; i < N; ++i)
      slice(terms[i] * scale(), [&](int bin) -> Word& { return sums[bin]; });
    take(N, [&](int bin) { return sums[bin]; });
  }

  // These two are as ExactSum's.
  template <int Width>
  static GRIDLOOM_INLINE void add_columns(auto total_of, const auto& table) {
    double scales[Width];
    Bits peaks[Width];
    Word sums[bins][Width + 8];  // or their places would collide in the cache
    for (int column = 0; column < table.columns; ++column) {
      scales[column] = total_of(column).scale();
      peaks[column] = sums[0][column] = sums[1][column] = sums[2][column] = 0;
    }
    table.each_term([&](Int column, double term) GRIDLOOM_INLINED {
      peaks[column] = greater(peaks[column], magnitude(term));
      slice(term * scales[column], [&](int bin) -> Word& { return sums[bin][column]; });
    });
    for (int column = 0; column < table.columns; ++column) {
      BinnedSum& total = total_of(column);
      if (total.added_ > capacity - table.rows) total.carry();
      peaks[column] < total.limit() ? total.take(
                                          table.rows, [&](int bin) { return sums[bin][column]; })
                                    : table.add_column(column, total);
    }
  }
  // Of up to 64 terms within 2^38 of each other, the bins lose nothing, and the errors of a plain
  // sum add up exactly.
  template <int Width>
  static GRIDLOOM_INLINE void sum_short_columns(const auto& table, auto give) {
    double sums[Width], errors[Width];
    Word peaks[Width], leasts[Width];  // negated, which puts zeros first
    for (int column = 0; column < table.columns; ++column)
      sums[column] = errors[column] = peaks[column] = leasts[column] = 0;
    table.each_term([&](Int column, double term) GRIDLOOM_INLINED {
      const double sum = sums[column] + term, taken = sum - sums[column];
      errors[column] += (sums[column] - (sum - taken)) + (term - taken);
      sums[column] = sum;
      peaks[column] = greater<Word>(peaks[column], magnitude(term));
      leasts[column] = greater<Word>(leasts[column], -magnitude(term));
    });
    for (int column = 0; column < table.columns; ++column) {
      give(column, sums[column] + errors[column],
           peaks[column] + leasts[column] < Word{38} << fraction_bits &&
               peaks[column] < from_bits<Word>(0x1p1000));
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

#ifdef __CUDACC_RTC__
  // Collective over a warp, all of whose lanes get the total. Five merges in a row would be much of
  // a small pass.
  GRIDLOOM_INLINE void merge_warp() {
    raise(over_lanes<32>(top_, [](int a, int b) { return greater(a, b); }));
    carry();
    specials_ = over_lanes<32>(specials_, [](int a, int b) { return a | b; });
    GRIDLOOM_UNROLL
    for (int bin = 0; bin < bins; ++bin) {
      low_[bin] = over_lanes<32>(low_[bin], [](Int a, Int b) { return a + b; });
      high_[bin] = over_lanes<32>(high_[bin], [](Int a, Int b) { return a + b; });
    }
    carry();
  }
#endif

  double result() const {
    Int digits[bins + 1] = {};
    BinnedSum all = *this;
    all.carry();
    GRIDLOOM_UNROLL
    for (int bin = 0; bin < bins; ++bin) {
      digits[bin] += all.high_[bin];
      digits[bin + 1] += all.low_[bin];
    }
    return nearest(digits, lowest_exponent + digit_bits * (top_ - bins + 1), specials_);
  }

 private:
  static constexpr int bins = 3;
  static constexpr int capacity = 1 << 15;  // terms that a limb takes between carries

  // Adding this rounds to the bin's unit, and leaves the slice in the low bits of the sum.
  static GRIDLOOM_INLINE double rounder(int bin) {
    return bin == 0 ? 0x1.8p52 : bin == 1 ? 0x1.8p4 : 0x1.8p-44;
  }
  // Brings a term to the units of the top bin.
  GRIDLOOM_INLINE double scale() const {
    return power_of_two(-lowest_exponent - digit_bits * top_);
  }

  // Adds each slice, with its rounder's bits, to sum(bin).
  static GRIDLOOM_INLINE void slice(double rest, auto sum) {
    GRIDLOOM_UNROLL
    for (int bin = 0; bin + 1 < bins; ++bin) {
      const double rounded = rest + rounder(bin);
      sum(bin) += from_bits<Word>(rounded);
      // For the last bin, taking this slice off and adding the next rounder are one exact step.
      rest += rounder(bin) + (bin + 2 == bins ? rounder(bin + 1) : 0) - rounded;
    }
    sum(bins - 1) += from_bits<Word>(rest);
  }
  GRIDLOOM_INLINE void take(int terms, auto sum) {
    added_ += terms;
    GRIDLOOM_UNROLL
    for (int bin = 0; bin < bins; ++bin)
      low_[bin] += Int(sum(bin) - terms * from_bits<Word>(rounder(bin)));
  }

  // The least magnitude that the top bin cannot take.
  GRIDLOOM_INLINE Bits limit() const {
    return Bits{lesser(digit_bits * (top_ + 1) - fraction_bits, 2 * bias + 1)} << fraction_bits;
  }

  // Takes infinities and NaNs out of the terms, and moves the bins up to the largest that is left.
  template <int N>
  GRIDLOOM_INLINE void make_room(double (&terms)[N]) {
    Bits peak = 0;
    int specials = 0;
    for (int i = 0; i < N; ++i) {
      specials |= specials_of(terms[i]);
      terms[i] = magnitude(terms[i]) < infinity_bits ? terms[i] : 0;
      peak = greater(peak, magnitude(terms[i]));
    }
    specials_ |= specials;
    raise((int(peak >> fraction_bits) + fraction_bits) / digit_bits);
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
      high_[bin] += low_[bin] >> digit_bits;
      low_[bin] &= digit_mask;
    }
    added_ = 0;
  }

  // Bin k, counted down from the top, holds high * 2^48 + low of its units.
  Int low_[bins] = {};
  Int high_[bins] = {};
  int top_ = bins - 1;
  int added_ = 0;
  int specials_ = 0;
};

}  // namespace gridloom
