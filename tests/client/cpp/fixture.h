#pragma once

#include <gmock/gmock.h>
#include <gridloom/client.h>

#include <cstdlib>
#include <numeric>
#include <random>

#include "scratch.h"

namespace gl = gridloom;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Keeps services out of the user's own state and cache, and has them split even tiny arrays.
class Isolated : public testing::Test {
 protected:
  Isolated() {
    setenv("GRIDLOOM_MIN_SHARD_ELEMENTS", "1", 1);
    setenv("XDG_STATE_HOME", scratch.path().c_str(), 1);
    setenv("GRIDLOOM_CACHE_DIR", GRIDLOOM_TEST_CACHE, 0);
    unsetenv("GRIDLOOM_CONNECTION");
  }

  Scratch scratch;
};

class OnTwoRanks : public Isolated {
 protected:
  gl::Connection connection = gl::local(2, "cpu");
};

class OnThreeRanks : public Isolated {
 protected:
  gl::Connection connection = gl::local(3, "cpu");
};

// From `low` to `high`, and the same on every run.
inline std::vector<int> scrambled(std::size_t size, int low, int high) {
  std::minstd_rand random(size);
  std::vector<int> values(size);
  for (int& value : values) value = low + static_cast<int>(random() % (high - low + 1));
  return values;
}

// 0, 1, 2, ...
template <class T>
std::vector<T> counting(std::size_t size) {
  std::vector<T> values(size);
  std::iota(values.begin(), values.end(), T{});
  return values;
}
