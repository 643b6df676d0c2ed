// How a CPU cuts up a chain: into tiles whose values stay in a core's cache from stage to stage.
#pragma once

#include "server/plan/form.h"

namespace gridloomd {

// Values that are not live at the same time share a scratch buffer.
struct Scratch {
  std::vector<int> buffer_of;      // by value; absent for one that stays in its array
  std::vector<int> element_sizes;  // by buffer
};

Scratch assign_scratch(const Chain& chain);

struct CacheTiles {
  Dims extents;
  double cells;   // that all stages together evaluate, with an allowance for short rows
  double reread;  // how much more than once the inputs are read
};

// The tiles that do least work, if any fit. There are enough for all threads.
std::optional<CacheTiles> cut_for_cache(const Chain& chain, const Box& own, const Dims& shape,
                                        Int cache_bytes, int threads);

// One stage as a pass of its own, with a field for each parameter.
Form stage_form(const Form& form, const ChainStage& stage);

// The distinct stage forms, in the order of first use. Each gets an entry in the compiled chain.
std::vector<Form> distinct_stage_forms(const Form& form);

}  // namespace gridloomd
