#include "server/coordinator/pipeline.h"

#include <fmt/format.h>

#include <algorithm>

#include "server/coordinator/fault_message.h"
#include "server/coordinator/shortage.h"
#include "server/program/loops.h"

namespace gridloomd {
namespace {

// Most depths of fusion divide it, so that a long loop's launches leave none over.
constexpr std::size_t max_queued_statements = 720;
constexpr std::size_t max_modules = 12288;
// When memory is full, a user can still reduce an array to see what is in it.
constexpr Int tiny_bytes = 256, grace_bytes = 1 << 16;

void add_buffers(const Effects& effects, std::vector<BufferId>& buffers) {
  for (const auto* regions : {&effects.reads, &effects.writes}) {
    for (const Region& region : *regions) buffers.push_back(region.buffer());
  }
  buffers.insert(buffers.end(), effects.freed.begin(), effects.freed.end());
}

// What is left still makes and frees the same buffers.
void drop_work(Steps& steps) {
  std::erase_if(steps, [](const Step& step) {
    return std::holds_alternative<Launch>(step) || std::holds_alternative<Loop>(step);
  });
}

}  // namespace

Pipeline::Pipeline(Cluster& cluster, const SessionOptions& options)
    : cluster_(cluster),
      session_(options.id),
      hooks_(options.hooks),
      audience_(options.audience),
      meter_(cluster.directory()),
      advice_(
          [this](const Unit& unit) {
            return meter_.compiling([&] { return cluster_.compiler().build(unit); });
          },
          options.target.device),
      planner_(options.target, advice_),
      ledger_(options.ledger),
      account_(ledger_, options.id, options.owner) {}

Pipeline::~Pipeline() {
  if (audience_ == nullptr && has_begun_) cluster_.command(EndSession{session_});
}

void Pipeline::enqueue(Statement statement) {
  queue_.push_back(std::move(statement));
  if (queue_.size() + entries_.size() >= max_queued_statements) release();
}

bool Pipeline::admit(Statement statement) {
  plan_queue();
  const Effects effects = effects_of(statement.steps);
  try {
    throw_if_refusing();
    plan(statement, effects);
  } catch (const Error& error) {
    failures_.record_absent(effects, std::make_shared<Failures::Cause>(error.failure, true));
    throw;
  }
  return 4 * wanted_ <= ledger_.unreserved();
}

void Pipeline::tune(const Tuning& tuning) {
  plan_queue();
  planner_.tuning() = tuning;
}

bool Pipeline::all_kernels(const Effects& effects, bool KernelTraits::* trait) {
  return std::ranges::all_of(
      effects.kernels, [&](const KernelPtr& kernel) { return advice_.is_safe(kernel, trait); });
}

// Work that may fail ends a plan. What follows could otherwise run on elements that were never
// computed, and print them or never end.
void Pipeline::run_what_may_fail() {
  const auto last = std::find_if(entries_.rbegin(), entries_.rend(),
                                 [](const Entry& entry) { return entry.effects.computes(); });
  if (last != entries_.rend() && may_fail(last->effects)) run();
}

// Lets launches of different statements share a pass, if nothing is amiss with any of them.
bool Pipeline::plan_together(std::span<const Statement> statements,
                             std::span<const Effects> effects) {
  if (statements.size() < 2 || is_refusing() || is_cancelled(statements[0].ordinal) ||
      holds_cancelled())
    return false;
  run_what_may_fail();
  Steps steps;
  std::vector<Entry> entries;
  std::vector<BufferId> used;
  for (std::size_t i = 0; i < statements.size(); ++i) {
    if (failures_.find(effects[i])) return false;
    add_buffers(effects[i], used);
    entries.push_back(
        {effects[i], 0, 0, statements[i].ordinal, stoppable_depth(statements[i].steps)});
    steps.insert(steps.end(), statements[i].steps.begin(), statements[i].steps.end());
  }
  std::optional<Plan> plan = try_plan(steps, used, true, false);
  if (!plan) return false;
  const Int base = std::ssize(plan_);
  try {
    append(std::move(*plan));
  } catch (const Error&) {
    return false;
  }
  std::size_t done = 0;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    entries[i].begin = i == 0 ? base : entries[i - 1].end;
    entries[i].end = base + planner_.ends().at((done += statements[i].steps.size()) - 1);
  }
  std::move(entries.begin(), entries.end(), std::back_inserter(entries_));
  return true;
}

void Pipeline::plan_queue() {
  std::vector<Statement> statements = std::exchange(queue_, {});
  std::vector<Effects> effects(statements.size());
  for (std::size_t begin = 0, end = 0; end < statements.size();) {
    effects[end] = effects_of(statements[end].steps);
    ++end;
    if (end < statements.size() && !may_fail(effects[end - 1])) continue;
    if (!plan_together(std::span(statements).subspan(begin, end - begin),
                       std::span(effects).subspan(begin))) {
      for (; begin < end; ++begin) plan_alone(statements[begin], effects[begin]);
    }
    begin = end;
  }
}

