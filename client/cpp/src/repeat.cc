#include <gridloom/repeat.h>

#include "session.h"

namespace gridloom {
namespace detail {
namespace {

Array loop_variable(Session& session, const std::string& dtype, const Shape& shape) {
  const auto handle = std::make_shared<Handle>(session);
  handle->dtype = dtype;
  handle->shape = shape;
  handle->opaque = true;
  return Array(handle);
}

// The time between begin_loop and end_loop. If an exception ends it, the loop is dropped.
class Recording {
 public:
  Recording(Session& session, v1::Step begin) : session_(session) {
    Array step = loop_variable(session, dtype_of<std::int64_t>(), {});
    begin.mutable_begin_loop()->set_step(step.handle().name);
    session.ask(std::move(begin));
    session.enter_loop(session.new_id(), std::move(step));
  }
  Recording(const Recording&) = delete;

  ~Recording() {
    if (!ended_) abandon();
    session_.leave_loop();
  }

  void end(const State& next) {
    v1::Step step;
    v1::EndLoop& end = *step.mutable_end_loop();
    for (const Array& array : next) end.add_next(name_of(array));
    ended_ = true;
    session_.ask(std::move(step));
  }

  void leave_if(const Array& condition) {
    v1::Step step;
    step.set_until(name_of(condition));
    session_.ask(std::move(step));
  }

 private:
  const std::string& name_of(const Array& array) const {
    if (array.handle().session.get() != &session_) {
      throw InvalidRequest("a loop's body or condition returned an array of another connection");
    }
    return array.handle().name;
  }

  void abandon() noexcept {
    v1::Step step;
    step.mutable_end_loop()->set_abandon(true);
    try {
      session_.post(std::move(step));
    } catch (const Error&) {
      // The loop has ended with the session.
    }
  }

  Session& session_;
  bool ended_ = false;
};

}  // namespace

State record_loop(std::int64_t count, const State& initial,
                  const std::function<State(const State&)>& body,
                  const std::function<Array(const State&)>& until) {
  std::vector<const Handle*> handles;
  for (const Array& array : initial) handles.push_back(&array.handle());
  const auto session = Session::of(handles);
  const auto turn = session->turn();

  v1::Step begin;
  begin.mutable_begin_loop()->set_count(count);
  State variables;
  for (const Handle* handle : handles) {
    variables.push_back(loop_variable(*session, handle->dtype, handle->shape));
    v1::LoopState& state = *begin.mutable_begin_loop()->add_state();
    state.set_array(variables.back().handle().name);
    state.set_initial(handle->name);
  }

  Recording recording(*session, std::move(begin));
  if (until) recording.leave_if(until(variables));
  const State next = body(variables);
  recording.end(next);
  return next.empty() ? initial : variables;
}

}  // namespace detail

Array step() { return detail::Session::current()->loop_step(); }

}  // namespace gridloom
