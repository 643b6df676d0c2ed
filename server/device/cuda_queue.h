// A GPU's ordered work.
//
// Launching takes the host longer than a small pass takes the GPU. So the work of a loop is held
// back, a batch of steps at a time. A loop's memory comes round to the same addresses, so the same
// batch comes again, byte for byte, and is then replayed as one CUDA graph.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "kernels/static/copy_boxes.h"
#include "server/core/vocabulary.h"
#include "server/device/cuda_calls.h"

namespace gridloomd {

class CudaQueue {
 public:
  struct Kernel {
    CUfunction function;
    unsigned blocks, threads, shared_bytes = 0;
    unsigned starts_early = 0;  // it waits by itself for the work before it
  };

  CudaQueue();

  void launch(const Kernel& kernel, std::span<const std::byte> parameter);
  void zero(char* address, Int bytes);
  void copy(std::span<const BoxCopy> copies);
  // What follows is a step of a loop.
  void begin_step();

  // Releases all that is held back, so that other work can be queued behind it.
  cudaStream_t stream();
  // Call it before giving up a function or memory that earlier work has used.
  void forget_batches();

 private:
  struct Batch {
    int seen = 0;
    std::unique_ptr<CUgraphExec_st, decltype(&cudaGraphExecDestroy)> graph{nullptr,
                                                                           cudaGraphExecDestroy};
  };
  enum class Kind : Int { launch, zero, copy };

  void add(Kind kind, std::span<const std::byte> head, std::span<const std::byte> rest = {});
  void issue() const;
  void flush();

  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> stream_{nullptr, cudaStreamDestroy};
  std::string held_;  // each operation's kind, length and bytes
  int operations_ = 0, steps_ = 0;
  std::map<std::string, Batch> batches_;
};

}  // namespace gridloomd
