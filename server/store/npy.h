// The header of NumPy's .npy files.
#pragma once

#include <filesystem>

#include "server/core/stored_array.h"

namespace gridloomd {

// Also checks that the file holds all the data that its header promises.
StoredArray read_npy_header(const std::filesystem::path& path);

// What precedes the elements, in C order and little-endian.
std::string make_npy_header(const ElementType& type, const Dims& shape);

}  // namespace gridloomd
