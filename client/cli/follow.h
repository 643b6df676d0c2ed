// Waits for a job, and shows what it reports.
#pragma once

#include "interrupts.h"
#include "link.h"

namespace gridloom::cli {

// Once the job is being cancelled, a second interrupt stops waiting for that.
enum class OnInterrupt { cancel, cancel_on_ctrl_c, leave };

void follow(Link& link, const std::string& id, bool json, const Interrupts& interrupts,
            OnInterrupt on_interrupt);

}  // namespace gridloom::cli
