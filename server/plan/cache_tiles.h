// How a CPU cuts up a chain: into tiles whose values stay in a core's cache from stage to stage.
//
// A tile streams along the first axis. In each tick every stage advances by a slab of planes, and
// leads its readers by their reach. So only a few planes of a value are live, and none is computed
// twice.
#pragma once

#include "server/plan/form.h"

namespace gridloomd {

// Where a value's slabs start in a tick, relative to those of the last stages.
struct Lead {
  Int written = 0;
  Int oldest = 0;  // of those that are read

  Int planes(Int slab) const { return written - oldest + slab; }
};

struct ScratchBuffer {
  int element_size, parts;
  Lead lead;  // over all its values
};

// Values share a scratch buffer if each overwrites only planes that the one before has left behind.
struct Scratch {
  std::vector<Lead> leads;     // by value
  std::vector<int> buffer_of;  // by value; absent for one that stays in its array
  std::vector<ScratchBuffer> buffers;
};

Scratch assign_scratch(const Chain& chain);

struct CacheTiles {
  Dims extents;
  Int slab;       // planes per tick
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
