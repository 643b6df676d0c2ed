#include "question.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace gridloom::detail {
namespace {

// The same for two numbers that fit the same element types. A long double holds any int64 exactly.
std::string magnitude_class(long double x) {
  // Where the integer types' ranges, and bool's, begin and end.
  static constexpr std::array<long double, 15> edges = {
      -0x1p63L, -0x1p31L, -0x1p15L, -0x1p7L, 0,       1,       2,      0x1p7L,
      0x1p8L,   0x1p15L,  0x1p16L,  0x1p31L, 0x1p32L, 0x1p63L, 0x1p64L};
  if (!std::isfinite(x)) return "special";
  if (std::abs(x) >= 0x1.ffffffp127L) return "wide";  // a float rounds it to infinity
  if (std::trunc(x) != x) return "fraction";
  return std::to_string(std::upper_bound(edges.begin(), edges.end(), x) - edges.begin());
}

}  // namespace

void Question::add(const std::string& word) {
  fmt::format_to(std::back_inserter(text_), "|{}:{}", word.size(), word);
}

void Question::add(const Handle& array) {
  arrays_.push_back(&array);
  add(fmt::format("{}[{}]", array.dtype, fmt::join(array.shape, ",")));
}

void Question::add(const v1::Number& number) {
  switch (number.kind_case()) {
    case v1::Number::kInteger: return add("i" + magnitude_class(number.integer()));
    case v1::Number::kLargeInteger: return add("i" + magnitude_class(number.large_integer()));
    case v1::Number::kReal: return add("r" + magnitude_class(number.real()));
    case v1::Number::kComplex:
      return add("c" + magnitude_class(number.complex().real()) + "," +
                 magnitude_class(number.complex().imag()));
    default: return add("b");
  }
}

std::string Question::key(std::uint64_t loop) const {
  Question whole = *this;
  whole.add(loop == 0 ? "" : "recorded");
  const bool opaque =
      std::ranges::any_of(arrays_, [](const Handle* array) { return array->opaque; });
  if (opaque) whole.add(std::to_string(loop));
  for (const Handle* array : arrays_) {
    // Whether two views of one base overlap depends on where they lie in it.
    const auto related = [&](const Handle* other) { return other->base == array->base; };
    const auto first = std::ranges::find_if(arrays_, related);
    const bool shared = std::any_of(first + 1, arrays_.end(), related);
    whole.add(opaque ? array->base : std::to_string(first - arrays_.begin()));
    whole.add(opaque || shared ? array->path_from_base : "");
  }
  return whole.text_;
}

}  // namespace gridloom::detail
