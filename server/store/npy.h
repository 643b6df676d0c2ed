// The header of NumPy's .npy files.
#pragma once

#include <filesystem>

#include "server/core/element_type.h"

namespace gridloomd {

struct NpyHeader {
  ElementType type;
  Dims shape;
  bool fortran_order = false;
  int swap_unit = 1;  // for a big-endian file, the size of each number to reverse
  Int data_offset = 0;
};

// Also checks that the file holds all the data that its header promises.
NpyHeader read_npy_header(const std::filesystem::path& path);

// What precedes the elements, in C order and little-endian.
std::string make_npy_header(const ElementType& type, const Dims& shape);

}  // namespace gridloomd
