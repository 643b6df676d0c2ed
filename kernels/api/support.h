// Small tools for the kernel headers, which see no standard library on either device.
#pragma once

#include "kernels/abi.h"

#ifdef __CUDACC_RTC__
#define GRIDLOOM_INLINE __forceinline__
#define GRIDLOOM_UNROLL _Pragma("unroll")
#define GRIDLOOM_ROLLED _Pragma("unroll 1")
#define GRIDLOOM_INLINED
#define GRIDLOOM_FOR GRIDLOOM_UNROLL for
#else
#define GRIDLOOM_INLINE __attribute__((always_inline)) inline
#define GRIDLOOM_UNROLL _Pragma("GCC unroll 16")
#define GRIDLOOM_ROLLED _Pragma("GCC unroll 1")
// For a lambda, which g++ would leave as a call in a branch that it takes for rare.
#define GRIDLOOM_INLINED __attribute__((always_inline))
#define GRIDLOOM_FOR for
#endif

namespace gridloom {

using abi::Int;
using abi::Word;
using Size = decltype(sizeof(0));

template <class A, class B>
inline constexpr bool same = false;
template <class A>
inline constexpr bool same<A, A> = true;

template <class T, class... Options>
concept OneOf = (same<T, Options> || ...);
template <class T>
concept Floating = OneOf<T, float, double>;
template <class T>
concept Integral = OneOf<T, bool, char, signed char, short, int, long, long long, unsigned char,
                         unsigned short, unsigned, unsigned long, unsigned long long>;
template <class T>
concept Real = Floating<T> || Integral<T>;

template <bool First, class A, class B>
struct Choose {
  using type = A;
};
template <class A, class B>
struct Choose<false, A, B> {
  using type = B;
};

template <class T>
struct Strip {
  using type = T;
};
template <class T>
struct Strip<const T> : Strip<T> {};
template <class T>
struct Strip<T&> : Strip<T> {};
template <class T>
using Bare = typename Strip<T>::type;

template <class... T>
struct List {};

template <int... I>
struct Sequence {};
template <int N, int... I>
struct Count : Count<N - 1, N - 1, I...> {};
template <int... I>
struct Count<0, I...> {
  using type = Sequence<I...>;
};
template <int N>
using UpTo = typename Count<N>::type;

template <int I>
struct Number {};

template <int... I>
GRIDLOOM_INLINE void each_of([[maybe_unused]] auto& action, Sequence<I...>) {
  (action(Number<I>{}), ...);
}

// Calls action(Number<0>{}) to action(Number<N - 1>{}).
template <int N>
GRIDLOOM_INLINE void each(auto action) {
  each_of(action, UpTo<N>{});
}

// Lets a kernel take any of our parameter types by reference.
template <class T>
GRIDLOOM_INLINE T& lvalue(T&& temporary) {
  return temporary;
}

template <int I, class T>
struct Member {
  T value;
};
template <class Indices, class... T>
struct Members;
template <int... I, class... T>
struct Members<Sequence<I...>, T...> : Member<I, T>... {};
template <class... T>
using Tuple = Members<UpTo<sizeof...(T)>, T...>;

template <int I, class T>
GRIDLOOM_INLINE T& get(Member<I, T>& member) {
  return member.value;
}

template <int I, class T>
T type_at(const Member<I, T>*);
template <int I, class... T>
using At = decltype(type_at<I>(static_cast<Tuple<T...>*>(nullptr)));

template <class To, class From>
GRIDLOOM_INLINE To from_bytes(const From* bytes) {
  To value;
#ifdef __CUDACC_RTC__
  memcpy(&value, bytes, sizeof value);
#else
  __builtin_memcpy(&value, bytes, sizeof value);
#endif
  return value;
}

template <class To, class From>
GRIDLOOM_INLINE To from_bits(From bits) {
  static_assert(sizeof(To) == sizeof(From));
  return from_bytes<To>(&bits);
}

template <class T>
using SignedBits = typename Choose<sizeof(T) == 8, Int, int>::type;

template <class T>
GRIDLOOM_INLINE T zero() {
  constexpr char zeros[sizeof(T)] = {};
  return from_bytes<T>(zeros);
}

GRIDLOOM_INLINE int leading_zeros(Word bits) {
#ifdef __CUDACC_RTC__
  return __clzll(bits);
#else
  return __builtin_clzll(bits);
#endif
}

// Which other threads may touch some memory.
enum class Sharing { alone, block, all };

template <class T>
GRIDLOOM_INLINE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
GRIDLOOM_INLINE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

}  // namespace gridloom
