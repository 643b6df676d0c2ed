#include "server/jobs/checkpoints.h"

#include "server/core/file.h"

namespace gridloomd {
namespace {

namespace fs = std::filesystem;

constexpr double work_per_cost = 25;
constexpr double assumed_bytes_a_second = 300e6;  // until one has been timed

std::pair<Int, Int> place_of(const v1::Checkpoint& checkpoint) {
  return {checkpoint.steps(), checkpoint.loop_steps()};
}

}  // namespace

Checkpoints::Checkpoints(fs::path folder, std::chrono::duration<double> least_interval,
                         const v1::Checkpoint& start)
    : folder_(std::move(folder)), least_interval_(least_interval), place_(place_of(start)) {}

bool Checkpoints::is_due(Int bytes) const {
  const auto cost =
      last_cost_.value_or(std::chrono::duration<double>(double(bytes) / assumed_bytes_a_second));
  return Clock::now() - last_ >= std::max(least_interval_, work_per_cost * cost);
}

void Checkpoints::make(Session& session, v1::Checkpoint& checkpoint,
                       const std::function<void(const v1::Checkpoint&)>& commit) {
  if (place_of(checkpoint) == place_) return;
  const Clock::time_point start = Clock::now();
  const std::shared_ptr<void> at_the_end(nullptr, [&](void*) {
    keep_only(checkpoint.serial());
    last_ = Clock::now();
    last_cost_ = last_ - start;
  });
  keep_only(checkpoint.serial());
  v1::Checkpoint next = checkpoint;
  next.set_serial(checkpoint.serial() + 1);
  next.clear_arrays();
  const fs::path own = folder_ / file_of(next, 0).parent_path();
  make_private_directory(own);
  for (const std::string& name : session.builder().covering_names()) {
    const fs::path file = folder_ / file_of(next, next.arrays_size());
    v1::Checkpoint::SavedArray& saved = *next.add_arrays();
    saved.set_name(name);
    saved.set_checksum(session.store(name, file));
  }
  for (const fs::path& each : {own, folder_, folder_.parent_path()}) flush_folder(each);
  commit(next);
  checkpoint = std::move(next);
  place_ = place_of(checkpoint);
}

void Checkpoints::keep_only(Int serial) const {
  std::error_code ignored;
  for (const Int other : {serial - 1, serial + 1})
    fs::remove_all(folder_ / std::to_string(other), ignored);
}

}  // namespace gridloomd
