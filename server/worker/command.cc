#include "server/worker/command.h"

namespace gridloomd {

void Report::merge(Report later) {
  if (!failure) failure = std::move(later.failure);
  checksum += later.checksum;
  effort.add(later.effort);
  effort.spans.insert(effort.spans.end(), later.effort.spans.begin(), later.effort.spans.end());
  usage.insert(usage.end(), later.usage.begin(), later.usage.end());
  examinations.insert(examinations.end(), later.examinations.begin(), later.examinations.end());
  if (later.fault && (!fault || later.fault->tag < fault->tag)) fault = later.fault;
}

}  // namespace gridloomd
