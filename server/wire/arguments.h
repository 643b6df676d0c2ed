// Reads the wire API's values.
#pragma once

#include "gridloom/v1/gridloom.pb.h"
#include "server/plan/tuning.h"
#include "server/program/builder.h"

namespace gridloomd {

template <class T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

std::vector<Argument> from_wire(const Repeated<gridloom::v1::Argument>& arguments,
                                const Builder& names);
std::vector<Subscript> from_wire(const Repeated<gridloom::v1::Subscript>& index);
Over from_wire(const gridloom::v1::Over& over);
Placement from_wire(const gridloom::v1::Placement& placement);
Call from_wire(const gridloom::v1::Call& call, const Builder& names);
KernelSource from_wire(const gridloom::v1::Kernel& kernel);
Tuning from_wire(const gridloom::v1::Tuning& tuning);

}  // namespace gridloomd
