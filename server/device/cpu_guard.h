// Turns a kernel's faults, and its arithmetic traps, into a record and a return.
#pragma once

#include <csetjmp>

#include "server/core/vocabulary.h"

namespace gridloomd {

// Call it after MPI has set its own handlers.
void catch_kernel_traps();

// Where the running kernel goes when it faults. Fibers take theirs with them.
sigjmp_buf*& escape_route();

// Calls body(argument, member), whose header this is. Kernels own nothing, so nothing needs
// unwinding.
void call_guarded(abi::Header& header, void (*body)(void*, int), void* argument, int member = 0);

}  // namespace gridloomd
