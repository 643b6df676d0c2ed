// Element-wise calls, whose results are deferred so that a whole expression becomes one kernel.
//
// A deferred array is a buffer that nothing has made yet, and a term. It is computed when another
// kind of step names it, or before something that it reads changes. What is computed when depends
// on the order of the steps alone, and no bit of a result depends on it.
#pragma once

#include "server/program/calls/call.h"
#include "server/program/expressions/term.h"

namespace gridloomd {

class Expressions {
 public:
  struct Host {
    // Takes steps that succeed or fail together.
    std::function<void(Steps)> emit;
    // Takes a buffer that has no name, and that nothing is left to read.
    std::function<void(BufferId)> bury;
    // The same for any two buffers that may share elements.
    std::function<BufferId(BufferId)> root_of;
  };

  Expressions(Workshop& workshop, Host host) : workshop_(workshop), host_(std::move(host)) {}

  // A result with fewer elements is computed at once, by a kernel that other expressions share.
  Int least_deferred = 0;
  // While a loop is recorded, memory is not held.
  bool is_recording = false;

  bool takes(const Call& call) const;
  // Returns the array that the call makes, if any.
  std::optional<Array> apply(const Call& call, const std::string& origin);

  // Emits what must come before these steps. A reduction among them may take in its term instead.
  void prepare(Steps& steps);
  // Only after settle().
  void compute(BufferId buffer);
  void compute_all();
  // Emits the write that is held back, and what is keeping too much memory alive.
  void settle();
  void forget_write() { held_.reset(); }

  // The buffer has lost its last name.
  void drop(BufferId buffer);
  // Emits the write that is held back, if nothing depends on it any more.
  void release_write();

 private:
  struct Deferred {
    Array array;
    TermPtr term;
    std::string origin;
  };
  // In `u += f(u)`, the value still has a name. That goes next, which spares computing it apart.
  struct Write {
    Launch launch;
    TermPtr target, value;
  };

  TermPtr leaf(const Array& array);
  TermPtr term_for(const Array& array, const Dims& shape);
  TermPtr converted(TermPtr term, abi::Scalar type, bool merges);
  TermPtr term_for(const Call& call, const Dims& shape, std::optional<abi::Scalar> type);
  Array times_vector(const Call& call, const std::string& origin);
  Array define(const Array& array, TermPtr term, const std::string& origin);
  void write(const Array& target, TermPtr value, const std::string& origin);
  void take_in(Launch& reduction);
  std::vector<BufferId> readers_of(BufferId buffer) const;
  bool merges(const Dims& shape) const;

  Workshop& workshop_;
  Host host_;
  std::map<BufferId, std::weak_ptr<Pin>> pins_;  // outlives the terms
  std::map<BufferId, Deferred> deferred_;        // oldest first
  std::optional<Write> held_;
  bool has_new_nameless_ = false;
};

}  // namespace gridloomd
