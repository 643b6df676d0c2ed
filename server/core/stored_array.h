// An array in a file.
#pragma once

#include "server/core/element_type.h"

namespace gridloomd {

struct StoredArray {
  ElementType type;
  Dims shape;
  bool fortran_order = false;
  int swap_unit = 1;  // for a big-endian file, the size of each number to reverse
  Int data_offset = 0;

  // Of HDF5. Without a dataset, the elements follow each other from the offset on.
  std::string dataset;
  Dims chunks;
  int compression = 0;  // gzip's level
};

}  // namespace gridloomd
