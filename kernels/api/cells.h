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
template <class T>
struct CellOf<T, Assign> {
  using type = AssignedCell<T>;
};

}  // namespace gridloom
