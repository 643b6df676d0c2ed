// Short notes between any two ranks, which pass whatever the workers are doing.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/transport/world.h"

namespace gridloomd {

// Making one is collective. Any thread may use it, and no call waits for another rank.
class SideChannel {
 public:
  struct Note {
    int rank, kind;
    std::string text;
  };

  explicit SideChannel(const World& world);
  ~SideChannel();

  // `text` must last until the note has arrived.
  void send(int rank, int kind, std::string_view text = {});
  std::optional<Note> receive();

 private:
  struct Handle;
  std::unique_ptr<Handle> handle_;
};

}  // namespace gridloomd
