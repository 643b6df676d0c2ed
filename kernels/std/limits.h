// <cstddef>, <cstdint>, <climits>, <cfloat>, <limits> and <numbers>, for kernels.
#pragma once

#include "kernels/api/support.h"

using size_t = gridloom::Size;
using ptrdiff_t = long;
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;

namespace std {

using ::int16_t, ::int32_t, ::int64_t, ::int8_t, ::ptrdiff_t, ::size_t;
using ::uint16_t, ::uint32_t, ::uint64_t, ::uint8_t;

template <class T>
struct numeric_limits;

template <gridloom::Integral T>
struct numeric_limits<T> {
  static constexpr bool is_integer = true, has_infinity = false, is_signed = T(-1) < T(0);
  static constexpr int digits = gridloom::same<T, bool> ? 1 : 8 * sizeof(T) - is_signed;
  static constexpr T max() { return T(~0ULL >> (64 - digits)); }
  static constexpr T min() { return is_signed ? T(-1 - max()) : T(0); }
  static constexpr T lowest() { return min(); }
};

template <gridloom::Floating T>
struct numeric_limits<T> {
  static constexpr bool is_integer = false, has_infinity = true, is_signed = true;
  static constexpr int digits = sizeof(T) == 4 ? 24 : 53;
  static constexpr T max() { return T(sizeof(T) == 4 ? 0x1.fffffep127 : 0x1.fffffffffffffp1023); }
  static constexpr T min() { return T(sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022); }
  static constexpr T lowest() { return -max(); }
  static constexpr T epsilon() { return T(sizeof(T) == 4 ? 0x1p-23 : 0x1p-52); }
  static constexpr T denorm_min() { return min() * epsilon(); }
  static constexpr T infinity() { return T(__builtin_bit_cast(float, 0x7f800000)); }
  static constexpr T quiet_NaN() { return T(__builtin_bit_cast(float, 0x7fc00000)); }
};

namespace numbers {
#define GRIDLOOM_NUMBER(name, value)      \
  template <class T>                      \
  inline constexpr T name##_v = T(value); \
  inline constexpr double name = value;  // NOLINT(bugprone-macro-parentheses)
GRIDLOOM_NUMBER(pi, 3.14159265358979323846)
GRIDLOOM_NUMBER(inv_pi, 0.31830988618379067154)
GRIDLOOM_NUMBER(inv_sqrtpi, 0.56418958354775628695)
GRIDLOOM_NUMBER(e, 2.7182818284590452354)
GRIDLOOM_NUMBER(sqrt2, 1.41421356237309504880)
GRIDLOOM_NUMBER(sqrt3, 1.73205080756887729353)
GRIDLOOM_NUMBER(ln2, 0.69314718055994530942)
GRIDLOOM_NUMBER(ln10, 2.30258509299404568402)
GRIDLOOM_NUMBER(log2e, 1.4426950408889634074)
GRIDLOOM_NUMBER(log10e, 0.43429448190325182765)
}  // namespace numbers

}  // namespace std

#define M_PI (::std::numbers::pi)
#define M_PI_2 (M_PI / 2)
#define M_PI_4 (M_PI / 4)
#define M_1_PI (::std::numbers::inv_pi)
#define M_2_PI (2 * M_1_PI)
#define M_2_SQRTPI (2 * ::std::numbers::inv_sqrtpi)
#define M_E (::std::numbers::e)
#define M_SQRT2 (::std::numbers::sqrt2)
#define M_SQRT1_2 (M_SQRT2 / 2)
#define M_LN2 (::std::numbers::ln2)
#define M_LN10 (::std::numbers::ln10)
#define M_LOG2E (::std::numbers::log2e)
#define M_LOG10E (::std::numbers::log10e)

#define INFINITY (::std::numeric_limits<float>::infinity())
#define NAN (::std::numeric_limits<float>::quiet_NaN())
#define HUGE_VAL (::std::numeric_limits<double>::infinity())
#define HUGE_VALF INFINITY
#define FLT_MAX (::std::numeric_limits<float>::max())
#define FLT_MIN (::std::numeric_limits<float>::min())
#define FLT_EPSILON (::std::numeric_limits<float>::epsilon())
#define DBL_MAX (::std::numeric_limits<double>::max())
#define DBL_MIN (::std::numeric_limits<double>::min())
#define DBL_EPSILON (::std::numeric_limits<double>::epsilon())

#define CHAR_BIT 8
#define INT8_MAX 127
#define INT8_MIN (-128)
#define UINT8_MAX 255
#define INT16_MAX 32767
#define INT16_MIN (-32768)
#define UINT16_MAX 65535
#define INT32_MAX 2147483647
#define INT32_MIN (-INT32_MAX - 1)
#define UINT32_MAX 4294967295U
#define INT64_MAX 9223372036854775807L
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX 18446744073709551615UL
#define INT_MAX INT32_MAX
#define INT_MIN INT32_MIN
#define UINT_MAX UINT32_MAX
#define LONG_MAX INT64_MAX
#define LONG_MIN INT64_MIN
#define ULONG_MAX UINT64_MAX
#define LLONG_MAX 9223372036854775807LL
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX 18446744073709551615ULL
#define SIZE_MAX UINT64_MAX
#define INT64_C(n) n##L
#define UINT64_C(n) n##UL
#define UINT32_C(n) n##U
