#include "server/worker/command.h"

namespace gridloomd {

void Report::merge(Report later) {
  if (!failure) failure = std::move(later.failure);
  checksum += later.checksum;
  usage.insert(usage.end(), later.usage.begin(), later.usage.end());
  if (later.fault && (!fault || later.fault->tag < fault->tag)) fault = later.fault;
}

}  // namespace gridloomd
