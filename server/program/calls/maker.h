// What the built-in operations are made with. Each checks its own arguments.
#pragma once

#include "server/core/error.h"
#include "server/program/calls/call.h"

namespace gridloomd {

inline const ElementType position_type = ElementType::of(abi::Scalar::int64);

class Maker {
 public:
  // An operand of a routine. Without `parts`, the routine fetches what it needs by itself.
  struct Part {
    Array array;
    abi::Role role;
    std::optional<Layout> parts;
  };

  Maker(const Call& call, Workshop& workshop) : call(call), workshop(workshop) {}

  const Call& call;
  Workshop& workshop;

  bool has(std::size_t argument) const { return argument < call.arguments.size(); }
  const Array& array(std::size_t argument) const;
  // Likewise, but refuses records.
  const Array& numbers(std::size_t argument) const;
  // The one axis given, if any.
  std::optional<int> axis_of(const Array& array) const;

  bool has_users_op() const { return call.op && !call.op->text.empty(); }
  // As C++ types: the user's function, an operator with an identity, and an array's element as
  // either takes it.
  std::string function() const;
  std::string op() const;
  std::string element(const Array& array, int argument = 0) const;

  // Has the array made. It ends with the call, unless it is the result.
  Array make(const Array& reserved, bool zeroed = false);
  KernelPtr builtin(const std::string& name) const;
  void launch(const std::string& name, const std::vector<Argument>& arguments,
              const Over& over = {});
  void assign(const Array& target, const Argument& value);
  // The result of another call, which ends with this one.
  Array within(const Call& inner);
  void run(const std::string& name, Routine routine, const std::vector<Part>& operands);
  // Lets an expression's own kernel make the last launch's reduction.
  void offer(const std::string& rule) {
    std::get<Launch>(steps_.back()).rule = has_users_op() ? "" : rule;
  }
  Array converted(const Array& array, const ElementType& type);
  // How the workers are to share the work on an array: as they hold it, unless that is lopsided.
  Layout work_on(const Array& array) const;

  void append_to(Steps& steps, BufferId result) &&;

 private:
  KernelSource user() const;

  Steps steps_;
  std::vector<BufferId> made_;
};

// elementwise.cc
Array make_copy(Maker& maker);
Array make_iota(Maker& maker);
Array make_transform(Maker& maker);
Array make_combination(Maker& maker);
Array make_random(Maker& maker);
Array make_reshaped(Maker& maker);
Array untransposed(Maker& maker, const Array& array);
Array flattened(Maker& maker, const Array& array);
// indexing.cc
Array make_taken(Maker& maker);
void put(Maker& maker);
Array make_selection(Maker& maker);
Array make_search(Maker& maker);
// reductions.cc
Array make_reduction(Maker& maker);
Array make_count(Maker& maker);
Array make_position(Maker& maker);
Array make_scan(Maker& maker);
Array summed_over_first_axis(Maker& maker, const Array& array);
// histograms.cc
Array make_histogram_edges(Maker& maker);
Array make_histogram(Maker& maker);
Array make_bincount(Maker& maker);
// sorting.cc
Array make_sorted(Maker& maker);
// matmul.cc
Array make_product(Maker& maker);
// sparse.cc
Array make_sparse_product(Maker& maker);

}  // namespace gridloomd