void Pipeline::plan_alone(Statement& statement, const Effects& effects) {
  try {
    if (!is_refusing() || (effects.made.empty() && !effects.computes()))
      return plan(statement, effects);
  } catch (const Error& error) {
    refusal_ = failures_.add({error.failure.kind, located(statement.origin, error.what()) +
                                                      ". The work queued after it was dropped"});
  }
  failures_.record_absent(effects, refusal_);
}

void Pipeline::throw_if_refusing() {
  if (is_refusing()) Failures::raise(refusal_);
}

void Pipeline::plan(Statement& statement, const Effects& effects) {
  if (const Failures::CausePtr absent = failures_.find_absent(effects))
    throw Error(absent->failure);
  if (effects.computes()) run_what_may_fail();
  // The planned statements may yet overwrite what is spoiled.
  if (failures_.find(effects) || (holds_cancelled() && !is_cancelled(statement.ordinal))) run();
  Failures::CausePtr cause = failures_.find(effects);
  if (!cause && is_cancelled(statement.ordinal) && effects.computes()) cause = cancellation();
  if (cause) drop_work(statement.steps);

  const bool only_frees = effects.reads.empty() && effects.writes.empty() && !effects.freed.empty();
  const bool frees_host_memory = only_frees && account_.give_up(effects.freed);
  Plan plan =
      only_frees ? planner_.plan(statement.steps) : plan_within_budget(statement.steps, effects);
  const Int begin = std::ssize(plan_);
  append(std::move(plan));
  entries_.push_back({effects, begin, std::ssize(plan_), statement.ordinal,
                      stoppable_depth(statement.steps), cause});
  // The planner takes that for room on the device, until the account is settled.
  if (frees_host_memory) run();
}

// Reserves the plan's memory, or takes the plan back.
std::optional<Plan> Pipeline::try_plan(const Steps& steps, std::span<const BufferId> used,
                                       bool may_fuse, bool may_spill) {
  const Int before = planner_.resident();
  Plan plan = planner_.plan(steps, may_fuse);
  wanted_ = planner_.peak() - before;
  if (account_.reserve(planner_.peak(), used, may_spill, wanted_ <= tiny_bytes ? grace_bytes : 0))
    return plan;
  planner_.undo();
  return std::nullopt;
}

Plan Pipeline::plan_within_budget(const Steps& steps, const Effects& effects) {
  std::vector<BufferId> used;
  add_buffers(effects, used);
  if (std::optional<Plan> plan = try_plan(steps, used, true, false)) return std::move(*plan);
  make_all_idle();
  // A chain needs a second buffer for all that it updates.
  for (const bool may_fuse : {true, false}) {
    if (std::optional<Plan> plan = try_plan(steps, used, may_fuse, true)) return std::move(*plan);
  }
  refuse_for_memory(used);
}

void Pipeline::make_all_idle() {
  for (Instruction& release : planner_.drop_windows()) plan_.push_back(std::move(release));
  run();
}

void Pipeline::refuse_for_memory(std::span<const BufferId> used) {
  throw Error(shortage(cluster_, ledger_, wanted_ + account_.spilled_of(used)));
}

// Takes the planner's last plan, or takes it back if a pass does not compile.
void Pipeline::append(Plan plan) {
  if (audience_ != nullptr) return audience_->add(plan, planner_);
  try {
    for (const Instruction& instruction : plan) {
      const auto* pass = std::get_if<Pass>(&instruction);
      if (pass != nullptr) load(pass->module);
      if (pass != nullptr && pass->absorber) load(*pass->absorber);
    }
  } catch (const Error&) {
    planner_.undo();
    throw;
  }
  std::move(plan.begin(), plan.end(), std::back_inserter(plan_));
}

void Pipeline::load(ModuleId module) {
  if (loaded_.contains(module)) return;
  if (loaded_.size() == max_modules) {
    refuse(ErrorKind::invalid, "a connection can compile {} passes; open a new one", max_modules);
  }
  const Recipe& recipe = planner_.recipe(module);
  const Unit unit = pass_unit(recipe, planner_.target().device);
  std::vector<const KernelSource*> sources;
  sources.reserve(recipe.kernels.size());
  for (const KernelPtr& kernel : recipe.kernels) sources.push_back(&kernel->source);
  // Compiling here holds up no other session, and leaves the result in the cache for the ranks.
  const Report report = meter_.compiling([&] {
    if (has_code(recipe.form.routine)) cluster_.compiler().build(unit, sources);
    has_begun_ = true;
    return cluster_.command(LoadModule{session_, module, unit, recipe.form});
  });
  if (report.failure) throw Error(*report.failure);
  loaded_.insert(module);
}

