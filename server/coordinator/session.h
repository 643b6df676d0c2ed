// One client's program: its names, its queue of work, and the ways in and out for its data.
#pragma once

#include "server/coordinator/balancer.h"
#include "server/coordinator/pipeline.h"
#include "server/program/builder.h"
#include "server/store/npy.h"

namespace gridloomd {

inline constexpr Int max_data_bytes = 2 << 20;

struct FileSpec {
  std::string path, dataset;
  std::vector<Subscript> index;  // of the part to load
  std::vector<Int> chunks;       // to save in
  int compression = 0;
};

// One thread at a time uses it, but any may cancel().
class Session {
 public:
  Session(Cluster& cluster, const SessionOptions& options);

  Builder& builder() { return builder_; }
  void refuse_in_loop(std::string_view what) const;

  // Starts on the client's next step.
  void advance();
  // Hands on what the builder has made since the last call. If `waited`, a refusal is thrown now,
  // and the result says whether the like of it needs no waiting.
  bool commit(bool waited, const std::string& origin = {});
  bool has_queued_work() const { return pipeline_.has_queued_work(); }
  void release() { pipeline_.release(); }
  void sync();
  void tune(const Tuning& tuning);
  void cancel(std::uint64_t steps) { pipeline_.cancel(steps); }

  void load(const std::string& name, const FileSpec& file, const Placement& placement);
  void save(const std::string& name, const FileSpec& file);

  const Costs& costs() { return pipeline_.meter().costs(); }
  // Writes the trace so far, if there is one. Unless `path` is empty, a new one begins for it.
  void trace(const std::string& path);

  void publish(const std::string& name, const std::string& as);
  void attach(const std::string& name, const std::string& from, const Placement& placement);
  void unpublish(const std::string& name);
  const std::filesystem::path& catalogue() const { return cluster_.store(); }

  void begin_upload(const std::string& name, const ElementType& type, const Dims& shape,
                    const Placement& placement);
  void upload(std::string_view bytes);
  // Calls send(bytes, is_last) at least once.
  void read(const std::string& name, const std::function<void(std::string&&, bool)>& send);

  int workers() const { return pipeline_.target().workers; }
  Ledger::Account& account() { return pipeline_.account(); }
  Int resident_bytes() const { return pipeline_.resident_bytes(); }

  // ---- For checkpoints ----

  void pause_when(std::function<bool()> wanted) { pipeline_.pause_when(std::move(wanted)); }
  std::optional<Pause> take_pause() { return pipeline_.take_pause(); }
  // Steps only give names, until end_replay() makes the arrays that still have one.
  void begin_replay() { is_replaying_ = true; }
  void end_replay();
  // Saves it, and returns the file's checksum.
  std::uint64_t store(const std::string& name, const std::filesystem::path& file);
  // Fills an array that exists with what store() has saved.
  void restore(const std::string& name, const std::filesystem::path& file, std::uint64_t checksum);

 private:
  struct Upload {
    View view;
    Int element_size, done = 0;
  };

  void throw_if_cancelled();
  Array computed(const std::string& name);
  void compute_all();
  // Makes an array whose elements are still to come, and raises an error until they have.
  Array make_unfilled(const std::string& name, const ElementType& type, const Dims& shape,
                      const Placement& placement);
  void mark_filled(const View& view);
  void verify(const std::filesystem::path& file, std::uint64_t checksum, std::string_view what);
  void load(const std::string& name, const FileSpec& file, StoredArray stored,
            const Placement& placement);

  Cluster& cluster_;
  Pipeline pipeline_;
  Builder builder_;
  std::optional<Balancer> balancer_;
  Audience* audience_;
  std::uint64_t ordinal_ = 0;
  bool is_replaying_ = false;
  std::optional<Upload> upload_;
  std::map<std::pair<std::string, std::string>, StoredArray>
      rehearsed_files_;  // by path and dataset
  std::map<std::string, StoredArray> rehearsed_names_;
  std::filesystem::path trace_file_;
};

}  // namespace gridloomd
