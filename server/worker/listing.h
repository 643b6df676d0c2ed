// The exchange for a Whole whose footprint is an index array.
//
// Each worker holds a run of the array's first axis. What its points list beyond that are its
// ghosts. Who sends which is worked out on the host, once for each version of the index array.
#pragma once

#include "server/worker/collectives.h"

namespace gridloomd {

class Listing {
 public:
  // A worker's part of an array, in device memory.
  struct Part {
    const Shard& shard;
    View view;
    Box box;
    Strided elements;
  };

  // Collective. Brings the ghosts up to date, and writes a Whole's words from abi::slots_word on.
  void refresh(Site& site, const Part& list, const Part& array, const Layout& slabs,
               abi::Word* words);

 private:
  void inspect(Site& site, const Part& list, const Layout& slabs);
  void fetch(Site& site, const Part& array);

  Version list_version_, array_version_;
  View array_view_;
  Block slots_;   // for each entry of the list, the place of its ghost
  Block wanted_;  // the positions that other workers want, by worker
  Block ghosts_;
  Runs wanted_runs_, ghost_runs_;
};

}  // namespace gridloomd
