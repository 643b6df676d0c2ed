// Functions of a float that take a GPU fewer instructions than CUDA's own, and about as accurate.
//
// CUDA's choose between two sets of coefficients one at a time, and test for each special value.
// These take their coefficients as immediates, and leave special values to the hardware's
// approximations. The polynomials are minimax fits, weighted by the result's ulp.
#pragma once

#include "kernels/api/support.h"

namespace gridloom {

GRIDLOOM_INLINE float approximate_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
GRIDLOOM_INLINE float approximate_log2(float x) {
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// The coefficients start with that of the highest power.
GRIDLOOM_INLINE float polynomial(float x, float first, auto... others) {
  ((first = fmaf(first, x, others)), ...);
  return first;
}

// Within 2.5 ulp, if the approximation errs by less than 2^-22 of its result.
GRIDLOOM_INLINE float short_erf(float x) {
  const float size = fabsf(x);
  const float excess = polynomial(x * x, -0.000599208463f, 0.00499443943f, -0.0267683715f,
                                  0.112818949f, -0.376125038f, 0.128379151f);
  // The log2 of erfc. It keeps falling beyond where it was fitted, so large x need no test.
  const float tail = polynomial(size, -0.00180564343f, 0.0224760119f, -0.131443426f, -0.93884033f,
                                -1.61609459f, -0.00270861783f);
  const float near = fmaf(excess, x, x), far = copysignf(1 - approximate_exp2(tail), x);
  return size < 0.9f ? near : far;
}

// Within 1.2 ulp.
GRIDLOOM_INLINE float short_log(float x) {
  constexpr float rounder = 0x1.8p23f;
  const bool is_subnormal = x < 0x1p-126f;
  if (is_subnormal) x *= 0x1p24f;
  // x is 2^n * (1 + f), with n in the low bits of `rounded`. For zero, infinity and x below zero,
  // `rounded` is the result already, and nothing that is added to it changes it.
  const float rounded = approximate_log2(x) + rounder;
  const float f =
      from_bits<float>(from_bits<unsigned>(x) - (from_bits<unsigned>(rounded) << 23)) - 1;
  const float curve = polynomial(f, 0.0884594768f, -0.143242538f, 0.148815393f, -0.165651172f,
                                 0.199652925f, -0.250021458f, 0.333338767f, -0.499999851f);
  return fmaf(rounded - (is_subnormal ? rounder + 24 : rounder), 0.693147182f,
              fmaf(curve * f, f, f));
}

}  // namespace gridloom
