// Elements in device memory, by position, and copies between two such places.
#pragma once

#include <algorithm>
#include <vector>

#include "kernels/static/copy_boxes.h"
#include "server/core/layout.h"
#include "server/core/view.h"

namespace gridloomd {

struct Strided {
  // The address that position 0 would have. It may lie outside the allocation, so it is no pointer.
  std::uintptr_t origin = 0;
  Dims strides;  // in bytes

  static Strided of(const char* block, const Frame& frame);

  char* at(const Dims& position) const;
  // By the view's positions, given the buffer's.
  Strided viewed(const View& view) const;
  // Writes the address and strides into an array's words of a pass's arguments.
  void bind(abi::Word* words, int which) const {
    words[which] = origin;
    std::ranges::copy(strides,
                      words + abi::stride_word + (which == abi::write_word ? strides.size() : 0));
  }
  // So that position p is what p + by was.
  Strided shifted(const Dims& by) const;
};

// Appends the copy of these points, in as few axes and as wide units as their strides allow.
void add_copy(std::vector<BoxCopy>& copies, const Strided& to, const Strided& from,
              const Box& points, int element_size);

}  // namespace gridloomd
