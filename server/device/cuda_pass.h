// A pass compiled to a CUBIN, and loaded into the current context.
#pragma once

#include "server/core/error.h"
#include "server/core/file.h"
#include "server/device/cuda_module.h"

namespace gridloomd {

class CudaPass : public Module {
 public:
  CudaPass(const std::filesystem::path& binary, const std::string& entry, const Form& form,
           const CudaHost& host, unsigned threads, unsigned shared_bytes, bool may_start_early)
      : queue_(host.queue), has_lanes_(form.has_lanes()) {
    const std::string code = read_file(binary);
    if (code.empty())
      refuse(ErrorKind::compile, "the compiled kernel {} is empty", binary.string());
    check(driver().load_module(&module_, code.data()));
    run_ = {function(entry), 0, threads, shared_bytes, may_start_early && host.architecture >= 90};
    if (form.partial_size > 0) fold_ = {function(entry + "_fold"), 1, abi::threads_per_block};
    check(driver().set_attribute(run_.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                 int(shared_bytes)));
    check(driver().blocks_per_multiprocessor(&resident_blocks_, run_.function, int(threads),
                                             shared_bytes));
    resident_blocks_ *= host.multiprocessors;
  }
  CudaPass(const CudaPass&) = delete;
  ~CudaPass() override {
    queue_.forget_batches();
    driver().unload_module(module_);
  }

  int max_partials() const override { return most_waves * resident_blocks_; }
  void fold(Arguments& arguments) override { queue_.launch(fold_, arguments.bytes()); }

 protected:
  int resident_blocks() const { return resident_blocks_; }

  // With accumulators or scatters, few blocks take many tiles each, because merging a block's
  // results takes as long as several tiles. A few waves of them even out the multiprocessors'
  // speeds.
  int launch(Arguments& arguments) {
    const unsigned tiles = arguments.header().tile_count;
    CudaQueue::Kernel kernel = run_;
    const unsigned waves =
        std::clamp<unsigned>(tiles / resident_blocks_ / least_tiles, 1, most_waves);
    kernel.blocks = has_lanes_ ? std::min(tiles, waves * resident_blocks_) : tiles;
    // Blocks that stay for the whole pass must be spread evenly, and so over an idle GPU.
    if (kernel.blocks < tiles) kernel.starts_early = 0;
    queue_.launch(kernel, arguments.bytes());
    return 0;
  }

 private:
  static constexpr int most_waves = 8, least_tiles = 48;

  CUfunction function(const std::string& name) const {
    CUfunction found = nullptr;
    check(driver().get_function(&found, module_, name.c_str()));
    return found;
  }

  CudaQueue& queue_;
  bool has_lanes_;
  CUmodule module_ = nullptr;
  CudaQueue::Kernel run_{}, fold_{};
  int resident_blocks_ = 0;
};

}  // namespace gridloomd
