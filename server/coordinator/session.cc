#include "server/coordinator/session.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace gridloomd {
namespace {

constexpr Int download_chunk_bytes = 1 << 20;

}  // namespace

Session::Session(Cluster& cluster, const SessionOptions& options)
    : cluster_(cluster),
      pipeline_(cluster, options),
      builder_(
          [this](const KernelSource& source) {
            return pipeline_.meter().compiling([&] { return cluster_.compiler().inspect(source); });
          },
          pipeline_.target()),
      audience_(options.audience) {
  if (audience_ == nullptr) return;
  builder_.on_name = [this](BufferId id, const std::string& name) { audience_->name(id, name); };
}

bool Session::commit(bool waited, const std::string& origin) {
  Statement statement{builder_.take_steps(), ordinal_, origin};
  std::vector<Steps> earlier = builder_.take_earlier();
  if (is_replaying_) return builder_.take_dead(), true;
  for (Steps& steps : earlier) {
    std::string own = std::get<Launch>(steps.back()).origin;
    pipeline_.enqueue({std::move(steps), ordinal_, std::move(own)});
  }
  bool repeatable = true;
  if (!statement.steps.empty() && waited) {
    repeatable = pipeline_.admit(std::move(statement));
  } else if (!statement.steps.empty()) {
    pipeline_.enqueue(std::move(statement));
  }
  Steps frees;
  for (const BufferId buffer : builder_.take_dead()) {
    frees.emplace_back(Free{buffer});
    if (upload_ && upload_->view.buffer == buffer) upload_.reset();
  }
  if (!frees.empty()) pipeline_.enqueue({std::move(frees), ordinal_});
  return repeatable;
}

Array Session::computed(const std::string& name) {
  builder_.compute(name);
  commit(false);
  return builder_.array(name);
}

void Session::compute_all() {
  builder_.compute_all();
  commit(false);
}

void Session::end_replay() {
  compute_all();
  is_replaying_ = false;
  for (const Array& buffer : builder_.buffers())
    pipeline_.admit({{Create{buffer, false}}, ordinal_});
}

void Session::refuse_in_loop(std::string_view what) const {
  if (builder_.in_loop()) {
    refuse(ErrorKind::invalid,
           "a loop's body is recorded once and runs on the server, so it cannot {}", what);
  }
}

void Session::throw_if_cancelled() {
  if (pipeline_.is_cancelled(ordinal_)) Failures::raise(pipeline_.cancellation());
}

void Session::tune(const Tuning& tuning) {
  refuse_in_loop("change the tuning");
  const auto is_one_of = [](int value, std::initializer_list<int> allowed) {
    return std::ranges::contains(allowed, value);
  };
  if (tuning.depth < 0 || tuning.depth > max_fused_launches || tuning.thread_rows < 0 ||
      tuning.thread_rows > 8 || !is_one_of(tuning.thread_columns, {0, 1, 2, 4, 8, 16}) ||
      tuning.warps < 0 || tuning.warps > 32) {
    refuse(ErrorKind::invalid,
           "tuning takes a depth up to {}, up to 8 thread_rows, 1, 2, 4, 8 or 16 thread_columns, "
           "and up to 32 warps",
           max_fused_launches);
  }
  compute_all();
  builder_.defer_from(tuning.fusion == Tuning::Fusion::off
                          ? std::nullopt
                          : std::optional(tuning.is_eager() ? 0 : least_deferred_elements));
  pipeline_.tune(tuning);
  balancer_.reset();
  if (tuning.rebalance && audience_ == nullptr) balancer_.emplace(cluster_);
}

void Session::advance() {
  ++ordinal_;
  if (!balancer_ || builder_.in_loop() || upload_ || pipeline_.failures().has_any()) return;
  std::optional<std::vector<double>> shares = balancer_->better_than(pipeline_.target());
  if (!shares) return;
  compute_all();
  const std::vector<Array> arrays = builder_.placed_by_default(pipeline_.target());
  pipeline_.flush();
  pipeline_.set_shares(std::move(*shares));
  try {
    for (const Array& array : arrays) {
      if (pipeline_.failures().has_any() || pipeline_.is_refusing()) break;
      // A cancel must not reach the copy, or the array would be lost.
      builder_.move(array, [&] {
        pipeline_.admit({builder_.take_steps(), UINT64_MAX});
        pipeline_.flush();
      });
      commit(false);
    }
  } catch (const Error& error) {
    spdlog::warn("some arrays stay where they are: {}", error.what());
  }
}

void Session::sync() {
  refuse_in_loop("wait for work");
  compute_all();
  pipeline_.flush();
  pipeline_.failures().throw_unreported();
}

Array Session::make_unfilled(const std::string& name, const ElementType& type, const Dims& shape,
                             const Placement& placement) {
  builder_.create(name, type, shape, false, {placement});
  commit(true);
  Array array = builder_.array(name);
  const Failure unfilled{ErrorKind::invalid, "this array's upload or load did not finish"};
  pipeline_.failures().record({.writes = {Region::of(array.view)}},
                              std::make_shared<Failures::Cause>(unfilled, true));
  return array;
}

void Session::mark_filled(const View& view) {
  pipeline_.failures().record({.overwrites = {Region::of(view)}}, nullptr);
}

void Session::begin_upload(const std::string& name, const ElementType& type, const Dims& shape,
                           const Placement& placement) {
  refuse_in_loop("upload an array; do that before the loop");
  upload_.reset();
  const View view = make_unfilled(name, type, shape, placement).view.boxed();
  if (product(shape) > 0) upload_ = {view, type.size};
}

void Session::upload(std::string_view bytes) {
  refuse_in_loop("upload an array");
  // Any failure ends the upload.
  std::optional<Upload> current = std::exchange(upload_, std::nullopt);
  if (!current && bytes.empty()) return;
  if (!current) refuse(ErrorKind::invalid, "data came for no upload");
  const Int count = std::ssize(bytes) / current->element_size;
  const Int left = product(current->view.shape()) - current->done;
  if (std::ssize(bytes) > max_data_bytes || bytes.size() % current->element_size != 0 ||
      count > left) {
    refuse(ErrorKind::invalid,
           "{} bytes of data do not fit: the upload lacks {} elements of {} bytes, and takes {} "
           "bytes at a time at most",
           bytes.size(), left, current->element_size, max_data_bytes);
  }
  // A scattering Stream only reads its host memory.
  pipeline_.flush(Stream{current->view, Direction::scatter, current->done, count},
                  {const_cast<char*>(bytes.data()), bytes.size()});
  current->done += count;
  if (count == left) return mark_filled(current->view);
  upload_ = current;
}

void Session::read(const std::string& name, const std::function<void(std::string&&, bool)>& send) {
  refuse_in_loop("read a value on the client");
  const Array array = computed(name);
  if (audience_ != nullptr) return;
  const View view = array.view.boxed();
  const Int total = product(view.shape()), chunk = download_chunk_bytes / array.type.size;
  Int first = 0;
  do {
    const Int count = std::min(chunk, total - first);
    std::string bytes(count * array.type.size, '\0');
    // The first chunk travels with the queued work, and is dropped if that spoils it.
    pipeline_.flush(Stream{view, Direction::gather, first, count}, bytes);
    if (first == 0) pipeline_.failures().throw_if_spoiled(view);
    first += count;
    if (first < total) throw_if_cancelled();
    send(std::move(bytes), first == total);
  } while (first < total);
}

}  // namespace gridloomd
