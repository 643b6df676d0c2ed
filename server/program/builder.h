// Turns one session's requests into checked steps, and keeps its names.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "server/program/expressions/expressions.h"

namespace gridloomd {

inline constexpr std::size_t max_loop_depth = 16;
inline constexpr std::size_t max_loop_steps = 100'000;
inline constexpr std::size_t max_names = 1'000'000;
// An expression over fewer elements would hardly repay a compile of its own.
inline constexpr Int least_deferred_elements = 1 << 16;

// A call that throws has changed nothing that can be seen, except that a failed end_loop() drops
// its loop.
class Builder {
 public:
  // Where a new array is to lie: as a placement says, or else as another array does.
  struct Wish {
    Placement placement;
    std::string like;
  };
  struct State {
    std::string name, initial;
  };

  Builder(Inspector inspect, const Target& target);

  // Its buffer may be deferred, until compute().
  const Array& array(const std::string& name) const;
  void compute(const std::string& name);
  void compute_all() { expressions_.compute_all(); }
  // Outside loops, results with this many elements are deferred. With none, no result is.
  void defer_from(std::optional<Int> elements);
  bool has(const std::string& name) const { return arrays_.contains(name); }
  bool in_loop() const { return !open_.empty(); }
  // Is told of each name as it is given.
  std::function<void(BufferId, const std::string&)> on_name;

  void define_kernel(const std::string& id, const KernelSource& source);
  void define_function(const std::string& id, const KernelSource& source);
  // One that has been defined, or else the built-in operator of that name.
  KernelSource function(const std::string& id) const;
  void create(const std::string& name, const ElementType& type, const Dims& shape, bool zeroed,
              const Wish& wish = {});
  void view(const std::string& name, const std::string& of, std::span<const Subscript> index,
            std::span<const Int> axes);
  // Returns whether the verdict holds for other numbers that fit the same types.
  bool launch(const std::string& kernel, std::span<const Argument> arguments, const Over& over,
              const std::string& origin);
  // Returns whether the function made an array.
  bool call(const std::string& name, const Call& call, const std::string& origin = {});
  // A second name, of which on_name is not told.
  void alias(const std::string& name, const std::string& of) { arrays_[name] = binding(of); }
  void forget(const std::string& name);

  // Whether another name stands for elements of the same buffer.
  bool is_shared(const std::string& name) const { return binding(name).lease.use_count() > 1; }
  // Every buffer that has a name, whole.
  std::vector<Array> buffers() const;
  // Names that together stand for all the elements that any name does.
  std::vector<std::string> covering_names() const;

  // It lasts as long as the second of these.
  std::pair<Array, std::shared_ptr<void>> nameless_copy(const Array& array, const Layout& layout);

  // The whole buffers that lie as they would by default on `target`.
  std::vector<Array> placed_by_default(const Target& target) const;
  // Copies one of them to where it belongs now. Its names follow only if `commit` returns.
  void move(const Array& array, const std::function<void()>& commit);

  void begin_loop(Int count, const std::string& step, std::span<const State> state, Int first = 0);
  void until(const std::string& condition);
  void end_loop(std::span<const std::string> next);
  void abandon_loop();

  // The steps since the last call. While a loop is open there are none: they go into its body.
  Steps take_steps();
  // Those of the expressions that must be computed before them. Each lot fails by itself.
  std::vector<Steps> take_earlier() { return std::exchange(earlier_, {}); }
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
  void append(Steps steps, const std::string& origin);
  BufferId root_of(BufferId buffer) const;
  void note_depth();
  void set_next(Loop& loop, std::span<const std::string> next) const;
  OpenLoop close_loop();

  Workshop workshop_;
  std::vector<BufferId> dead_;  // outlives the leases, which add to it
  Expressions expressions_;     // likewise
  std::optional<Int> least_deferred_ = least_deferred_elements;
  std::unordered_map<std::string, KernelPtr> kernels_;
  std::unordered_map<std::string, KernelSource> functions_;
  std::unordered_map<std::string, Binding> arrays_;
  std::vector<OpenLoop> open_;
  std::size_t recorded_ = 0;  // steps in the outermost open loop
  Steps steps_;
  std::vector<Steps> earlier_;
};

}  // namespace gridloomd
