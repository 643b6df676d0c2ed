// <complex> for kernels. One text serves both devices, so + - * / give the same bits on both.
#pragma once

#include "kernels/std/math.h"

namespace std {

template <class T>
class complex {
 public:
  using value_type = T;

  constexpr complex(T real = 0, T imag = 0) : real_(real), imag_(imag) {}
  template <class U>
  constexpr explicit(sizeof(U) > sizeof(T)) complex(const complex<U>& z)
      : real_(T(z.real())), imag_(T(z.imag())) {}

  constexpr T real() const { return real_; }
  constexpr T imag() const { return imag_; }
  constexpr void real(T value) { real_ = value; }
  constexpr void imag(T value) { imag_ = value; }

  friend constexpr bool operator==(complex a, complex b) {
    return a.real_ == b.real_ && a.imag_ == b.imag_;
  }
  friend constexpr complex operator+(complex z) { return z; }
  friend constexpr complex operator-(complex z) { return {-z.real_, -z.imag_}; }

  friend constexpr complex operator+(complex a, complex b) {
    return {a.real_ + b.real_, a.imag_ + b.imag_};
  }
  friend constexpr complex operator-(complex a, complex b) {
    return {a.real_ - b.real_, a.imag_ - b.imag_};
  }
  friend constexpr complex operator*(complex a, complex b) {
    return {a.real_ * b.real_ - a.imag_ * b.imag_, a.real_ * b.imag_ + a.imag_ * b.real_};
  }
  // Smith's method, which does not overflow on the way.
  friend complex operator/(complex a, complex b) {
    if (b == complex{}) return a / fabs(b.real_);
    if (fabs(b.real_) < fabs(b.imag_)) {
      a = {a.imag_, -a.real_};
      b = {b.imag_, -b.real_};
    }
    const T ratio = b.imag_ / b.real_;
    return complex{a.real_ + a.imag_ * ratio, a.imag_ - a.real_ * ratio} /
           (b.real_ + b.imag_ * ratio);
  }

  friend constexpr complex operator+(complex z, T x) { return {z.real_ + x, z.imag_}; }
  friend constexpr complex operator+(T x, complex z) { return z + x; }
  friend constexpr complex operator-(complex z, T x) { return {z.real_ - x, z.imag_}; }
  friend constexpr complex operator-(T x, complex z) { return {x - z.real_, -z.imag_}; }
  friend constexpr complex operator*(complex z, T x) { return {z.real_ * x, z.imag_ * x}; }
  friend constexpr complex operator*(T x, complex z) { return z * x; }
  friend constexpr complex operator/(complex z, T x) { return {z.real_ / x, z.imag_ / x}; }

  constexpr complex& operator+=(const auto& x) { return *this = *this + x; }
  constexpr complex& operator-=(const auto& x) { return *this = *this - x; }
  constexpr complex& operator*=(const auto& x) { return *this = *this * x; }
  constexpr complex& operator/=(const auto& x) { return *this = *this / x; }

