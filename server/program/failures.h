// Which elements could not be computed, and why.
//
// What a failed step should have written raises that step's failure when read, and so does whatever
// is computed from it, until it is overwritten. Regions are kept as bounding boxes.
#pragma once

#include <deque>
#include <map>

#include "server/core/error.h"
#include "server/program/step.h"

namespace gridloomd {

struct Region {
  BufferId buffer;
  Box box;

  static Region of(const View& view) {
    return {view.buffer, view.boxed().image(view.boxed().box())};
  }
};

// What a group of steps needs from before it, and what it leaves behind.
struct Effects {
  std::vector<Region> reads, writes;
  std::vector<Region> overwrites;  // whose earlier values are surely gone
  std::vector<BufferId> made, freed;
  bool computes = false;
};

Effects effects_of(const Steps& steps);

class Failures {
 public:
  struct Cause {
    Failure failure;
    bool reported = false;
  };
  using CausePtr = std::shared_ptr<Cause>;

  // A new failure, which sync() raises unless a read does so first.
  CausePtr add(Failure failure);

  // Why steps with these effects cannot give a result, or null.
  CausePtr find(const Effects& effects) const;
  // Why they cannot even be planned: one of their buffers was never made.
  CausePtr find_absent(const Effects& effects) const;

  // Notes steps that have run, or have failed if there is a cause, which is then news again.
  // In program order.
  void record(const Effects& effects, const CausePtr& cause);
  // Notes steps that were refused, so that the buffers they make do not exist.
  void record_absent(const Effects& effects, const CausePtr& cause);

  // Each marks what it throws as reported.
  void throw_if_spoiled(const View& view) const;
  void throw_unreported();
  [[noreturn]] static void raise(const CausePtr& cause);

 private:
  struct Stain {
    Box box;
    CausePtr cause;
  };

  void await_report(const CausePtr& cause);
  void stain(const Region& region, const CausePtr& cause);
  void clean(const Region& region);

  std::map<BufferId, std::vector<Stain>> stains_;
  std::map<BufferId, CausePtr> absent_;
  std::deque<CausePtr> unreported_;
};

}  // namespace gridloomd
