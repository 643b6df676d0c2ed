// The accumulators of one run of a pass, on one worker.
#pragma once

#include "server/worker/collectives.h"
#include "server/worker/holdings.h"

namespace gridloomd {

class Totals {
 public:
  // Tells `arguments` where the results go.
  Totals(const Pass& pass, const LoadedModule& loaded, Site& site, Holdings& holdings,
         Arguments& arguments);

  // Runs the pass on the header's box, and adds that to what earlier boxes gave.
  void visit(bool is_last);
  // Collective. Leaves the results in their arrays.
  void finish();

 private:
  void fold(char* partials, int count);

  Module& module_;
  Arguments& arguments_;
  bool is_local_;  // every worker has all the points
  Block partials_;
  Merger merger_;
  bool has_visited_ = false;
};

}  // namespace gridloomd
