// The transcendental functions of array expressions.
//
// On x86 they are glibc's vector functions. g++ calls a scalar or a narrower variant at the end of
// a row, and glibc's differ in their last bits, which would then depend on how an array is split.
// So each variant here fills the widest vector with copies, and goes on to that one function.
#pragma once

#include "kernels/prelude.h"

// clang-format off
#define GRIDLOOM_EACH_TRANSCENDENTAL(X)                                                           \
  X(cbrt) X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) X(sin) X(cos) X(tan) X(asin)   \
  X(acos) X(atan) X(sinh) X(cosh) X(asinh) X(acosh) X(atanh) X(erf) X(erfc)
#define GRIDLOOM_EACH_TRANSCENDENTAL_OF_TWO(X) X(pow) X(atan2) X(hypot)
#define GRIDLOOM_EACH_COMPLEX_FUNCTION(X)                                                         \
  X(sqrt) X(exp) X(log) X(log10) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh)     \
  X(tanh) X(asinh) X(acosh) X(atanh)
// clang-format on

#if defined(GRIDLOOM_LIBMVEC) && defined(__AVX2__)
// The names follow the vector function ABI: an instruction set from b to e, the lanes, the
// operands.
#ifdef __AVX512F__
asm(R"(
.macro gridloom_variant symbol, bytes, name, operands, size
  \symbol: .irp n, 0, 1
    .if \bytes == 4; vbroadcastss %xmm\n, %zmm\n; .endif
    .if \bytes == 8; vbroadcastsd %xmm\n, %zmm\n; .endif
    .if \bytes == 16; vshuff64x2 $0, %zmm\n, %zmm\n, %zmm\n; .endif
    .if \bytes == 32; vshuff64x2 $0x44, %zmm\n, %zmm\n, %zmm\n; .endif
  .endr
  .if \size == 4; jmp _ZGVeN16\operands\()_\name@PLT; .else; jmp _ZGVeN8\operands\()_\name@PLT; .endif
.endm)");
#else
asm(R"(
.macro gridloom_variant symbol, bytes, name, operands, size
  \symbol: .irp n, 0, 1
    .if \bytes == 4; vbroadcastss %xmm\n, %ymm\n; .endif
    .if \bytes == 8; vbroadcastsd %xmm\n, %ymm\n; .endif
    .if \bytes == 16; vinsertf128 $1, %xmm\n, %ymm\n, %ymm\n; .endif
  .endr
  .if \size == 4; jmp _ZGVdN8\operands\()_\name@PLT; .else; jmp _ZGVdN4\operands\()_\name@PLT; .endif
.endm)");
#endif
asm(R"(
.macro gridloom_variants name, operands, size, in16, in32, in64
  .pushsection .text
  gridloom_variant wide_\name, \size, \name, \operands, \size
  gridloom_variant _ZGVbN\in16\operands\()_wide_\name, 16, \name, \operands, \size
  _ZGVcN\in32\operands\()_wide_\name:
  gridloom_variant _ZGVdN\in32\operands\()_wide_\name, 32, \name, \operands, \size
  gridloom_variant _ZGVeN\in64\operands\()_wide_\name, 64, \name, \operands, \size
  .popsection
.endm)");

#define GRIDLOOM_WIDE(T, name, symbol, parameters, shape)                                     \
  __attribute__((simd("notinbranch"), const)) T name parameters noexcept asm("wide_" symbol); \
  asm("gridloom_variants " symbol ", " shape);
#define GRIDLOOM_TAKE(name)                                        \
  GRIDLOOM_WIDE(float, name, #name "f", (float), "v, 4, 4, 8, 16") \
  GRIDLOOM_WIDE(double, name, #name, (double), "v, 8, 2, 4, 8")
#define GRIDLOOM_TAKE_TWO(name)                                            \
  GRIDLOOM_WIDE(float, name, #name "f", (float, float), "vv, 4, 4, 8, 16") \
  GRIDLOOM_WIDE(double, name, #name, (double, double), "vv, 8, 2, 4, 8")
#else
#define GRIDLOOM_TAKE(name)     \
  template <Floating T>         \
  GRIDLOOM_INLINE T name(T x) { \
    return ::name(x);           \
  }
#define GRIDLOOM_TAKE_TWO(name)      \
  template <Floating T>              \
  GRIDLOOM_INLINE T name(T x, T y) { \
    return ::name(x, y);             \
  }
#endif
#define GRIDLOOM_TAKE_COMPLEX(name)               \
  template <class T>                              \
  GRIDLOOM_INLINE complex<T> name(complex<T> z) { \
    return std::name(z);                          \
  }

namespace gridloom::elementwise {

GRIDLOOM_EACH_TRANSCENDENTAL(GRIDLOOM_TAKE)
GRIDLOOM_EACH_TRANSCENDENTAL_OF_TWO(GRIDLOOM_TAKE_TWO)
GRIDLOOM_EACH_COMPLEX_FUNCTION(GRIDLOOM_TAKE_COMPLEX)

#ifdef GRIDLOOM_WIDE
GRIDLOOM_WIDE(float, tanh, "tanhf", (float), "v, 4, 4, 8, 16")
GRIDLOOM_WIDE(float, wide_exp, "expf", (float), "v, 4, 4, 8, 16")
GRIDLOOM_WIDE(double, wide_exp, "exp", (double), "v, 8, 2, 4, 8")
// glibc's takes the lanes that underflow or overflow one by one, and a bell curve has many.
template <Floating T>
GRIDLOOM_INLINE T exp(T x) {
  const bool is_zero =
      x<T(sizeof(T) == 4 ? -104 : -746), is_infinite = x> T(sizeof(T) == 4 ? 89 : 710);
  using Bits = typename Format<T>::Bits;
  const Bits kept = Bits(is_zero | is_infinite) - 1;
  return from_bits<T>((from_bits<Bits>(wide_exp(from_bits<T>(from_bits<Bits>(x) & kept))) & kept) |
                      (Format<T>::infinity_bits & -Bits(is_infinite)));
}
// glibc's gathers from a table, and takes half as long again.
GRIDLOOM_INLINE double tanh(double x) {
  const double excess = expm1(2 * lesser(::fabs(x), 20.));
  return ::copysign(excess / (excess + 2), x);
}
#else
GRIDLOOM_TAKE(tanh)
GRIDLOOM_TAKE(exp)
#endif

template <Floating T>
GRIDLOOM_INLINE T sqrt(T x) {
  return ::sqrt(x);
}
template <class T>
complex<T> pow(complex<T> z, complex<T> power) {
  return power == complex<T>{} ? T(1) : std::pow(z, power);
}
template <class T>
complex<T> log2(complex<T> z) {
  return std::log(z) / ::log(T(2));
}
template <class T>
complex<T> log1p(complex<T> z) {
  const T x = z.real(), y = z.imag();
  if (!(::fabs(x) + ::fabs(y) < T(0.5))) return std::log(z + T(1));
  return {::log1p(x * (2 + x) + y * y) / 2, ::atan2(y, 1 + x)};
}
template <class T>
complex<T> expm1(complex<T> z) {
  if (!(::fabs(z.real()) < 1)) return std::exp(z) - T(1);
  const T half = ::sin(z.imag() / 2);
  return {::expm1(z.real() + 0) * ::cos(z.imag()) - 2 * half * half, std::exp(z).imag()};
}

}  // namespace gridloom::elementwise
