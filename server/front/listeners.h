// The clients' open streams, which are told why the service dies.
#pragma once

#include <list>

#include "server/wire/steps.h"

namespace gridloomd {

// Any thread may call it.
class Listeners {
 public:
  Listeners();
  ~Listeners();

  // Any thread may call the result. The stream is listed for as long as a copy of that lasts.
  // Refuses more than the limit.
  Send add(Send write);

 private:
  struct Stream {
    Send write;
    std::mutex mutex;
  };

  void tell(const std::string& cause);

  std::mutex mutex_;
  std::list<Stream> streams_;
};

}  // namespace gridloomd
