// The parameter types that a kernel indexes: Row and Whole. Every index is checked.
#pragma once

#include "kernels/api/faults.h"

namespace gridloom {

// This point's trailing axis. `Row<const T>` only reads.
template <class T>
struct Row {
  using Element = Bare<T>;

  char* first;
  Int stride, length;
  bool is_packed;  // it may be read in aligned packs of 16 bytes
  Caller caller;
  Int to_later;  // bytes to a row that comes soon, for a CPU to ask for
  mutable RowReader<Element> reader{};

  GRIDLOOM_INLINE long size() const { return length; }
  GRIDLOOM_INLINE decltype(auto) operator[](Int j) const {
    check_index<1>(caller, {{j}}, {{length}});
    return unchecked(j);
  }
  // These two are for Gridloom's own kernels.
  GRIDLOOM_INLINE T& in_memory(Int j) const { return *reinterpret_cast<T*>(first + j * stride); }
  GRIDLOOM_INLINE decltype(auto) unchecked(Int j) const {
    T& element = in_memory(j);
    if constexpr (same<T, const Element> && Real<Element> && sizeof(T) >= 4) {
      return is_packed ? reader.read(first, j, length) : Element(element);
    } else {
      return element;
    }
  }

  struct Iterator {
    const Row* row;
    Int j;
    GRIDLOOM_INLINE decltype(auto) operator*() const { return (*row)[j]; }
    GRIDLOOM_INLINE Iterator& operator++() { return ++j, *this; }
    // By order, so that the compiler can drop the check in a loop.
    GRIDLOOM_INLINE bool operator!=(const Iterator& end) const { return j < end.j; }
  };
  GRIDLOOM_INLINE Iterator begin() const { return {this, 0}; }
  GRIDLOOM_INLINE Iterator end() const { return {this, length}; }
};

// The positions along the first axis that a point may read, if an index array lists them.
struct Listing {
  int width;  // of an entry in bytes, or 0 if there is no list
  const char* entries;
  Int stride, length;
  Int* last;  // the entry that was read last
  // Positions outside `own` are ghosts: dense copies, whose places the entries' slots give.
  const Int* slots;
  const char* ghosts;
  Int own_low, own_high;

  GRIDLOOM_INLINE Int entry(Int j) const {
    const char* const at = entries + j * stride;
    return width == 4 ? *reinterpret_cast<const int*>(at) : *reinterpret_cast<const Int*>(at);
  }

  // Kernels mostly read in the list's order, so the search starts after the last find.
  GRIDLOOM_INLINE bool find(Int position) const {
    if (*last + 1 < length && entry(*last + 1) == position) return ++*last, true;
    if (*last >= 0 && entry(*last) == position) return true;
    GRIDLOOM_ROLLED
    for (*last = 0; *last < length; ++*last) {
      if (entry(*last) == position) return true;
    }
    return false;
  }
};

// Any element of an array or, if the argument declares one, of its footprint.
template <class T, int N>
struct Whole {
  static_assert(N >= 1 && N <= abi::max_axes, "Whole takes 1 to 6 axes");
  using Element = Bare<T>;

  const char* origin;
  Position<N> strides, extents;
  bool bounded[N];
  Position<N> low, high;  // of the footprint, both included
  Listing listing;
  Caller caller;

  GRIDLOOM_INLINE long extent(Int axis) const { return extent_on(axis, extents, caller); }

  template <class... I>
  GRIDLOOM_INLINE Bare<T> operator()(I... indices) const {
    const Position<N> index = position_of<N>(indices...);
    check_index(caller, index, extents);
    bool is_beyond = false;
    each<N>([&]<int A>(Number<A>) GRIDLOOM_INLINED {
      is_beyond |= bounded[A] && (index.at[A] < low.at[A] || index.at[A] > high.at[A]);
    });
    if (is_beyond || (listing.width > 0 && !listing.find(index.at[0])))
      fail_index(abi::FaultKind::footprint, caller, index, extents);
    if (listing.slots && (index.at[0] < listing.own_low || index.at[0] >= listing.own_high)) {
      Int place = listing.slots[*listing.last];
      each<N - 1>([&]<int A>(Number<A>)
                      GRIDLOOM_INLINED { place = place * extents.at[A + 1] + index.at[A + 1]; });
      return *reinterpret_cast<const Element*>(listing.ghosts + place * sizeof(T));
    }
    return in_memory(index);
  }

  // For Gridloom's own kernels.
  GRIDLOOM_INLINE Element in_memory(Position<N> index) const {
    return *reinterpret_cast<const Element*>(origin + dot(index, strides));
  }
};

}  // namespace gridloom
