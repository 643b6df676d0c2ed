// Which elements could not be computed, and why.
//
// What a failed step should have written raises that step's failure when read, and so does whatever
// is computed from it, until it is overwritten.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "server/core/error.h"
#include "server/program/step.h"

namespace gridloomd {

// Some points of a view.
struct Region {
  View view;
  Box points;

  static Region of(const View& view) { return {view.boxed(), view.boxed().box()}; }

  BufferId buffer() const { return view.buffer; }
  // The points of `other` that this surely covers.
  Box covered(const Region& other) const;
};

// What a group of steps needs from before it, and what it leaves behind.
struct Effects {
  std::vector<Region> reads, writes;
  std::vector<Region> overwrites;  // whose earlier values are surely gone
  std::vector<BufferId> made, freed;
  std::set<KernelPtr> kernels;

  bool computes() const { return !kernels.empty(); }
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

  bool has_any() const { return !stains_.empty() || !absent_.empty(); }

  // Each marks what it throws as reported.
  void throw_if_spoiled(const View& view) const;
  void throw_unreported();
  [[noreturn]] static void raise(const CausePtr& cause);

 private:
  struct Stain {
    Region region;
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
