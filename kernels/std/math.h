// <cmath> for kernels. NVRTC declares the float and double functions itself; for a CPU they are
// declared here. The overloads for integers and mixed types are common to both.
#pragma once

#include "kernels/api/support.h"

// clang-format off
#define GRIDLOOM_EACH_UNARY(X)                                                                    \
  X(sqrt) X(cbrt) X(exp) X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) X(sin) X(cos) X(tan)   \
  X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf) X(erfc)       \
  X(tgamma) X(lgamma) X(fabs) X(floor) X(ceil) X(trunc) X(round) X(rint) X(nearbyint) X(logb)
#define GRIDLOOM_EACH_BINARY(X)                                                                   \
  X(pow) X(atan2) X(hypot) X(fmod) X(remainder) X(fmin) X(fmax) X(fdim) X(copysign) X(nextafter)
#define GRIDLOOM_EACH_ROUNDING(X) X(lround) X(lrint) X(llround) X(llrint)
#define GRIDLOOM_EACH_TEST(X) X(isnan) X(isinf) X(isfinite) X(signbit)
#define GRIDLOOM_EACH_MATH_FUNCTION(X)                                                            \
  GRIDLOOM_EACH_UNARY(X) GRIDLOOM_EACH_BINARY(X) GRIDLOOM_EACH_ROUNDING(X) GRIDLOOM_EACH_TEST(X)  \
  X(fma) X(ldexp) X(scalbn) X(frexp) X(modf) X(abs)
// clang-format on
#define GRIDLOOM_USING(name) using ::name;

