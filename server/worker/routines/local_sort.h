// Stable sorts of what one worker holds, in contiguous device memory.
#pragma once

#include "server/worker/routines/routine.h"

namespace gridloomd {

class LocalSort {
 public:
  explicit LocalSort(const RoutineRun& run) : run_(run), size_(run.size_of(0)) {}

  // Either result may be null. An order counts within each line.
  void sort(const char* keys, Int lines, Int length, char* sorted, Int* order) const;
  // Sorts keys, and takes their values with them if there are any.
  void sort_by_key(const char* keys, const char* values, Int lines, Int length, char* sorted,
                   char* sorted_values) const;

 private:
  void merge_sort(const char* keys, Int lines, Int length, char* sorted, Int* order) const;

  const RoutineRun& run_;
  int size_;
};

}  // namespace gridloomd
