// Starts the phases of a compiled routine.
#pragma once

#include <cstring>

#include "kernels/algorithms/jobs.h"
#include "server/worker/mover.h"

namespace gridloomd {

class Launcher {
 public:
  // Faults go where those of `pass` do.
  Launcher(Site& site, Module& module, const abi::Header& pass)
      : module_(module), info_(site.device.info()) {
    arguments_.header().fault = pass.fault;
    arguments_.header().signals = pass.signals;
    arguments_.header().tag = pass.tag;
    arguments_.header().silent = pass.silent;
  }

  bool on_gpu() const { return info_.kind == DeviceKind::cuda; }
  // That keep the device busy.
  Int threads() const { return Int{info_.cores} * (on_gpu() ? 2048 : 1); }

  // For `items` that the routine shares out, each of `weight` elements.
  template <class Job>
  void run(int phase, const Job& job, Int items, Int weight = 1) {
    static_assert(sizeof job <= abi::routine_words * sizeof(abi::Word));
    if (items == 0) return;
    std::memcpy(arguments_.words(), &job, sizeof job);
    arguments_.header().phase = phase;
    const Int tasks = on_gpu() ? ceil_div(items, abi::threads_per_block)
                               : std::min(items, items * weight / least_task_elements + 1);
    arguments_.header().tile_count = unsigned(std::min<Int>(tasks, Int{1} << 30));
    module_.run(arguments_);
  }

 private:
  static constexpr Int least_task_elements = 1 << 15;

  Module& module_;
  const DeviceInfo& info_;
  Arguments arguments_{abi::routine_words};
};

}  // namespace gridloomd
