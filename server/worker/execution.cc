#include "server/worker/execution.h"

#include "server/worker/input_output.h"

namespace gridloomd {

Int instruction_overhead(DeviceKind device) {
  return device == DeviceKind::cuda ? 1 << 20 : 1 << 10;
}

Execution::Execution(Plan plan, Site& site, Holdings& holdings, abi::Fault& fault)
    : plan_(std::move(plan)),
      site_(site),
      holdings_(holdings),
      fault_(fault),
      overhead_(instruction_overhead(site.device.info().kind)),
      runs_(plan_.size()) {}

Report Execution::run(const RunSlice& slice, std::span<char> host) {
  slice_ = &slice;

  host_ = host;
  site_.measures = slice.measures;
  if (slice.may_lag) site_.device.synchronize();
  if (slice.stop == Stop::now || (slice.stop > Stop::pause && loops_.empty())) stop();
  while (next_ < std::ssize(plan_) && !must_pause()) {
    std::visit([this](const auto& instruction) { apply(instruction); }, plan_[next_++]);
  }

  holdings_.await_halos();
  if (!slice.may_lag || next_ < std::ssize(plan_)) site_.device.synchronize();
  site_.device.stream();  // holds nothing back
  if (fault_.kind != abi::FaultKind::none) {
    report_.fault = std::exchange(fault_, {});
    site_.device.zero(reinterpret_cast<char*>(site_.signals), sizeof(abi::Signals));
  }
  report_.progress.cursor = cursor();
  report_.progress.finished = next_ == std::ssize(plan_);
  return std::exchange(report_, {});
}

bool Execution::must_pause() {
  Progress& progress = report_.progress;
  const Instruction& next = plan_[next_];
  const auto* loop = std::get_if<LoopBegin>(&next);
  progress.before_loop = loops_.empty() && loop != nullptr && loop->counter != last_counter_;
  if (progress.before_loop) return progress.work > 0;
  if (std::holds_alternative<FileAccess>(next) && piece_ > 0) return progress.work > 0;
  const bool is_work = std::holds_alternative<Pass>(next) || std::holds_alternative<LoopEnd>(next);
  return is_work && !trial_ && !last_step_ && progress.work >= slice_->work;
}

void Execution::apply(const Pass& pass) {
  // A routine's blocks wait for each other, so none can be left out.
  if (pass.heeds_faults && pass.routine.kind != RoutineKind::none && finds_lagging_fault())
    return stop();
  const Int index = next_ - 1;
  std::unique_ptr<PassRun>& run = runs_[index];
  if (!run) run = std::make_unique<PassRun>(pass, site_, holdings_);
  site_.transport.span(run->title(), [&] {
    if (piece_ == 0) {
      ++site_.passes;
      steps_.clear();
      for (const RunningLoop& loop : loops_) steps_.emplace_back(head(loop).counter, loop.step);
      run->begin(steps_);
    }
    run->run_piece(piece_, &fault_, index);
    if (++piece_ == pass.pieces) run->end();
  });
  report_.progress.work += overhead_ + pass.work / pass.pieces;
  if (piece_ < pass.pieces) {
    next_ = index;
    return;
  }
  piece_ = 0;
  if (loops_.empty()) run.reset();
  if (pass.is_checked && pass.heeds_faults) {
    may_have_faulted_ = true;
  } else if (pass.is_checked && has_any_failed(pass)) {
    stop();
  }
}

bool Execution::finds_lagging_fault() {
  if (!std::exchange(may_have_faulted_, false)) return false;
  site_.device.synchronize();
  return fault_.kind != abi::FaultKind::none;
}

// Collective.
bool Execution::has_any_failed(const Pass& pass) {
  site_.device.synchronize();
  const bool has_failed = fault_.kind != abi::FaultKind::none;
  if (pass.split.layout.replicated) return has_failed;
  return sum_of_all(site_, {Int{has_failed}})[0] > 0;
}

void Execution::apply(const LoopBegin& loop) {
  report_.progress.work += overhead_ / 16;
  if (loops_.empty()) last_counter_ = loop.counter;
  if (loop.count == 0 || loop.counter == paused_counter_) {
    next_ += loop.length;
  } else {
    loops_.push_back({next_ - 1, loop.first});
    site_.device.begin_step();
  }
}

void Execution::apply(const LoopEnd&) {
  report_.progress.work += overhead_ / 16;
  RunningLoop& loop = loops_.back();
  loop.step += head(loop).stride;
  if (head(loop).count - loop.step < head(loop).stride) return leave_loop();
  if (slice_->stop == Stop::pause && loops_.size() == 1) return pause_loop();
  next_ = loop.begin + 1;
  site_.device.begin_step();
  if (is_stopping()) stop();
}

void Execution::apply(const LeaveIf& leave) {
  RunningLoop& loop = loops_.back();
  if (trial_) {
    trial_->note_condition(loop.step);
    if (!trial_->is_last(loop.step)) return;
    last_step_ = trial_->verdict();
    if (last_step_.value_or(loop.step) < loop.step) {
      trial_->undo();
      loop.step = trial_->first();
    }
    trial_.reset();
  } else if (!last_step_) {
    char holds = 0;
    site_.device.transfer(&holds, holdings_.shard(leave.condition).block(), 1);
    if (holds != 0) last_step_ = loop.step;
  }

  if (last_step_ == loop.step) {
    last_step_.reset();
    skip_rest_of_step(loop);
    return leave_loop();
  }
  // A slice cannot end within a trial.
  const Int length = Trial::length_for(loop.step, head(loop).count - loop.step);
  if (length > 0 && !leave.changing.empty() && !last_step_ && slice_->stop == Stop::never &&
      report_.progress.work < slice_->work) {
    trial_.emplace(site_, holdings_, leave, loop.step, length);
    site_.device.begin_step();
  }
}

// Up to the LoopEnd, giving up what the step has made so far.
void Execution::skip_rest_of_step(const RunningLoop& loop) {
  for (; next_ < loop.begin + head(loop).length; ++next_) {
    if (const auto* release = std::get_if<Release>(&plan_[next_])) holdings_.apply(*release);
    if (const auto* release = std::get_if<ReleaseWindow>(&plan_[next_])) holdings_.apply(*release);
  }
}

bool Execution::is_stopping() const {
  return slice_->stop == Stop::after_any_step ||
         (slice_->stop == Stop::after_step && loops_.size() == 1);
}

void Execution::leave_loop() {
  next_ = loops_.back().begin + head(loops_.back()).length;
  if (is_stopping() || (loops_.size() == 1 && finds_lagging_fault())) return stop();
  ++next_;
  loops_.pop_back();
}

void Execution::pause_loop() {
  if (finds_lagging_fault()) return stop();
  Pause& pause = report_.progress.pause.emplace(Pause{loops_[0].step});
  for (const Instruction& instruction : std::span(plan_).first(loops_[0].begin)) {
    const auto* start = std::get_if<Share>(&instruction);
    if (start == nullptr) continue;
    for (const auto& [first_user, initial] : start->moves) {
      for (const auto& [variable, source] : start->moves) {
        if (holdings_.find(variable) == holdings_.find(initial))
          pause.aliases.emplace_back(variable, first_user);
      }
    }
  }
  paused_counter_ = head(loops_[0]).counter;
  leave_loop();
}

void Execution::apply(const Stream& stream) {
  site_.transport.input_output(stream.direction == Direction::scatter ? "upload" : "download", [&] {
    gridloomd::apply(stream, site_, holdings_, host_);
    return site_.worker == 0 ? std::ssize(host_) : 0;
  });
}

void Execution::apply(const FileAccess& access) {
  site_.transport.input_output(access.direction == Direction::scatter ? "load" : "save", [&] {
    try {
      return gridloomd::apply(access, piece_, site_, holdings_);
    } catch (const Error& error) {
      report_.failure = error.failure;
      return Int{0};
    }
  });
  report_.progress.work += overhead_;
  if (++piece_ < pieces_of(access, holdings_.shard(access.view.buffer))) {
    --next_;
  } else {
    piece_ = 0;
  }
}

Cursor Execution::cursor() const {
  Cursor cursor{next_, {}};
  for (const RunningLoop& loop : loops_) cursor.steps.push_back(loop.step);
  return cursor;
}

// Work is dropped, but buffers still come and go as planned, since later plans count on that.
void Execution::stop() {
  holdings_.await_halos();
  report_.progress.stopped = cursor();
  if (loops_.empty() && std::holds_alternative<LoopBegin>(plan_[next_]))
    report_.progress.stopped->steps = {std::get<LoopBegin>(plan_[next_]).first};
  if (piece_ > 0) runs_[next_].reset();
  piece_ = 0;
  if (!loops_.empty()) {
    skip_rest_of_step(loops_[0]);
    next_ = loops_[0].begin + head(loops_[0]).length + 1;
    loops_.clear();
  }

  for (; next_ < std::ssize(plan_); ++next_) {
    std::visit(Overloaded{[&](const LoopBegin& loop) { next_ += loop.length; },
                          [&](const auto& other) {
                            if constexpr (requires { holdings_.apply(other); })
                              holdings_.apply(other);
                          }},
               plan_[next_]);
  }
}

}  // namespace gridloomd
