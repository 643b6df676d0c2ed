#include "server/device/cuda_stopwatch.h"

#include <deque>

#include "server/device/cuda_calls.h"

namespace gridloomd {
namespace {

class CudaStopwatch : public Stopwatch {
 public:
  explicit CudaStopwatch(Device& device) : device_(device) {}

  void start() override {
    if (recorded_.size() >= 256) collect();
    record();
  }
  void stop() override { record(); }
  double take_seconds() override { return collect(), std::exchange(seconds_, 0); }

 private:
  using Event = std::shared_ptr<CUevent_st>;

  void record() {
    if (spare_.empty()) {
      cudaEvent_t event = nullptr;
      check(cudaEventCreate(&event));
      spare_.emplace_back(event, cudaEventDestroy);
    }
    check(
        cudaEventRecord(recorded_.emplace_back(std::move(spare_.back())).get(), device_.stream()));
    spare_.pop_back();
  }

  void collect() {
    for (; recorded_.size() >= 2 && cudaEventQuery(recorded_[1].get()) == cudaSuccess;
         recorded_.erase(recorded_.begin(), recorded_.begin() + 2)) {
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, recorded_[0].get(), recorded_[1].get()));
      seconds_ += milliseconds / 1e3;
      spare_.insert(spare_.end(), recorded_.begin(), recorded_.begin() + 2);
    }
  }

  Device& device_;
  std::deque<Event> recorded_;  // in pairs
  std::vector<Event> spare_;
  double seconds_ = 0;
};

}  // namespace

std::unique_ptr<Stopwatch> make_cuda_stopwatch(Device& device) {
  return std::make_unique<CudaStopwatch>(device);
}

}  // namespace gridloomd
