#include "call.h"

#include "encode.h"
#include "session.h"
#include "source.h"
#include "text.h"

namespace gridloom::detail {
namespace {

v1::Step options_of(const Call& call) {
  v1::Step step;
  v1::Call& wire = *step.mutable_call();
  wire.set_function(call.function);
  if (const auto& axes = call.axis.listed) {
    wire.mutable_axes()->Add(axes->begin(), axes->end());
    wire.set_no_axes(axes->empty());
  }
  require_utf8(call.dtype, "a type's name");
  wire.set_dtype(call.dtype);
  wire.mutable_shape()->Add(call.shape.begin(), call.shape.end());
  encode(call.placement, *wire.mutable_placement());
  wire.set_keepdims(call.keepdims);
  wire.set_exclusive(call.exclusive);
  wire.set_descending(call.descending);
  wire.set_in_place(call.in_place);
  return step;
}

std::string name_on(Session& session, const Operator& op) {
  if (const auto* function = std::get_if<Function>(&op)) return function->source().id_on(session);
  require_utf8(std::get<std::string>(op), "an operator's name");
  return std::get<std::string>(op);
}

std::optional<Array> send(const Call& call, bool makes_array) {
  v1::Step step = options_of(call);
  v1::Call& wire = *step.mutable_call();
  Question question(step);
  for (const auto& argument : call.args) {
    if (argument) encode(*argument, *wire.add_args(), question);
  }
  std::vector<const Handle*> arrays = question.arrays();
  if (call.beside) arrays.push_back(&call.beside->handle());
  const auto session = Session::of(arrays);
  if (call.op) wire.set_op(name_on(*session, *call.op));
  question.add(wire.op());
  if (!makes_array) {
    session->check(std::move(step), question);
    return {};
  }
  const auto handle = std::make_shared<Handle>(*session);
  wire.set_array(handle->name);
  return described(handle, session->check(std::move(step), question));
}

}  // namespace

Array result_of(const Call& call) { return *send(call, true); }
void run_in_place(const Call& call) { send(call, false); }

}  // namespace gridloom::detail
