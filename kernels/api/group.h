// Blocks of points that cooperate: Group and Shared.
//
// The kernel is still called for each point, with its own parameters and variables. On a GPU a
// group is a block of threads. On a CPU its points are fibers, which take turns at each barrier.
#pragma once

#include "kernels/api/parameters.h"

namespace gridloom {

template <int N>
struct Group {
  Index<N> index;
  Position<N> ids, locals, extents;
  Caller caller;

  // The group's place among the groups, this point's place in it, and its shape. A group at the
  // end of the range is cut short.
  GRIDLOOM_INLINE long id(Int axis) const { return extent_on(axis, ids, caller); }
  GRIDLOOM_INLINE long local(Int axis) const { return extent_on(axis, locals, caller); }
  GRIDLOOM_INLINE long extent(Int axis) const { return extent_on(axis, extents, caller); }

  // Likewise, counted in C order.
  GRIDLOOM_INLINE int local() const { return int(flat(locals, extents)); }
  GRIDLOOM_INLINE int size() const { return int(volume(extents)); }

  // One phase: all the group's points do it before any goes on.
  GRIDLOOM_INLINE void for_each(auto phase) const {
    phase(lvalue(Index<N>{index}));
    barrier();
  }
};

// Memory that a group's points share. It starts as zeros.
template <class T>
struct Shared {
  T* elements;
  int count;
  Caller caller;

  GRIDLOOM_INLINE int size() const { return count; }
  GRIDLOOM_INLINE T& operator[](Int j) const {
    check_index<1>(caller, {{j}}, {{count}});
    return elements[j];
  }
};

}  // namespace gridloom
