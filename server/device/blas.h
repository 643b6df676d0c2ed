// Matrix products, by OpenBLAS or cuBLAS. Each is large, so it is loaded when it is first needed.
#pragma once

#include <functional>

#include "server/core/vocabulary.h"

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
};

using Multiply = std::function<void(const Gemm&)>;

Multiply load_openblas(int threads);
// For the current GPU.
Multiply load_cublas(std::function<CUstream_st*()> stream);

}  // namespace gridloomd
