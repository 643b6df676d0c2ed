// Matrix products, by OpenBLAS or cuBLAS. Each is large, so it is loaded when it is first needed.
#pragma once

#include <algorithm>
#include <functional>

#include "server/core/element_type.h"
#include "server/core/thread_team.h"

struct CUstream_st;

namespace gridloomd {

// c = a b, or c += a b. Matrices are in C order, unless they are transposed.
struct Gemm {
  struct Matrix {
    char* data;
    Int pitch;  // in elements
    bool is_transposed = false;
  };
  abi::Scalar type;
  Int rows, columns, inner;
  Matrix a, b, c;
  bool accumulates;

  struct Point {
    Int row, column, inner;
  };
  // The work from this point on, and at most this much.
  Gemm part(Point first, Point most) const {
    const auto moved = [&](Matrix matrix, Int row, Int column) {
      if (matrix.is_transposed) std::swap(row, column);
      matrix.data += (row * matrix.pitch + column) * traits(type).size;
      return matrix;
    };
    return {type,
            std::min(most.row, rows - first.row),
            std::min(most.column, columns - first.column),
            std::min(most.inner, inner - first.inner),
            moved(a, first.row, first.inner),
            moved(b, first.inner, first.column),
            moved(c, first.row, first.column),
            accumulates || first.inner > 0};
  }
};

using Multiply = std::function<void(const Gemm&)>;

Multiply load_openblas(ThreadTeam& team);
// For the current GPU.
Multiply load_cublas(std::function<CUstream_st*()> stream);

}  // namespace gridloomd
