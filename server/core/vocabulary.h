// The small types that every stage uses.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include "kernels/abi.h"

namespace gridloomd {

namespace abi = gridloom::abi;

using Int = std::int64_t;

enum class BufferId : std::uint64_t {};
enum class WindowId : std::uint64_t { none };
enum class ModuleId : std::uint32_t {};
enum class SessionId : std::uint64_t {};

enum class DeviceKind { cpu, cuda };

// Of each point of a group, on a CPU.
inline constexpr Int fiber_stack_bytes = 256 << 10;

// One value for each axis of an array.
template <class T>
class PerAxis {
 public:
  PerAxis() = default;
  PerAxis(std::initializer_list<T> values) {
    for (const T& value : values) push_back(value);
  }
  static PerAxis filled(int axes, T value) {
    PerAxis result;
    while (result.size() < axes) result.push_back(value);
    return result;
  }

  template <class From>
  static PerAxis copied(const From* values, int axes) {
    PerAxis result;
    for (int axis = 0; axis < axes; ++axis) result.push_back(static_cast<T>(values[axis]));
    return result;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  void push_back(T value) { values_.at(size_++) = value; }
  T& operator[](int axis) { return values_[axis]; }
  const T& operator[](int axis) const { return values_[axis]; }
  T* begin() { return values_.data(); }
  T* end() { return begin() + size_; }
  const T* begin() const { return values_.data(); }
  const T* end() const { return begin() + size_; }

  auto operator<=>(const PerAxis&) const = default;

 private:
  int size_ = 0;
  std::array<T, abi::max_axes> values_{};
};

using Dims = PerAxis<Int>;

// Division that rounds down or up whatever the sign of `a`. `b` is positive.
inline Int floor_div(Int a, Int b) { return a / b - (a % b < 0 ? 1 : 0); }
inline Int ceil_div(Int a, Int b) { return a / b + (a % b > 0 ? 1 : 0); }
inline Int round_up(Int a, Int multiple) { return ceil_div(a, multiple) * multiple; }

// For std::visit.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace gridloomd
