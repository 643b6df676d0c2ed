// Releases a plan to the workers in slices of some tens of milliseconds.
// Between slices come other sessions' work, cancelling, and progress.
#pragma once

#include "server/coordinator/cluster.h"
#include "server/coordinator/meter.h"

namespace gridloomd {

// How a running plan hears from its client. Called between slices, on the session's thread.
struct Hooks {
  std::function<bool()> client_is_gone = [] { return false; };  // on any thread
  std::function<bool()> wants_pause;  // if set: whether to leave the outermost loop after its step
  std::function<void(Int step, Int count)> progress = [](Int, Int) {};
};

struct Outcome {
  std::optional<abi::Fault> fault;  // the first
  std::optional<Cursor> stopped;    // nothing from here on has run
  std::optional<Failure> failure;
  std::optional<Pause> pause;
};

// A fault in a loop stops the plan, as cancelling does.
Outcome run_in_slices(Cluster& cluster, RunSlice settings, const Plan& plan, std::span<char> host,
                      const std::function<bool()>& is_cancelled, const Hooks& hooks, Meter& meter);

}  // namespace gridloomd
