#include <cublas_v2.h>

#include <complex>
#include <memory>

#include "server/device/blas.h"
#include "server/device/shared_library.h"

namespace gridloomd {
namespace {

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    die(fmt::format("cuBLAS has failed with status {}", int(status)));
}

cublasOperation_t turn(const Gemm::Matrix& matrix) {
  return matrix.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

// cuBLAS sees each matrix transposed, so it gets the factors in the other order.
template <class T, class Real>
void multiply(auto gemm, cublasHandle_t handle, const Gemm& job) {
  const auto typed = [](auto* data) { return reinterpret_cast<T*>(data); };
  alignas(16) std::complex<Real> factors[] = {1, Real(job.accumulates)};
  check(gemm(handle, turn(job.b), turn(job.a), job.columns, job.rows, job.inner, typed(factors),
             typed(job.b.data), job.b.pitch, typed(job.a.data), job.a.pitch, typed(factors + 1),
             typed(job.c.data), job.c.pitch));
}

// A tall product of floats with a short inner axis is up to a fifth quicker as a batch of blocks of
// rows. Returns the rows that are left, of which there are some.
Gemm multiply_blocks(auto batched, cublasHandle_t handle, const Gemm& job) {
  constexpr Int block_rows = 1 << 14, least_blocks = 16, most_inner = 512;
  const Int blocks = (job.rows - 1) / block_rows;
  if (blocks < least_blocks || job.inner > most_inner || job.a.is_transposed) return job;
  const float one = 1, kept = job.accumulates ? 1 : 0;
  const auto typed = [](const Gemm::Matrix& matrix) {
    return reinterpret_cast<float*>(matrix.data);
  };
  check(batched(handle, turn(job.b), CUBLAS_OP_N, job.columns, block_rows, job.inner, &one,
                typed(job.b), job.b.pitch, 0, typed(job.a), job.a.pitch, block_rows * job.a.pitch,
                &kept, typed(job.c), job.c.pitch, block_rows * job.c.pitch, blocks));
  return job.part({blocks * block_rows}, {job.rows, job.columns, job.inner});
}

}  // namespace

Multiply load_cublas(std::function<CUstream_st*()> stream) {
  const SharedLibrary library(fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR).c_str());
  cublasHandle_t made = nullptr;
  if (GRIDLOOM_FIND(library, cublasCreate_v2)(&made) != CUBLAS_STATUS_SUCCESS)
    refuse(ErrorKind::out_of_memory, "cuBLAS cannot start; it needs some free memory on the GPU");
  const std::shared_ptr<cublasContext> handle(made, GRIDLOOM_FIND(library, cublasDestroy_v2));
  return [library, handle, stream = std::move(stream)](const Gemm& job) {
    check(GRIDLOOM_FIND(library, cublasSetStream_v2)(handle.get(), stream()));
    switch (job.type) {
      case abi::Scalar::float32:
        return multiply<float, float>(
            GRIDLOOM_FIND(library, cublasSgemm_v2_64), handle.get(),
            multiply_blocks(GRIDLOOM_FIND(library, cublasSgemmStridedBatched_64), handle.get(),
                            job));
      case abi::Scalar::float64:
        return multiply<double, double>(GRIDLOOM_FIND(library, cublasDgemm_v2_64), handle.get(),
                                        job);
      case abi::Scalar::complex64:
        return multiply<cuComplex, float>(GRIDLOOM_FIND(library, cublasCgemm_v2_64), handle.get(),
                                          job);
      default:
        return multiply<cuDoubleComplex, double>(GRIDLOOM_FIND(library, cublasZgemm_v2_64),
                                                 handle.get(), job);
    }
  };
}

}  // namespace gridloomd
