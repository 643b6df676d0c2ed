// Near, for a GPU's sweep and for groups: it reads straight from memory, and applies the edge rules
// as it does.
#pragma once

#include "kernels/pass/edges.h"

namespace gridloom {

template <class T, int Axes>
struct Neighbourhood {
  const char* anchor;
  Axis along[Axes];
  T fill;
  Site<Axes> site;

  GRIDLOOM_INLINE void fail(Position<Axes> offset) const {
    fail_access(abi::FaultKind::offset, site, offset);
  }

  GRIDLOOM_INLINE T read(Position<Axes> offset) const { return read(UpTo<Axes>{}, offset); }

  template <int... A>
  GRIDLOOM_INLINE T read(Sequence<A...>, Position<Axes> offset) const {
    // Loading first and choosing after leaves no branch, so neighbouring points share their loads.
    const char* address = (anchor + ... + (along[A].source(int(offset.at[A])) * along[A].stride));
    const T value = read_only(reinterpret_cast<const T*>(address));
    return (along[A].is_filled(int(offset.at[A])) | ...) ? fill : value;
  }
};

template <class T, int... Radius, int Word0, abi::Stride Known, bool Narrow, abi::Edge... Edges>
struct Window<Near<T, Radius...>, Word0, Known, Narrow, Edges...> : Windowed<T, Word0, Radius...> {
  using P = Near<T, Radius...>;

  template <class V>
  static GRIDLOOM_INLINE P bind(P*, Nothing&, Nothing&, const V& visit, int call, int parameter) {
    return make(visit, {call, parameter, visit.point()}, UpTo<P::axes>{});
  }

  template <class V, int... A>
  static GRIDLOOM_INLINE P make(const V& visit, Site<P::axes> site, Sequence<A...>) {
    const T fill = fill_at<Bare<T>>(Window::fill_words(visit.words));
    return {
        {visit.template anchor_address<T, Known>(Word0, abi::read_word),
         {Axis{visit.anchor.at[A], visit.shift_on(A),
               visit.template stride<T, Known>(Word0, abi::read_word, A), visit.header.extent[A],
               V::inside || Radius == 0 ? abi::Edge::open : Edges, Narrow}...},
         fill,
         site}};
  }
};

}  // namespace gridloom
