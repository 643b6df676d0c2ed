// An array as a program sees it: a view of a buffer, wherever that buffer's shards lie.
#pragma once

#include <optional>
#include <span>
#include <variant>

#include "server/core/element_type.h"
#include "server/core/view.h"

namespace gridloomd {

inline constexpr Int max_array_bytes = Int{1} << 56;

struct Array {
  ElementType type;
  Dims buffer_shape;
  View view;
  // The number of a loop's step. It has no memory: kernels get it by value.
  bool is_counter = false;

  static Array whole(BufferId buffer, ElementType type, const Dims& shape);

  BufferId buffer() const { return view.buffer; }
  Dims shape() const { return view.shape(); }
  bool is_whole() const;
  Array viewed(const View& other) const { return {type, buffer_shape, other, is_counter}; }
};

// Refuses too many axes, negative extents and absurd sizes.
Dims checked_shape(std::span<const Int> extents, int element_size);

struct Slice {
  std::optional<Int> start, stop, step;
};
struct NewAxis {};
struct Ellipsis {};
using Subscript = std::variant<Int, Slice, NewAxis, Ellipsis>;

struct Progression {
  Int first, step, count;
};

// Python's rules.
Progression resolve(const Slice& slice, Int extent);

// NumPy's basic indexing, and its transpose.
View indexed(const View& view, std::span<const Subscript> index);
View transposed(const View& view, std::span<const Int> axes);

}  // namespace gridloomd
