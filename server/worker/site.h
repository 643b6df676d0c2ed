// What one worker works with.
#pragma once

#include "server/store/pool.h"
#include "server/worker/timekeeper.h"

namespace gridloomd {

struct Site {
  Device& device;
  Pool& pool;
  Timekeeper& transport;
  int worker, workers;
  abi::Signals* signals = nullptr;
  Int passes = 0;
  // While speeds are measured: the points of passes that are split, and the seconds that they took.
  bool measures = false;
  double points = 0, seconds = 0;
};

}  // namespace gridloomd
