#include <cblas.h>

#include <climits>
#include <complex>

#include "server/core/element_type.h"
#include "server/device/blas.h"
#include "server/device/shared_library.h"

namespace gridloomd {
namespace {

void multiply(const SharedLibrary& library, const Gemm& job) {
  const auto turn = [](const Gemm::Matrix& matrix) {
    return matrix.is_transposed ? CblasTrans : CblasNoTrans;
  };
  const auto call = [&]<class T>(auto gemm, T*, auto one, auto kept) {
    gemm(CblasRowMajor, turn(job.a), turn(job.b), int(job.rows), int(job.columns), int(job.inner),
         one, reinterpret_cast<T*>(job.a.data), int(job.a.pitch), reinterpret_cast<T*>(job.b.data),
         int(job.b.pitch), kept, reinterpret_cast<T*>(job.c.data), int(job.c.pitch));
  };
  std::complex<float> narrow[] = {1, float(job.accumulates)};
  std::complex<double> wide[] = {1, double(job.accumulates)};
  switch (job.type) {
    case abi::Scalar::float32:
      return call(GRIDLOOM_FIND(library, cblas_sgemm), static_cast<float*>(nullptr), 1.F,
                  narrow[1].real());
    case abi::Scalar::float64:
      return call(GRIDLOOM_FIND(library, cblas_dgemm), static_cast<double*>(nullptr), 1.,
                  wide[1].real());
    case abi::Scalar::complex64:
      return call(GRIDLOOM_FIND(library, cblas_cgemm), narrow, narrow, narrow + 1);
    default: return call(GRIDLOOM_FIND(library, cblas_zgemm), wide, wide, wide + 1);
  }
}

// OpenBLAS counts in 32 bits. A matrix whose pitch is beyond that has few rows, which go one by
// one.
void multiply_in_parts(const SharedLibrary& library, const Gemm& job) {
  const auto moved = [&](Gemm::Matrix matrix, Int rows, Int columns) {
    if (matrix.is_transposed) std::swap(rows, columns);
    matrix.data += (rows * matrix.pitch + columns) * traits(job.type).size;
    return matrix;
  };
  const auto is_wide = [](const Gemm::Matrix& matrix, bool as_transposed) {
    return matrix.pitch > INT_MAX && matrix.is_transposed == as_transposed;
  };
  const auto most = [](bool is_single) { return is_single ? 1 : Int{1} << 30; };
  const Int rows = most(is_wide(job.a, false) || is_wide(job.c, false)),
            columns = most(is_wide(job.b, true)),
            inner = most(is_wide(job.a, true) || is_wide(job.b, false));
  for (Int i = 0; i < job.rows; i += rows) {
    for (Int j = 0; j < job.columns; j += columns) {
      for (Int k = 0; k < job.inner; k += inner) {
        Gemm part{job.type,
                  std::min(rows, job.rows - i),
                  std::min(columns, job.columns - j),
                  std::min(inner, job.inner - k),
                  moved(job.a, i, k),
                  moved(job.b, k, j),
                  moved(job.c, i, j),
                  job.accumulates || k > 0};
        for (Gemm::Matrix* matrix : {&part.a, &part.b, &part.c})
          matrix->pitch = std::min<Int>(matrix->pitch, INT_MAX);
        multiply(library, part);
      }
    }
  }
}

}  // namespace

Multiply load_openblas(int threads) {
  const SharedLibrary library("libopenblas.so.0");
  GRIDLOOM_FIND(library, openblas_set_num_threads)(threads);
  return [library](const Gemm& job) { multiply_in_parts(library, job); };
}

}  // namespace gridloomd
