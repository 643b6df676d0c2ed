// Where a Scatter's updates for one element meet, in any order and from many threads at once.
//
// A cell of zero bytes is empty. It offers:
//   survey(x, order, sharing)   if `surveys`: sees each update before it is added, and never while
//                               another thread adds
//   add(x, order, sharing)      `order` ranks the update among all of the launch
//   merge(other, sharing)       takes another cell; among threads, only one that has seen no more
//   emptied()                   keeps only what the survey has found
//   settle(element)             applies what it holds
#pragma once

#include "kernels/api/accumulators.h"
#include "kernels/std/utility.h"

namespace gridloom {

// Of colliding assignments the last wins, as if the points went one by one in C order.
struct Assign {};

// For any operator with an identity. It holds its value xor the identity.
template <class T, class Op>
struct FoldedCell {
  static constexpr bool surveys = false, is_small = sizeof(T) <= 8;
  using Unit = typename Choose<sizeof(T) <= 4, unsigned, Word>::type;
  struct Bits {
    Unit at[(sizeof(T) + sizeof(Unit) - 1) / sizeof(Unit)];
  };
  struct Locked : Bits {
    unsigned lock;
  };
  typename Choose<is_small, Bits, Locked>::type bits;

  GRIDLOOM_INLINE void survey(const T&, Word, Sharing) {}
  GRIDLOOM_INLINE void add(const T& x, Word, Sharing sharing) {
    if constexpr (same<Op, Adding<T>> && Integral<T> && !same<T, bool>) {
      atomic_add(bits.at, Unit(x), sharing);
    } else {
      Bits seen{};
      if constexpr (is_small) seen.at[0] = peek(bits.at);
      while (!replace(seen, encoded(Op{}(value_of(seen), x)), sharing)) continue;
    }
  }
  GRIDLOOM_INLINE void merge(const FoldedCell& other, Sharing sharing) {
    if (!are_equal(other.bits, {})) add(value_of(other.bits), 0, sharing);
  }
  GRIDLOOM_INLINE FoldedCell emptied() const { return {}; }
  GRIDLOOM_INLINE void settle(T& element) const {
    if (!are_equal(bits, {})) element = Op{}(element, value_of(bits));
  }

 private:
  static GRIDLOOM_INLINE Bits flipped(Bits bits) {
    Bits identity{};
    memcpy(&identity, &lvalue(Folded<T, Op>::neutral()), sizeof(T));
    for (Size i = 0; i < sizeof(Bits) / sizeof(Unit); ++i) bits.at[i] ^= identity.at[i];
    return bits;
  }
  static GRIDLOOM_INLINE T value_of(Bits bits) { return from_bytes<T>(&lvalue(flipped(bits))); }
  static GRIDLOOM_INLINE Bits encoded(T value) {
    Bits bits{};
    memcpy(&bits, &value, sizeof value);
    return flipped(bits);
  }
  static GRIDLOOM_INLINE bool are_equal(const Bits& a, const Bits& b) {
    Unit difference = 0;
    for (Size i = 0; i < sizeof(Bits) / sizeof(Unit); ++i) difference |= a.at[i] ^ b.at[i];
    return difference == 0;
  }

  // Compares and swaps. No user's code runs under the lock, so a fault cannot leave it taken.
  GRIDLOOM_INLINE bool replace(Bits& seen, Bits wanted, Sharing sharing) {
    const Bits expected = seen;
    if constexpr (is_small) {
      if (are_equal(seen, wanted)) return true;
      seen.at[0] = compare_and_swap(bits.at, seen.at[0], wanted.at[0], sharing);
    } else {
      while (compare_and_swap(&bits.lock, 0U, 1U, sharing) != 0) continue;
      fence(sharing);
      seen = bits;
      if (are_equal(seen, expected)) static_cast<Bits&>(bits) = wanted;
      fence(sharing);
      compare_and_swap(&bits.lock, 1U, 0U, sharing);
    }
    return are_equal(seen, expected);
  }
};

template <class Unit>
GRIDLOOM_INLINE Unit raise_to(Unit* place, Unit value, Sharing sharing) {
  const Unit seen = peek(place);
  return seen >= value ? seen : atomic_max(place, value, sharing);
}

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
  GRIDLOOM_INLINE void add_alone(T x) {
    constexpr double unit = 1 << slice_bits, rounder = 0x1.8p52;
    const Scale& scale = scales[top];
    const double scaled = x * scale.first;
    Word* const words = reinterpret_cast<Word*>(this + 1) - 4;
#pragma GCC ivdep
#pragma GCC unroll 1
    for (int i = 0; i < 4; ++i) {
      const double down_to = ::trunc(scaled * scale.second[i]);
      words[i] += from_bits<Word>(down_to - ::trunc(down_to / unit) * unit + rounder) -
                  from_bits<Word>(rounder);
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

template <class T>
struct AssignedCell {
  static constexpr bool surveys = true;
  Word last;  // the highest order
  T value;

  GRIDLOOM_INLINE void survey(const T&, Word order, Sharing sharing) {
    raise_to(&last, order, sharing);
  }
  GRIDLOOM_INLINE void add(const T& x, Word order, Sharing) {
    if (order == last) value = x;
  }
  GRIDLOOM_INLINE void merge(const AssignedCell& other, Sharing) {
    if (other.last > last) *this = other;
  }
  GRIDLOOM_INLINE void settle(T& element) const {
    if (last != 0) element = value;
  }
};

template <class T, class Op>
struct CellOf {
  using type = FoldedCell<T, Op>;
};
template <Floating T>
struct CellOf<T, Adding<T>> {
  using type = SumCell<T>;
};
template <Floating T>
struct CellOf<std::complex<T>, Adding<std::complex<T>>> {
  using type = ComplexCell<T>;
};
template <class T>
struct CellOf<T, Assign> {
  using type = AssignedCell<T>;
};

}  // namespace gridloom