void Pipeline::release() {
  plan_queue();
  // A kernel that might not end must not hold up another session's slice, which would get the
  // blame.
  const bool is_safe = cluster_.target().device == DeviceKind::cuda &&
                       std::ranges::all_of(entries_, [&](const Entry& entry) {
                         return all_kernels(entry.effects, &KernelTraits::ends);
                       });
  if (!plan_.empty() || !entries_.empty()) run({}, is_safe);
}

void Pipeline::flush(std::optional<Instruction> last, std::span<char> host, std::uint64_t ordinal) {
  plan_queue();
  if (last) throw_if_refusing();
  if (last && audience_ != nullptr) return audience_->add({std::move(*last)}, planner_);
  if (const auto* stream = last ? std::get_if<Stream>(&*last) : nullptr) {
    const Effects effects{.reads = {Region::of(stream->view)}};
    if (const Failures::CausePtr absent = failures_.find_absent(effects)) Failures::raise(absent);
  }
  // A loop that fails would take this down with it.
  const auto is_checked = [](const Instruction& each) {
    return std::holds_alternative<Pass>(each) && std::get<Pass>(each).is_checked;
  };
  if (holds_cancelled() || std::ranges::any_of(plan_, is_checked)) run();
  if (last) {
    const auto* stream = std::get_if<Stream>(&*last);
    const std::array used{(stream ? stream->view : std::get<FileAccess>(*last).view).buffer};
    wanted_ = 0;
    if (!account_.reserve(0, used, true)) make_all_idle();
    if (!account_.reserve(0, used, true)) refuse_for_memory(used);
    plan_.push_back(std::move(*last));
  }
  const Outcome outcome = run(host, false, ordinal);
  if (outcome.failure) throw Error(*outcome.failure);
  if (outcome.stopped && last && outcome.fault) failures_.throw_unreported();
  if (outcome.stopped && last) Failures::raise(cancellation());
}

Outcome Pipeline::run(std::span<char> host, bool may_lag, std::uint64_t ordinal) {
  const Plan plan = std::exchange(plan_, {});
  const std::vector<Entry> entries = std::exchange(entries_, {});
  Outcome outcome;
  if (audience_ == nullptr && (std::exchange(is_lagging_, may_lag) || !plan.empty())) {
    const auto cancelled = [&] {
      return is_cancelled(entries.empty() ? ordinal : entries[0].ordinal);
    };
    has_begun_ = true;
    outcome = run_in_slices(
        cluster_,
        {.session = session_, .may_lag = may_lag, .measures = planner_.tuning().rebalance}, plan,
        host, cancelled, hooks_, meter_);
  }
  settle(outcome, plan, entries);
  if (outcome.pause) pause_ = outcome.pause;
  account_.settle(planner_.resident(), [&](BufferId buffer) { return planner_.bytes_of(buffer); });
  return outcome;
}

void Pipeline::settle(const Outcome& outcome, const Plan& plan, const std::vector<Entry>& entries) {
  Failures::CausePtr fault;
  for (const Entry& entry : entries) {
    if (outcome.fault && !fault && Int(outcome.fault->tag) < entry.end) {
      const Pass& pass = std::get<Pass>(plan.at(outcome.fault->tag));
      fault = failures_.add(describe_fault(*outcome.fault, pass, planner_.recipe(pass.module)));
    }
    // Work follows a fault only if no probe foresaw that, and then a second one would go unseen.
    Failures::CausePtr cause = entry.cause                         ? entry.cause
                               : fault && entry.effects.computes() ? fault
                                                                   : failures_.find(entry.effects);
    if (!cause && outcome.stopped && outcome.stopped->next < entry.end &&
        entry.effects.computes()) {
      // A loop that stopped after a whole step has left its arrays valid.
      const Int depth = std::ssize(outcome.stopped->steps);
      const bool is_valid =
          outcome.stopped->next >= entry.begin && depth > 0 && depth <= entry.stoppable_depth;
      const Failures::CausePtr stop = cancellation(*outcome.stopped);
      if (!is_valid) cause = stop;
    }
    failures_.record(entry.effects, cause);
  }
}

// One Cancel is one failure, however many statements it reaches.
Failures::CausePtr Pipeline::cancellation(const Cursor& cursor) {
  if (!cancellation_ || cancellation_ordinal_ != cancelled_) {
    cancellation_ = failures_.add({ErrorKind::cancelled, "cancelled"});
    cancellation_ordinal_ = cancelled_;
  }
  if (!cursor.steps.empty()) {
    std::string message = fmt::format("cancelled after {} steps of the loop", cursor.steps[0]);
    for (std::size_t depth = 1; depth < cursor.steps.size(); ++depth) {
      message += fmt::format(", and {} of the loop within", cursor.steps[depth]);
    }
    cancellation_->failure = {ErrorKind::cancelled, std::move(message), cursor.steps[0]};
  }
  return cancellation_;
}

}  // namespace gridloomd