// NOLINTBEGIN(bugprone-macro-parentheses)
#ifndef __CUDACC_RTC__
#define GRIDLOOM_DECLARE(Single, Double, name, singles, doubles, arguments) \
  extern "C" Double name doubles noexcept;                                  \
  extern "C" Single name##f singles noexcept;                               \
  GRIDLOOM_INLINE Single name singles { return name##f arguments; }
#define GRIDLOOM_DECLARE_UNARY(name) GRIDLOOM_DECLARE(float, double, name, (float x), (double), (x))
#define GRIDLOOM_DECLARE_BINARY(name) \
  GRIDLOOM_DECLARE(float, double, name, (float x, float y), (double, double), (x, y))
#define GRIDLOOM_DECLARE_TEST(name)                                  \
  GRIDLOOM_INLINE bool name(float x) { return __builtin_##name(x); } \
  GRIDLOOM_INLINE bool name(double x) { return __builtin_##name(x); }
GRIDLOOM_EACH_UNARY(GRIDLOOM_DECLARE_UNARY)
GRIDLOOM_EACH_BINARY(GRIDLOOM_DECLARE_BINARY)
GRIDLOOM_EACH_TEST(GRIDLOOM_DECLARE_TEST)
GRIDLOOM_DECLARE(long, long, lround, (float x), (double), (x))
GRIDLOOM_DECLARE(long, long, lrint, (float x), (double), (x))
GRIDLOOM_DECLARE(long long, long long, llround, (float x), (double), (x))
GRIDLOOM_DECLARE(long long, long long, llrint, (float x), (double), (x))
GRIDLOOM_DECLARE(float, double, fma, (float x, float y, float z), (double, double, double),
                 (x, y, z))
GRIDLOOM_DECLARE(float, double, ldexp, (float x, int n), (double, int), (x, n))
GRIDLOOM_DECLARE(float, double, scalbn, (float x, int n), (double, int), (x, n))
GRIDLOOM_DECLARE(float, double, frexp, (float x, int* n), (double, int*), (x, n))
GRIDLOOM_DECLARE(float, double, modf, (float x, float* whole), (double, double*), (x, whole))
extern "C" int abs(int) noexcept;
extern "C" long labs(long) noexcept;
extern "C" long long llabs(long long) noexcept;
GRIDLOOM_INLINE long abs(long x) { return labs(x); }
GRIDLOOM_INLINE long long abs(long long x) { return llabs(x); }
GRIDLOOM_INLINE float abs(float x) { return fabsf(x); }
GRIDLOOM_INLINE double abs(double x) { return fabs(x); }

// CUDA's own, so that a kernel written for one device compiles on the other.
GRIDLOOM_INLINE float rsqrtf(float x) { return 1 / sqrtf(x); }
GRIDLOOM_INLINE float rsqrt(float x) { return rsqrtf(x); }
GRIDLOOM_INLINE double rsqrt(double x) { return 1 / sqrt(x); }
#elif !__USE_FAST_MATH__
#include "kernels/cuda/short_math.h"

// NVRTC's own cannot be defined again, so their names are redirected.
#define GRIDLOOM_REPLACE(name)                                                            \
  GRIDLOOM_INLINE float gridloom_##name##f(float x) { return gridloom::short_##name(x); } \
  GRIDLOOM_INLINE float gridloom_##name(float x) { return gridloom::short_##name(x); }    \
  GRIDLOOM_INLINE double gridloom_##name(double x) { return name(x); }
GRIDLOOM_REPLACE(erf)
GRIDLOOM_REPLACE(log)
#define erf gridloom_erf
#define erff gridloom_erff
#define log gridloom_log
#define logf gridloom_logf
#endif

// CUDA's too, though it lacks most mixes of types.
template <gridloom::Real A, gridloom::Real B>
GRIDLOOM_INLINE auto min(A a, B b) {
  if constexpr (gridloom::Floating<decltype(a + b)>) {
    return isnan(a + 0.0) ? b : gridloom::lesser<decltype(a + b)>(a, b);
  } else {
    return gridloom::lesser<decltype(a + b)>(a, b);
  }
}
template <gridloom::Real A, gridloom::Real B>
GRIDLOOM_INLINE auto max(A a, B b) {
  if constexpr (gridloom::Floating<decltype(a + b)>) {
    return isnan(a + 0.0) ? b : gridloom::greater<decltype(a + b)>(a, b);
  } else {
    return gridloom::greater<decltype(a + b)>(a, b);
  }
}

// Integers, and mixed types, compute in double.
#define GRIDLOOM_PROMOTE_UNARY(name)     \
  template <gridloom::Integral T>        \
  GRIDLOOM_INLINE auto name(T x) {       \
    return name(static_cast<double>(x)); \
  }
#define GRIDLOOM_PROMOTE_BINARY(name)                            \
  template <gridloom::Real A, gridloom::Real B>                  \
  GRIDLOOM_INLINE double name(A x, B y) {                        \
    return name(static_cast<double>(x), static_cast<double>(y)); \
  }
GRIDLOOM_EACH_UNARY(GRIDLOOM_PROMOTE_UNARY)
GRIDLOOM_EACH_TEST(GRIDLOOM_PROMOTE_UNARY)
GRIDLOOM_EACH_BINARY(GRIDLOOM_PROMOTE_BINARY)
template <gridloom::Real A, gridloom::Real B, gridloom::Real C>
GRIDLOOM_INLINE double fma(A x, B y, C z) {
  return fma(static_cast<double>(x), static_cast<double>(y), static_cast<double>(z));
}
template <gridloom::Floating T>
GRIDLOOM_INLINE T hypot(T x, T y, T z) {
  return hypot(hypot(x, y), z);
}
// NOLINTEND(bugprone-macro-parentheses)

namespace std {
#define GRIDLOOM_USING_SINGLE(name) using ::name##f;
GRIDLOOM_EACH_MATH_FUNCTION(GRIDLOOM_USING)
GRIDLOOM_EACH_UNARY(GRIDLOOM_USING_SINGLE)
GRIDLOOM_EACH_BINARY(GRIDLOOM_USING_SINGLE)
template <gridloom::Floating T>
constexpr T lerp(T a, T b, T t) {
  return t == 1 ? b : a + t * (b - a);
}
using ::fmaf, ::labs, ::llabs;
}  // namespace std
