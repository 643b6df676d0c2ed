#include "scalars.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <stdexcept>

namespace gridloom::cli {
namespace {

[[noreturn]] void refuse(std::string_view text, std::string_view cause) {
  throw std::invalid_argument(fmt::format("'{}' {}", text, cause));
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string lowercase(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

// A number in lower case, without its sign and separators.
std::string magnitude_of(const std::string& text) {
  std::string digits = lowercase(text.substr(text.starts_with('-') || text.starts_with('+')));
  if (!digits.starts_with('_')) std::erase(digits, '_');
  return digits;
}

// Nothing if `digits` is not wholly a T.
template <class T, class... Base>
std::optional<T> convert(std::string_view digits, const std::string& text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base...);
  if (end != digits.end() || error == std::errc::invalid_argument) return {};
  if (error != std::errc()) refuse(text, "does not fit in 64 bits");
  return value;
}

std::optional<std::uint64_t> unsigned_integer(std::string_view digits, const std::string& text) {
  if (digits.starts_with("0x")) return convert<std::uint64_t>(digits.substr(2), text, 16);
  if (digits.starts_with("0o")) return convert<std::uint64_t>(digits.substr(2), text, 8);
  const auto decimal = convert<std::uint64_t>(digits, text, 10);
  // It is octal in YAML 1.1 and decimal in 1.2, and `[1,024]` has one too.
  if (decimal && digits.size() > 1 && digits.starts_with('0')) {
    refuse(text, "has a leading zero: drop it, and write thousands as in 1_024");
  }
  return decimal;
}

std::optional<double> unsigned_real(std::string_view digits, const std::string& text) {
  if (digits == ".inf") return std::numeric_limits<double>::infinity();
  if (digits == ".nan") return std::numeric_limits<double>::quiet_NaN();
  return looks_like_number(text) ? convert<double>(digits, text) : std::nullopt;
}

std::optional<std::int64_t> slice_bound(std::string text) {
  text.erase(0, text.find_first_not_of(' '));
  text.erase(text.find_last_not_of(' ') + 1);
  return text.empty() ? std::nullopt : std::optional(parse_integer(text));
}

}  // namespace

bool looks_like_number(const std::string& text) {
  const std::string digits = magnitude_of(text);
  return is_digit(digits[0]) || digits.starts_with('.');
}

bool is_boolean(const std::string& text) {
  return lowercase(text) == "true" || lowercase(text) == "false";
}

v1::Number parse_number(const std::string& text) {
  constexpr std::uint64_t int64_end = std::uint64_t{1} << 63;
  const std::string digits = magnitude_of(text);
  const bool negative = text.starts_with('-');
  v1::Number number;
  if (is_boolean(text)) {
    number.set_boolean(digits == "true");
  } else if (const auto whole = unsigned_integer(digits, text)) {
    if (negative && *whole > int64_end) refuse(text, "does not fit in 64 bits");
    if (negative || *whole < int64_end) {
      number.set_integer(static_cast<std::int64_t>(negative ? -*whole : *whole));
    } else {
      number.set_large_integer(*whole);
    }
  } else if (const auto real = unsigned_real(digits, text)) {
    number.set_real(negative ? -*real : *real);
  } else {
    refuse(text, "is not a number: write one such as 12, 0.2, 1e6, .inf or true");
  }
  return number;
}

double parse_real(const std::string& text) {
  const v1::Number number = parse_number(text);
  if (number.has_boolean()) refuse(text, "is not a number");
  if (number.has_integer()) return static_cast<double>(number.integer());
  return number.has_real() ? number.real() : static_cast<double>(number.large_integer());
}

std::int64_t parse_integer(const std::string& text) {
  if (!looks_like_number(text)) refuse(text, "is not a whole number");
  if (const v1::Number number = parse_number(text); number.has_integer()) return number.integer();
  const double real = parse_real(text);
  if (std::trunc(real) != real) refuse(text, "is not a whole number");
  if (std::abs(real) >= 0x1p63) refuse(text, "is too large: the limit is 2^63 - 1");
  return static_cast<std::int64_t>(real);
}

v1::Slice parse_slice(const std::string& text) {
  const auto colons = std::ranges::count(text, ':');
  if (colons != 1 && colons != 2) refuse(text, "is not a slice: write one such as 1:-1 or ::2");
  const std::string full = colons == 1 ? text + ':' : text;
  const std::size_t first = full.find(':'), second = full.rfind(':');
  v1::Slice slice;
  if (const auto at = slice_bound(full.substr(0, first))) slice.set_start(*at);
  if (const auto at = slice_bound(full.substr(first + 1, second - first - 1))) slice.set_stop(*at);
  if (const auto step = slice_bound(full.substr(second + 1))) slice.set_step(*step);
  return slice;
}

v1::Subscript parse_subscript(const std::string& text) {
  v1::Subscript subscript;
  if (text == "...") {
    subscript.mutable_ellipsis();
  } else if (text.contains(':')) {
    *subscript.mutable_slice() = parse_slice(text);
  } else if (looks_like_number(text)) {
    subscript.set_at(parse_integer(text));
  } else {
    refuse(text, "is not a subscript: write one such as 3, 1:-1, ... or {new_axis: {}}");
  }
  return subscript;
}

v1::FootprintAxis parse_footprint_axis(const std::string& text) {
  v1::FootprintAxis axis;
  if (text.contains(':')) {
    const v1::Slice slice = parse_slice(text);
    if (slice.has_step() && slice.step() != 1) refuse(text, "has a step, which a footprint cannot");
    if (slice.start() >= 0 && slice.stop() >= 0) {
      axis.set_low(slice.start());
      if (slice.has_stop()) axis.set_high(slice.stop() - 1);
      return axis;
    }
  } else if (looks_like_number(text)) {
    axis.set_low(parse_integer(text));
    axis.set_high(axis.low());
    if (axis.low() >= 0) return axis;
  } else {
    refuse(text, "is not an axis of a footprint: write one such as 3, 2:5, : or {follows: 0}");
  }
  refuse(text,
         "is negative: count from the array's start, or for a point's neighbours write "
         "{follows: 0, low: -1, high: 1}");
}

}  // namespace gridloom::cli
