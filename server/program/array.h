// An array as a program sees it: a view of a buffer.
#pragma once

#include <optional>
#include <span>
#include <variant>

#include "server/core/element_type.h"
#include "server/core/layout.h"

namespace gridloomd {

struct Array {
  ElementType type;
  Layout layout;  // of the buffer
  View view;
  // The number of a loop's step. It has no memory: kernels get it by value.
  bool is_counter = false;

  // The layout of a 0-d array has the shape (1,).
  static Array whole(BufferId buffer, ElementType type, const Dims& shape, Layout layout);

  BufferId buffer() const { return view.buffer; }
  Dims shape() const { return view.shape(); }
  bool is_whole() const;
  Array viewed(const View& other) const { return {type, layout, other, is_counter}; }
};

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

inline Array indexed(const Array& array, const std::vector<Subscript>& index) {
  return array.viewed(indexed(array.view, index));
}

// With the axis moved to this place.
Array moved_axis(const Array& array, int from, int to);
// A view without that axis.
Array first_along(const Array& array, int axis);

}  // namespace gridloomd
