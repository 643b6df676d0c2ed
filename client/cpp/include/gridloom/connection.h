#pragma once

#include <cstdint>
#include <filesystem>
#include <future>
#include <memory>
#include <string>
#include <vector>

namespace gridloom {

struct Status {
  struct Device {
    int worker;
    std::string kind;  // cpu or cuda
    std::string name;
    std::int64_t memory_budget;  // bytes, as are the next two
    std::int64_t memory_used;
    std::int64_t bytes_sent;      // to other workers, since the start
    std::int64_t passes;          // over memory, since the start; fused launches count once
    std::int64_t memory_spilled;  // bytes that wait in the host's memory
  };
  struct Rank {
    int rank;
    std::string host;
    int pid;
    std::vector<Device> devices;
    std::int64_t memory_budget;  // the sums over its devices
    std::int64_t memory_used;
  };

  std::string version;
  std::string transport;
  std::vector<Rank> ranks;
  int sessions;
};

// One ordered stream of work on a service. The newest open connection is the current one.
// Threads may share it: their calls take turns, but cancel() and status() never wait for a turn.
class [[nodiscard]] Connection {
 public:
  Connection(Connection&&) noexcept;
  Connection& operator=(Connection&&) noexcept;
  // Closes, and prints what close() would throw. While an exception unwinds the stack, it drops
  // the queued work instead.
  ~Connection();

  // Waits for all queued work, and throws the first failure that no call has thrown yet.
  void sync() const;
  // Stops the work queued so far, and returns at once. Whoever waits for it gets Cancelled.
  void cancel() const;
  Status status() const;
  // Syncs, then frees the connection's arrays and ends a private service, even if that throws.
  void close();

 private:
  struct State;
  friend Connection local(int, const std::string&, const std::filesystem::path&);
  friend Connection connect(const std::filesystem::path&);

  explicit Connection(std::unique_ptr<State> state);
  const State& state() const;

  std::unique_ptr<State> state_;
};

// Starts a private service (gridloomd from PATH), which never outlives this process. `device` is
// auto, cpu or cuda. With no `state_dir` it gets a temporary one, but publishes to the default one.
Connection local(int ranks = 1, const std::string& device = "auto",
                 const std::filesystem::path& state_dir = {});

// The default is $GRIDLOOM_CONNECTION, then connection.json in the user's state directory.
Connection connect(const std::filesystem::path& connection_file = {});

// The same as the current connection's members.
void sync();
void cancel();
Status status();
// As sync(), but it returns at once. The future's destructor waits.
[[nodiscard]] std::future<void> done();

// Where the current connection's time has gone, in seconds. docs/performance.md has the method.
struct Costs {
  double compiling, kernels, exchange, input_output;
  std::int64_t bytes_exchanged, bytes_in_and_out;
};
Costs costs();

// Starts a timeline of all ranks, for Perfetto. The next call writes it, and without a path starts
// none.
void trace(const std::filesystem::path& path = {});

// How launches are fused, and how arrays are shared out. Fusion changes no result. 0 leaves a
// number to the cost model.
struct Tuning {
  std::string fusion = "auto";                         // or off, or eager
  int depth = 0;                                       // steps of a loop per pass
  int thread_rows = 0, thread_columns = 0, warps = 0;  // of a GPU's tile
  bool rebalance = false;                              // moves arrays to match measured speeds
};

// Holds for the current connection's later launches.
void tune(const Tuning& tuning = {});

}  // namespace gridloom
