// What the coordinator tells all workers, and what they answer.
#pragma once

#include "server/compile/unit.h"
#include "server/core/error.h"
#include "server/plan/plan.h"
#include "server/worker/examination.h"
#include "server/worker/timekeeper.h"

namespace gridloomd {

struct LoadModule {
  SessionId session;
  ModuleId module;
  Unit unit;
  Form form;
};

// How far to go before giving up the rest of a plan.
enum class Stop {
  never,
  pause,           // leaves the outermost loop after its step, and gives up nothing else
  after_step,      // of the outermost loop
  after_any_step,  // of an inner loop too
  now,
};

// Runs one slice of a session's plan. Workers count work alike, so all end it at the same place.
struct RunSlice {
  SessionId session;
  std::optional<Plan> plan;  // in the first slice
  Int work;
  Stop stop = Stop::never;
  // Nothing in the plan can fault, and nobody waits for it. So its last slice may still be running
  // while the next plan is made.
  bool may_lag = false;
  bool measures = false;  // the workers' speeds
  bool traces = false;
};

struct EndSession {
  SessionId session;
};

// Each worker takes this many blocks of the file, the first worker's starting at `first`.
struct Checksum {
  std::string path;
  Int first, blocks;
};

// To the host's memory, until it is used again.
struct Spill {
  SessionId session;
  BufferId buffer;
};

// Every worker must see these files, and be able to write beside them.
struct Examine {
  std::vector<std::string> marks;
};

struct Trim {};
struct Describe {};
struct Quit {};

using Command =
    std::variant<LoadModule, RunSlice, EndSession, Checksum, Spill, Examine, Trim, Describe, Quit>;

// Where a slice ended.
struct Cursor {
  Int next = 0;            // instruction
  std::vector<Int> steps;  // that each running loop has done, outermost first
};

// Where a loop was left, to be entered again.
struct Pause {
  Int step;
  // A variable, and the one whose initial array it stands for by now.
  std::vector<std::pair<BufferId, BufferId>> aliases;
};

struct Progress {
  Cursor cursor;
  Int work = 0;
  bool finished = false;
  bool before_loop = false;       // so the pace so far says nothing of what comes next
  std::optional<Cursor> stopped;  // where the rest of the plan was given up
  std::optional<Pause> pause;
};

struct Usage {
  int worker;
  Int memory_used, memory_spilled, bytes_sent, bytes_in_and_out, passes;
  double points, seconds;  // as in Site
};

struct Report {
  Progress progress;
  std::optional<Failure> failure;
  std::optional<abi::Fault> fault;  // the earliest. Its tag is its instruction
  std::vector<Usage> usage;
  std::vector<Examination> examinations;
  Effort effort;
  std::uint64_t checksum = 0;
  Int nanoseconds = 0;  // that the command took, without its wait for a turn

  // Of equal findings, the first worker's stands.
  void merge(Report later);
};

}  // namespace gridloomd
