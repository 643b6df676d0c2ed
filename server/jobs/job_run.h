// Takes a session through a job's steps, from its start or from a checkpoint.
//
// A checkpoint holds the elements of the arrays that have names, between two of the job's steps or
// two of an outermost loop's. All else comes back by replaying the earlier steps without their
// work, so nothing in it depends on the number of workers.
#pragma once

#include "gridloom/v1/checkpoint.pb.h"
#include "server/wire/steps.h"

namespace gridloomd {

class JobRun {
 public:
  // The defaults suit a rehearsal.
  struct Host {
    std::function<void(Int index, const v1::Reply&)> output = [](Int, const v1::Reply&) {};
    std::function<bool()> wants_checkpoint;
    // Is told of each place where a checkpoint can be made, with one that lacks only its arrays.
    // Returns whether it has made it, which it must if it `is_needed`.
    std::function<bool(v1::Checkpoint&, bool is_needed)> offer = [](v1::Checkpoint&, bool) {
      return false;
    };
    bool may_have_run = false;  // beyond its checkpoint
  };

  JobRun(Session& session, const v1::Job& job, v1::Checkpoint start, std::filesystem::path folder,
         Host host);

  // Stops at the first failure, and throws it.
  void run() &&;

 private:
  void replay();
  void run_step(const v1::Step& step);
  void run_loop(const v1::Step& step);
  bool can_enter_again(const v1::Loop& loop) const;
  v1::Step with_initials_kept(const v1::Step& step);
  void forget_kept_initials(const v1::Step& step);
  void note_pause(const v1::Loop& loop, const Pause& pause);

  void offer(bool is_needed);

  Session& session_;
  const v1::Job& job_;
  v1::Checkpoint place_;
  std::filesystem::path folder_;
  Host host_;
  Send send_;
  std::set<std::string> inputs_;  // that have been read since the last checkpoint
  Int read_bytes_ = 0;
};

// Where a checkpoint keeps an array, within its job's folder.
std::filesystem::path file_of(const v1::Checkpoint& checkpoint, int array);

}  // namespace gridloomd
