// One worker's part of a pass. It is kept between the steps of a loop, so that what depends on
// shapes alone is worked out once.
#pragma once

#include "server/worker/totals.h"

namespace gridloomd {

class PassRun {
 public:
  using StepOf = std::function<Int(BufferId counter)>;

  PassRun(const Pass& pass, Site& site, Holdings& holdings);

  // A run is begin(), each piece in order, then end(). The first and last are collective.
  void begin(const StepOf& step_of);
  void run_piece(Int piece, abi::Fault* fault, abi::Word tag);
  void end();

 private:
  struct Field {
    std::optional<Route> gather, scatter;
    // Only during a run.
    std::optional<Window> window;
    std::optional<Shard> flipped;
    Strided read, write;
  };

  bool is_swept(int index) const { return pass_.sweeps(form_, index); }
  void locate(int index);
  void await_halos();
  void visit(const Box& counts, bool is_last);
  void bind_arrays(abi::Header& header);

  const Pass& pass_;
  Site& site_;
  Holdings& holdings_;
  const LoadedModule& loaded_;
  const Form& form_;
  std::vector<std::pair<Halo, Route>> halos_;
  std::vector<Field> fields_;
  Dims first_;                // this worker's first point
  Chunks chunks_;             // of its points, counted from there
  std::vector<Chunks> rims_;  // the rest of them, which wait for halos
  Arguments arguments_;
  std::optional<Totals> totals_;
};

}  // namespace gridloomd