 private:
  T real_, imag_;
};

template <class T>
constexpr T real(complex<T> z) {
  return z.real();
}
template <class T>
constexpr T imag(complex<T> z) {
  return z.imag();
}
template <class T>
constexpr T norm(complex<T> z) {
  return z.real() * z.real() + z.imag() * z.imag();
}
template <class T>
constexpr complex<T> conj(complex<T> z) {
  return {z.real(), -z.imag()};
}
template <class T>
T abs(complex<T> z) {
  return hypot(z.real(), z.imag());
}
template <class T>
T arg(complex<T> z) {
  return atan2(z.imag(), z.real());
}
template <class T>
complex<T> polar(T size, T angle = 0) {
  return {size * cos(angle), size * sin(angle)};
}
template <class T>
complex<T> exp(complex<T> z) {
  if (z.imag() == 0) return {exp(z.real()), z.imag()};
  if (isinf(z.real()) && !isfinite(z.imag()))
    return {exp(z.real()), z.real() < 0 ? 0 : z.imag() * 0};
  return polar(exp(z.real()), z.imag());
}
template <class T>
complex<T> log(complex<T> z) {
  return {log(abs(z)), arg(z)};
}
template <class T>
complex<T> log10(complex<T> z) {
  return log(z) / log(T(10));
}
template <class T>
complex<T> sqrt(complex<T> z) {
  const T larger = sqrt(abs(z) / 2 + fabs(z.real()) / 2);
  const T smaller = larger == 0 ? 0 : fabs(z.imag()) / (2 * larger);
  if (z.real() < 0) return {smaller, copysign(larger, z.imag())};
  return {larger, copysign(smaller, z.imag())};
}
template <class T>
complex<T> pow(complex<T> z, complex<T> power) {
  if (z == complex<T>{}) return T(power == complex<T>{});
  return exp(power * log(z));
}
template <class T>
complex<T> pow(complex<T> z, gridloom::Real auto power) {
  return pow(z, complex<T>(T(power)));
}
template <class T>
complex<T> pow(gridloom::Real auto x, complex<T> power) {
  return pow(complex<T>(T(x)), power);
}
template <class T>
complex<T> sinh(complex<T> z) {
  const T x = z.real(), y = z.imag();
  if (y == 0) return {sinh(x), y};
  if (!isfinite(y) && (x == 0 || isinf(x))) return {x, y * 0};
  return {sinh(x) * cos(y), cosh(x) * sin(y)};
}
template <class T>
complex<T> cosh(complex<T> z) {
  const T x = z.real(), y = z.imag();
  if (y == 0) return {cosh(x), isnan(x) ? 0 : copysign(T(0), x) * y};
  if (!isfinite(y) && (x == 0 || isinf(x)))
    return {cosh(x) + (x == 0 ? y * 0 : 0), x == 0 ? 0 : y * 0};
  return {cosh(x) * cos(y), sinh(x) * sin(y)};
}
template <class T>
complex<T> tanh(complex<T> z) {
  const T x = z.real(), y = z.imag();
  if (y == 0) return {tanh(x), y};
  if (isinf(x) || (fabs(x) > 40 && isfinite(y))) return copysign(T(1), x);
  if (x == 0) return {x, tan(y)};
  return sinh(z) / cosh(z);
}
template <class T>
complex<T> sin(complex<T> z) {
  const complex<T> w = sinh(complex<T>(-z.imag(), z.real()));
  return {w.imag(), -w.real()};
}
template <class T>
complex<T> cos(complex<T> z) {
  return cosh(complex<T>(-z.imag(), z.real()));
}
template <class T>
complex<T> tan(complex<T> z) {
  const complex<T> w = tanh(complex<T>(-z.imag(), z.real()));
  return {w.imag(), -w.real()};
}

// The inverse functions, by Kahan's formulas, which keep to the right side of each branch cut.
template <class T>
complex<T> asin(complex<T> z) {
  if (z.real() == 0) return {z.real(), asinh(z.imag())};
  if (isinf(abs(z))) return {atan2(z.real(), fabs(z.imag())), copysign(abs(z), z.imag())};
  const complex<T> below = sqrt(T(1) - z), above = sqrt(T(1) + z);
  return {atan2(z.real(), (below * above).real()), asinh((conj(below) * above).imag())};
}
template <class T>
complex<T> acos(complex<T> z) {
  if (z.real() == 0) return {acos(z.real()), -asinh(z.imag())};
  if (isinf(abs(z))) return {fabs(arg(z)), -copysign(abs(z), z.imag())};
  const complex<T> below = sqrt(T(1) - z), above = sqrt(T(1) + z);
  return {2 * atan2(below.real(), above.real()), asinh((conj(above) * below).imag())};
}
template <class T>
complex<T> acosh(complex<T> z) {
  const complex<T> w = acos(z);
  return {fabs(w.imag()), copysign(w.real(), z.imag())};
}
template <class T>
complex<T> atanh(complex<T> z) {
  const T x = fabs(z.real()), y = z.imag(), gap = hypot(1 - x, y);
  if (x == 0) return {z.real(), atan(y)};
  if (isinf(gap)) return {copysign(T(0), z.real()), isnan(y) ? y : copysign(acos(T(0)), y)};
  const T real = gap < T(0.5) ? log(hypot(1 + x, y) / gap) / 2 : log1p(x / gap / gap * 4) / 4;
  return {copysign(real, z.real()), (atan2(y, 1 + x) + atan2(y, 1 - x)) / 2};
}
template <class T>
complex<T> asinh(complex<T> z) {
  const complex<T> w = asin(complex<T>(-z.imag(), z.real()));
  return {w.imag(), -w.real()};
}
template <class T>
complex<T> atan(complex<T> z) {
  const complex<T> w = atanh(complex<T>(-z.imag(), z.real()));
  return {w.imag(), -w.real()};
}

inline namespace literals {
inline namespace complex_literals {
#ifdef __CUDACC_RTC__
#pragma nv_diag_suppress 2506  // the name of a standard suffix
#else
#pragma GCC system_header
#endif
consteval complex<double> operator""i(long double y) { return {0, double(y)}; }
consteval complex<double> operator""i(unsigned long long y) { return {0, double(y)}; }
}  // namespace complex_literals
}  // namespace literals

}  // namespace std
