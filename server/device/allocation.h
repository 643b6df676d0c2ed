// Memory that goes back to its device.
#pragma once

#include "server/device/device.h"

namespace gridloomd {

struct GiveBack {
  Device* device;
  Memory memory;
  Int bytes;

  void operator()(char* address) const { device->release(memory, address, bytes); }
};

using Allocation = std::unique_ptr<char, GiveBack>;

// Null if there is no room.
inline Allocation allocate(Device& device, Memory memory, Int bytes) {
  return {device.allocate(memory, bytes), {&device, memory, bytes}};
}

}  // namespace gridloomd
