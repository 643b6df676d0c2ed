// One worker's way through a plan, a slice at a time.
#pragma once

#include "server/worker/command.h"
#include "server/worker/pass_run.h"
#include "server/worker/trial.h"

namespace gridloomd {

class Execution {
 public:
  // `fault` is memory that kernels can write. It is all zero between slices.
  Execution(Plan plan, Site& site, Holdings& holdings, abi::Fault& fault);

  // Returns when the device has done the slice, unless that may lag.
  // `host` is worker 0's end of the plan's Stream.
  Report run(const RunSlice& slice, std::span<char> host);

 private:
  struct RunningLoop {
    Int begin;  // the index of its LoopBegin
    Int step;
  };

  bool must_pause();
  void apply(const Pass& pass);
  void apply(const LoopBegin& loop);
  void apply(const LoopEnd&);
  void apply(const LeaveIf& leave);
  void apply(const Stream& stream);
  void apply(const FileAccess& access);
  void apply(const auto& bookkeeping) { holdings_.apply(bookkeeping); }

  const LoopBegin& head(const RunningLoop& loop) const {
    return std::get<LoopBegin>(plan_[loop.begin]);
  }
  Cursor cursor() const;
  bool has_any_failed(const Pass& pass);
  bool finds_lagging_fault();
  bool is_stopping() const;
  void skip_rest_of_step(const RunningLoop& loop);
  void leave_loop();
  void pause_loop();
  void stop();

  Plan plan_;
  Site& site_;
  Holdings& holdings_;
  abi::Fault& fault_;
  Int overhead_;  // of an instruction, as points
  Int next_ = 0, piece_ = 0;
  std::vector<RunningLoop> loops_;
  std::vector<std::pair<BufferId, Int>> steps_;  // of those, for a pass
  // The steps that a fused loop leaves over come as a second one with the same counter.
  std::optional<BufferId> last_counter_, paused_counter_;
  bool may_have_faulted_ = false;  // in a pass that nobody has waited for
  std::optional<Trial> trial_;
  std::optional<Int> last_step_;                // whose `until` is known to hold
  std::vector<std::unique_ptr<PassRun>> runs_;  // by instruction

  // Of the running slice.
  const RunSlice* slice_ = nullptr;

  std::span<char> host_;
  Report report_;
};

// The work that one instruction counts for, on top of its points.
Int instruction_overhead(DeviceKind device);

}  // namespace gridloomd
