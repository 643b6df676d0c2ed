// One worker's part of a routine. server/program/routine.h lists their operands.
#pragma once

#include "server/worker/fields.h"
#include "server/worker/routines/launcher.h"

namespace gridloomd {

struct RoutineRun {
  Site& site;
  Holdings& holdings;
  const Pass& pass;
  const Fields& fields;
  Module* module;
  const abi::Header& header;

  const Routine& routine() const { return pass.routine; }
  int operands() const { return static_cast<int>(pass.bindings.size()); }
  Box box() const { return routine().work.box_of(site.worker); }
  Box box_of(int operand) const { return pass.bindings[operand].parts->box_of(site.worker); }
  int size_of(int operand) const {
    return holdings.shard(pass.bindings[operand].view.buffer).element_size();
  }
  Launcher launcher() const { return {site, *module, header}; }
};

// All are collective.
void reduce(const RoutineRun& run);
void scan(const RoutineRun& run);
void sort(const RoutineRun& run);
void select(const RoutineRun& run);
void reshape(const RoutineRun& run);
void matmul(const RoutineRun& run);

inline void run_routine(const RoutineRun& run) {
  switch (run.routine().kind) {
    case RoutineKind::reduce: return reduce(run);
    case RoutineKind::sort: return sort(run);
    case RoutineKind::select: return select(run);
    case RoutineKind::reshape: return reshape(run);
    case RoutineKind::matmul: return matmul(run);
    default: return scan(run);
  }
}

}  // namespace gridloomd
