#include "server/front/listeners.h"

#include <thread>

namespace gridloomd {
namespace {

constexpr std::size_t most_streams = 1024;
constexpr std::chrono::milliseconds time_to_tell(200);

}  // namespace

Listeners::Listeners() {
  on_death([this](const std::string& cause) { tell(cause); });
}

Listeners::~Listeners() { on_death({}); }

Send Listeners::add(Send write) {
  const std::lock_guard lock(mutex_);
  if (streams_.size() == most_streams)
    refuse(ErrorKind::invalid, "{} clients are connected, which is the limit", most_streams);
  const auto place = streams_.emplace(streams_.end(), std::move(write));
  const std::shared_ptr<Stream> stream(&*place, [this, place](Stream*) {
    const std::lock_guard again(mutex_);
    streams_.erase(place);
  });
  return [stream](v1::Reply& reply) {
    const std::lock_guard alone(stream->mutex);
    stream->write(reply);
  };
}

// The process is about to end, so the streams stay listed for good.
void Listeners::tell(const std::string& cause) {
  mutex_.lock();
  v1::Reply reply;
  to_wire({ErrorKind::lost, "the service has ended: " + cause}, *reply.mutable_error());
  // A client that does not read would hold up the others.
  for (Stream& stream : streams_) {
    std::thread([&stream, reply]() mutable {
      stream.mutex.lock();
      stream.write(reply);
    }).detach();
  }
  std::this_thread::sleep_for(time_to_tell);
}

}  // namespace gridloomd
