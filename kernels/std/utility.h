// The parts of <algorithm>, <array>, <bit>, <type_traits> and <utility> that kernels use.
#pragma once

#include "kernels/std/debugging.h"
#include "kernels/std/limits.h"

#ifndef __CUDACC_RTC__
extern "C" void* memcpy(void*, const void*, size_t) noexcept;
extern "C" void* memset(void*, int, size_t) noexcept;
#endif

namespace std {

using ::memcpy, ::memset;

[[noreturn]] inline void abort() { gridloom::fail_assertion("false: abort() was called", 1); }

#ifndef __CUDACC_RTC__
template <class T>
class initializer_list {
 public:
  constexpr initializer_list() = default;
  constexpr size_t size() const { return size_; }
  constexpr const T* begin() const { return first_; }
  constexpr const T* end() const { return first_ + size_; }

 private:
  constexpr initializer_list(const T* first, size_t size) : first_(first), size_(size) {}
  const T* first_ = nullptr;
  size_t size_ = 0;
};
#endif

template <class A, class B>
inline constexpr bool is_same_v = gridloom::same<A, B>;
template <class A, class B>
struct is_same {
  static constexpr bool value = gridloom::same<A, B>;
};
template <class T>
inline constexpr bool is_integral_v = gridloom::Integral<T>;
template <class T>
inline constexpr bool is_floating_point_v = gridloom::Floating<T>;
template <class T>
inline constexpr bool is_arithmetic_v = gridloom::Real<T>;
template <class T>
inline constexpr bool is_signed_v = numeric_limits<T>::is_signed;
template <bool First, class A, class B>
using conditional_t = typename gridloom::Choose<First, A, B>::type;
template <class T>
concept integral = gridloom::Integral<T>;
template <class T>
concept floating_point = gridloom::Floating<T>;

template <class T>
constexpr T min(const T& a, const T& b) {
  return gridloom::lesser(a, b);
}
template <class T>
constexpr T max(const T& a, const T& b) {
  return gridloom::greater(a, b);
}
template <class T>
constexpr T min(initializer_list<T> values) {
  T best = *values.begin();
  for (const T& value : values) best = min(best, value);
  return best;
}
template <class T>
constexpr T max(initializer_list<T> values) {
  T best = *values.begin();
  for (const T& value : values) best = max(best, value);
  return best;
}
template <class T>
constexpr T clamp(const T& x, const T& low, const T& high) {
  return min(max(x, low), high);
}

template <class T>
constexpr void swap(T& a, T& b) noexcept {
  const T old = a;
  a = b;
  b = old;
}

#ifndef __CUDACC_RTC__
template <class T>
constexpr gridloom::Bare<T>&& move(T&& value) {
  return const_cast<gridloom::Bare<T>&&>(value);
}
#endif

constexpr int popcount(unsigned long long bits) {
  bits -= bits >> 1 & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
  return int(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

template <class To, class From>
To bit_cast(const From& from) {
  return gridloom::from_bits<To>(from);
}

template <class A, class B>
struct pair {
  A first;
  B second;
};
template <class A, class B>
pair(A, B) -> pair<A, B>;
template <class A, class B>
constexpr pair<A, B> make_pair(A first, B second) {
  return {first, second};
}

template <class T, size_t N>
struct array {
  T elements[N];

  constexpr T& operator[](size_t i) { return elements[i]; }
  constexpr const T& operator[](size_t i) const { return elements[i]; }
  constexpr size_t size() const { return N; }
  constexpr T* data() { return elements; }
  constexpr const T* data() const { return elements; }
  constexpr T* begin() { return elements; }
  constexpr T* end() { return elements + N; }
  constexpr const T* begin() const { return elements; }
  constexpr const T* end() const { return elements + N; }
  constexpr void fill(const T& value) {
    for (T& element : elements) element = value;
  }
};
template <class T, class... Rest>
array(T, Rest...) -> array<T, 1 + sizeof...(Rest)>;

}  // namespace std
