#include <cblas.h>

#include <climits>
#include <complex>
#include <mutex>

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
        Gemm part = job.part({i, j, k}, {rows, columns, inner});
        for (Gemm::Matrix* matrix : {&part.a, &part.b, &part.c})
          matrix->pitch = std::min<Int>(matrix->pitch, INT_MAX);
        multiply(library, part);
      }
    }
  }
}

// OpenBLAS clears all of a result before it adds to it, and its threads wait for each other often.
// With a small second factor, each of ours does better with a few rows at a time, in its own cache.
void multiply_on(ThreadTeam& team, int threads, const SharedLibrary& library, const Gemm& job) {
  constexpr Int small_bytes = 256 << 10, block_bytes = 512 << 10, least_rows = 256;
  const Int size = traits(job.type).size,
            rows = std::max(block_bytes / size / (job.inner + job.columns), least_rows),
            blocks = ceil_div(job.rows, rows);
  if (job.inner * job.columns * size > small_bytes || blocks < Int{4} * threads)
    return multiply_in_parts(library, job);
  const auto use_threads = GRIDLOOM_FIND(library, openblas_set_num_threads);
  use_threads(1);
  team.run(threads, [&](int member) {
    for (Int block = blocks * member / threads; block < blocks * (member + 1) / threads; ++block)
      multiply_in_parts(library, job.part({block * rows}, {rows, job.columns, job.inner}));
  });
  use_threads(threads);
}

}  // namespace

Multiply load_openblas(ThreadTeam& team) {
  // All workers of a process share OpenBLAS's count of threads, on which a product's bits depend.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const SharedLibrary library("libopenblas.so.0");
  GRIDLOOM_FIND(library, openblas_set_num_threads)(team.size());
  const int threads = GRIDLOOM_FIND(library, openblas_get_num_threads)();  // it may allow fewer
  return [&team, threads, library](const Gemm& job) {
    const auto turn = threads > 1 ? std::unique_lock(mutex) : std::unique_lock<std::mutex>();
    multiply_on(team, threads, library, job);
  };
}

}  // namespace gridloomd
