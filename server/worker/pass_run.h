// One worker's part of a pass. It is kept between the steps of a loop, so that what depends on
// shapes alone is worked out once.
#pragma once

#include "server/worker/fields.h"
#include "server/worker/totals.h"

namespace gridloomd {

class PassRun {
 public:
  // Of the running loops, outermost first.
  using LoopSteps = std::span<const std::pair<BufferId, Int>>;

  PassRun(const Pass& pass, Site& site, Holdings& holdings);

  // A run is begin(), each piece in order, then end(). All are collective.
  void begin(LoopSteps steps);
  void run_piece(Int piece, abi::Fault* fault, abi::Word tag);
  void end();

  const char* title() const { return loaded_.title.c_str(); }

 private:
  bool is_swept(int index) const { return pass_.sweeps(form_, index); }
  void post(std::vector<Box> boxes);
  void visit(const Box& counts, bool is_last);
  void bind_arrays(abi::Header& header);
  std::vector<Window> bind_scratch_rows();

  const Pass& pass_;
  Site& site_;
  Holdings& holdings_;
  const LoadedModule& loaded_;
  const Form& form_;
  Fields fields_;

  Dims first_;                // this worker's first point
  Chunks chunks_;             // of its points, counted from there
  std::vector<Chunks> rims_;  // the rest of them, which wait for halos
  Arguments arguments_;
  std::optional<Totals> totals_;
};

}  // namespace gridloomd
