// What the text of a YAML scalar means. These throw std::invalid_argument with the cause; the
// caller knows the place.
#pragma once

#include <gridloom/v1/gridloom.pb.h>

#include <string>

namespace gridloom::cli {

// Whether the author meant a number, rightly spelt or not, rather than a name.
bool looks_like_number(const std::string& text);
// Only true and false: `y`, `n`, `no` and `on` are names.
bool is_boolean(const std::string& text);

// YAML 1.2's forms, with `_` between digits. A leading zero is refused as ambiguous.
v1::Number parse_number(const std::string& text);
double parse_real(const std::string& text);
// Also takes a whole number that is written as a real, such as `1e6`.
std::int64_t parse_integer(const std::string& text);

// Python's forms: `1:-1` or `::2`, and for a subscript also `3` or `...`.
v1::Slice parse_slice(const std::string& text);
v1::Subscript parse_subscript(const std::string& text);
// A position or a slice, with no step and counted from the start: the shape is not known here.
v1::FootprintAxis parse_footprint_axis(const std::string& text);

}  // namespace gridloom::cli
