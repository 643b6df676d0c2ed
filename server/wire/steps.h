// Applies the wire API's steps to a session.
#pragma once

#include "gridloom/v1/gridloom.pb.h"
#include "server/coordinator/session.h"

namespace gridloomd {

namespace v1 = gridloom::v1;

using Send = std::function<void(v1::Reply&)>;

// Returns the step's last reply; a read sends its earlier ones itself. Errors are thrown, with the
// step's origin. `waited` says that the client wants its verdict now. A loop starts at
// `first_step`.
v1::Reply apply_step(Session& session, const v1::Step& step, bool waited, const Send& send,
                     Int first_step = 0);

// The kernels and functions that stand before its steps.
void define_sources(Session& session, const v1::Job& job);

// The one place where a failure takes its wire form.
void to_wire(const Failure& failure, v1::Error& error);
void to_wire(const Costs& costs, v1::Costs& wire);
Failure from_wire(const v1::Error& error);

}  // namespace gridloomd
