// How workers merge one value from each, so that all get the same result.
//
// A few simply gather all the values. Many meet in pairs: the workers are halved again and again,
// and from the smallest groups up, each trades what its half has come to for the other half's.
#pragma once

#include <vector>

#include "server/core/vocabulary.h"

namespace gridloomd {

struct Meeting {
  bool is_first;  // this worker's half
  int from;
  std::vector<int> to;  // the larger half has one worker that sends nothing
};

// For values of this size, in order. There are none if the values are gathered.
std::vector<Meeting> meetings_of(int worker, int workers, Int bytes);

}  // namespace gridloomd
