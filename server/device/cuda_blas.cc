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

// cuBLAS sees each matrix transposed, so it gets the factors in the other order.
template <class T, class Real>
void multiply(auto gemm, cublasHandle_t handle, const Gemm& job) {
  const auto turn = [](const Gemm::Matrix& matrix) {
    return matrix.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  };
  const auto typed = [](auto* data) { return reinterpret_cast<T*>(data); };
  alignas(16) std::complex<Real> factors[] = {1, Real(job.accumulates)};
  check(gemm(handle, turn(job.b), turn(job.a), job.columns, job.rows, job.inner, typed(factors),
             typed(job.b.data), job.b.pitch, typed(job.a.data), job.a.pitch, typed(factors + 1),
             typed(job.c.data), job.c.pitch));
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
        return multiply<float, float>(GRIDLOOM_FIND(library, cublasSgemm_v2_64), handle.get(), job);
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
