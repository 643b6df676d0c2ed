// Turns one session's requests into checked steps, and keeps its names.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "server/program/workshop.h"

namespace gridloomd {

inline constexpr std::size_t max_loop_depth = 16;
inline constexpr std::size_t max_loop_steps = 100'000;
inline constexpr std::size_t max_names = 1'000'000;

// A call that throws has changed nothing, except that a failed end_loop() drops its loop.
class Builder {
 public:
  struct State {
    std::string name, initial;
  };

  explicit Builder(Inspector inspect) : workshop_(std::move(inspect)) {}

  const Array& array(const std::string& name) const;
  bool in_loop() const { return !open_.empty(); }
  // Is told of each name as it is given.
  std::function<void(BufferId, const std::string&)> on_name;

  void define_kernel(const std::string& id, const KernelSource& source);
  void create(const std::string& name, const ElementType& type, const Dims& shape, bool zeroed);
  void view(const std::string& name, const std::string& of, std::span<const Subscript> index,
            std::span<const Int> axes);
  void launch(const std::string& kernel, std::span<const Argument> arguments, const Over& over,
              const std::string& origin);
  // Returns whether the function made an array.
  bool call(const std::string& name, const std::string& function,
            std::span<const Argument> arguments);
  void forget(const std::string& name);

  void begin_loop(Int count, const std::string& step, std::span<const State> state);
  void until(const std::string& condition);
  void end_loop(std::span<const std::string> next);
  void abandon_loop();

  // The steps since the last call. While a loop is open there are none: they go into its body.
  Steps take_steps();
  // The buffers that have lost their last name since the last call, likewise.
  std::vector<BufferId> take_dead();

 private:
  // Held by every name for a buffer.
  using Lease = std::shared_ptr<void>;
  struct Binding {
    Array array;
    Lease lease;
  };
  struct Variable {
    std::string name;
    Lease initial, own;
  };
  struct OpenLoop {
    Loop loop;
    std::vector<Variable> variables;
    std::unordered_set<std::string> made;  // the names that end with the loop
  };

  const Binding& binding(const std::string& name) const;
  Binding leased(const Array& array);
  void check_new(const std::string& name) const;
  void bind(const std::string& name, Binding binding);
  Steps& destination();
  void set_next(Loop& loop, std::span<const std::string> next) const;
  OpenLoop close_loop();

  Workshop workshop_;
  std::vector<BufferId> dead_;  // outlives the leases, which add to it
  std::unordered_map<std::string, KernelPtr> kernels_;
  std::unordered_map<std::string, Binding> arrays_;
  std::vector<OpenLoop> open_;
  std::size_t recorded_ = 0;  // steps in the outermost open loop
  Steps steps_;
};

}  // namespace gridloomd
