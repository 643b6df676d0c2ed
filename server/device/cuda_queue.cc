#include "server/device/cuda_queue.h"

namespace gridloomd {
namespace {

// Arrays that take turns in 2, 3 or 4 allocations are back in their places after this many steps.
constexpr int period = 12;
constexpr int least_batch = 48, most_batch = 1024, least_graph = 8;
// Making a graph costs as much as launching its work a few times.
constexpr int sightings_for_a_graph = 3;
constexpr std::size_t most_batches = 64;

struct Zero {
  char* address;
  Int bytes;
};

template <class T>
std::span<const std::byte> bytes_of(const T& value) {
  static_assert(std::has_unique_object_representations_v<T> && sizeof(T) % sizeof(Int) == 0);
  return std::as_bytes(std::span(&value, 1));
}

void start(const CudaQueue::Kernel& kernel, const void* parameter, cudaStream_t stream) {
  CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  early.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{kernel.blocks,       1,      1,      kernel.threads,     1, 1,
                              kernel.shared_bytes, stream, &early, kernel.starts_early};
  void* parameters = const_cast<void*>(parameter);
  check(driver().launch(&config, kernel.function, &parameters, nullptr));
}

}  // namespace

CudaQueue::CudaQueue() {
  cudaStream_t made = nullptr;
  check(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking));
  stream_.reset(made);
}

void CudaQueue::launch(const Kernel& kernel, std::span<const std::byte> parameter) {
  add(Kind::launch, bytes_of(kernel), parameter);
}

void CudaQueue::zero(char* address, Int bytes) { add(Kind::zero, bytes_of(Zero{address, bytes})); }

void CudaQueue::copy(std::span<const BoxCopy> copies) {
  if (!copies.empty()) add(Kind::copy, std::as_bytes(copies));
}

void CudaQueue::add(Kind kind, std::span<const std::byte> head, std::span<const std::byte> rest) {
  const Int length = std::ssize(head) + std::ssize(rest);
  for (const auto part : {bytes_of(kind), bytes_of(length), head, rest})
    held_.append(reinterpret_cast<const char*>(part.data()), part.size());
  if (++operations_ == most_batch || steps_ == 0) flush();
}

void CudaQueue::begin_step() {
  if (steps_ % period == 0 && operations_ >= least_batch) flush();
  ++steps_;
}

void CudaQueue::issue() const {
  for (const char* at = held_.data(); at != held_.data() + held_.size();) {
    const Int* const head = reinterpret_cast<const Int*>(at);
    const auto kind = static_cast<Kind>(head[0]);
    const char* const body = at + 2 * sizeof(Int);
    at = body + head[1];
    if (kind == Kind::launch) {
      start(*reinterpret_cast<const Kernel*>(body), body + sizeof(Kernel), stream_.get());
    } else if (kind == Kind::zero) {
      const Zero& zero = *reinterpret_cast<const Zero*>(body);
      check(cudaMemsetAsync(zero.address, 0, zero.bytes, stream_.get()));
    } else {
      copy_boxes_on_gpu(reinterpret_cast<const BoxCopy*>(body),
                        static_cast<int>(head[1] / sizeof(BoxCopy)), stream_.get());
      check(cudaGetLastError());
    }
  }
}

void CudaQueue::flush() {
  if (batches_.size() == most_batches) batches_.clear();
  Batch* const batch = operations_ >= least_graph ? &batches_[held_] : nullptr;
  if (batch != nullptr && !batch->graph && ++batch->seen == sightings_for_a_graph) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeRelaxed));
    issue();
    check(cudaStreamEndCapture(stream_.get(), &graph));
    check(cudaGraphInstantiate(&ready, graph));
    check(cudaGraphDestroy(graph));
    batch->graph.reset(ready);
  }
  if (batch != nullptr && batch->graph) {
    check(cudaGraphLaunch(batch->graph.get(), stream_.get()));
  } else {
    issue();
  }
  held_.clear();
  operations_ = steps_ = 0;
}

cudaStream_t CudaQueue::stream() {
  flush();
  return stream_.get();
}

void CudaQueue::forget_batches() {
  check(cudaStreamSynchronize(stream()));
  batches_.clear();
}

}  // namespace gridloomd
