// Takes one session's checked steps through planning, compiling and the reservation of memory, runs
// them in batches, and records what failed.
#pragma once

#include <set>

#include "server/compile/advice.h"
#include "server/coordinator/slices.h"
#include "server/plan/audience.h"
#include "server/program/failures.h"

namespace gridloomd {

// Steps that succeed or fail together: a launch, a loop, a new array.
struct Statement {
  Steps steps;
  std::uint64_t ordinal = 0;  // of the client's step, for cancelling
  std::string origin;
};

struct SessionOptions {
  SessionId id;
  std::string owner;  // in messages, such as "job 1f"
  Target target;
  Ledger& ledger;
  Hooks hooks;
  // With one, it is a rehearsal: plans go there, nothing runs, and no file is written.
  Audience* audience = nullptr;
};

class Pipeline {
 public:
  Pipeline(Cluster& cluster, const SessionOptions& options);
  ~Pipeline();

  // If this is refused later, so is all that follows until the client has been told. The arrays are
  // then as they would be had the call itself raised.
  void enqueue(Statement statement);
  // Plans it now, or throws and changes nothing. Returns whether memory is so plentiful that the
  // like of it need not be asked about again.
  bool admit(Statement statement);

  bool has_queued_work() const { return !queue_.empty() || !entries_.empty(); }
  // Sets all that is queued going.
  void release();
  // Runs all that is queued. If an instruction is given, it comes last; what it fails with is
  // thrown.
  void flush(std::optional<Instruction> last = {}, std::span<char> host = {},
             std::uint64_t ordinal = UINT64_MAX);
  void pause_when(std::function<bool()> wanted) { hooks_.wants_pause = std::move(wanted); }
  // Where the last loop was left, if it was.
  std::optional<Pause> take_pause() { return std::exchange(pause_, std::nullopt); }

  // Any thread may call this. Work up to that ordinal stops, or never starts.
  void cancel(std::uint64_t ordinal) { cancelled_ = std::max(cancelled_.load(), ordinal); }
  bool is_cancelled(std::uint64_t ordinal) const {
    return ordinal <= cancelled_ && ordinal != UINT64_MAX;
  }
  Failures::CausePtr cancellation(const Cursor& cursor = {});

  // Holds for the statements that come after it.
  void tune(const Tuning& tuning);

  const Target& target() const { return planner_.target(); }
  void set_shares(std::vector<double> shares) { planner_.set_shares(std::move(shares)); }
  bool is_refusing() const { return refusal_ && !refusal_->reported; }
  Meter& meter() { return meter_; }
  Failures& failures() { return failures_; }
  Ledger::Account& account() { return account_; }
  Int resident_bytes() const { return planner_.resident(); }

 private:
  // A statement within `plan_`.
  struct Entry {
    Effects effects;
    Int begin, end;
    std::uint64_t ordinal;
    Int stoppable_depth;
    Failures::CausePtr cause;  // why it was planned without its work
  };

  // A plan is cancelled as a whole, so later work must not join one that is.
  bool holds_cancelled() const { return !entries_.empty() && is_cancelled(entries_[0].ordinal); }
  void plan_queue();

  void throw_if_refusing();
  bool all_kernels(const Effects& effects, bool KernelTraits::* trait);
  bool may_fail(const Effects& effects) { return !all_kernels(effects, &KernelTraits::pure); }
  void run_what_may_fail();
  bool plan_together(std::span<const Statement> statements, std::span<const Effects> effects);
  void plan_alone(Statement& statement, const Effects& effects);
  void plan(Statement& statement, const Effects& effects);
  std::optional<Plan> try_plan(const Steps& steps, std::span<const BufferId> used, bool may_fuse,
                               bool may_spill);
  Plan plan_within_budget(const Steps& steps, const Effects& effects);
  void make_all_idle();
  [[noreturn]] void refuse_for_memory(std::span<const BufferId> used);
  void append(Plan plan);
  void load(ModuleId module);
  Outcome run(std::span<char> host = {}, bool may_lag = false, std::uint64_t ordinal = UINT64_MAX);
  void settle(const Outcome& outcome, const Plan& plan, const std::vector<Entry>& entries);

  Cluster& cluster_;
  SessionId session_;
  Hooks hooks_;
  Audience* audience_;
  Meter meter_;
  CompilerAdvice advice_;
  Planner planner_;
  Failures failures_;
  std::set<ModuleId> loaded_;
  Ledger& ledger_;
  Ledger::Account account_;
  Int wanted_ = 0;  // by the last plan, on top of what the session held
  std::atomic<std::uint64_t> cancelled_ = 0;
  Failures::CausePtr refusal_, cancellation_;
  std::uint64_t cancellation_ordinal_ = 0;

  std::optional<Pause> pause_;
  bool has_begun_ = false;   // the workers know of the session
  bool is_lagging_ = false;  // the last plan may still be running

  std::vector<Statement> queue_;
  Plan plan_;
  std::vector<Entry> entries_;
};

}  // namespace gridloomd
