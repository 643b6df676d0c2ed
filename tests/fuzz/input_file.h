#pragma once

#include <fstream>
#include <string_view>

// Saves a fuzzer's input in the current folder, and returns the file's name.
inline const char* input_file(const char* bytes, std::size_t size) {
  std::ofstream("input", std::ios::binary) << std::string_view(bytes, size);
  return "input";
}
