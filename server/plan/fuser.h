// Decides which launches share a pass, and how many steps of a loop do.
#pragma once

#include <map>
#include <span>

#include "server/plan/group.h"
#include "server/plan/tuning.h"

namespace gridloomd {

// What the fuser asks of the compiler.
class Advisor {
 public:
  virtual ~Advisor() = default;
  virtual const KernelTraits& traits(const KernelPtr& kernel) = 0;
  // A plain kernel is safe in every way, which spares a probe.
  bool is_safe(const KernelPtr& kernel, bool KernelTraits::* way) {
    return kernel->is_plain || traits(kernel).*way;
  }
  // Compiles the recipe, and says whether its values stay in registers.
  virtual bool fits(const Recipe& recipe) = 0;
};

// One pass for the launches among the first `length` steps.
struct Fusion {
  PlannedPass planned;
  std::size_t length = 0;
  double time = 0, time_apart = 0;  // predicted
};

class Fuser {
 public:
  Fuser(const Target& target, Advisor& advisor) : target_(target), advisor_(advisor) {}

  Tuning tuning;
  // After each call below: what kept it from fusing more.
  std::string limit;

  // Counts the time that these steps would take apart towards the compiling of their kernels.
  void anticipate(const Steps& steps);

  // `repeats` is how often the steps or the loop will run.

  // How many steps of the loop are to share a pass.
  int depth_for(const Loop& loop, double repeats);
  // The best pass that starts with the first step, if any beats launching apart.
  std::optional<Fusion> fuse_some(std::span<const Step> steps, double repeats);
  // One pass for all launches of a loop that depth_for() has had unrolled.
  std::optional<Fusion> fuse_all(std::span<const Step> steps, double repeats);

  Steps unroll(const Loop& loop, int times);
  // A loop's body, with its temporaries computed twice where that gains.
  Steps with_recomputing(Steps steps, double repeats);

 private:
  using Key = std::vector<std::uint64_t>;
  struct Record {
    double time_apart = 0;
    std::optional<bool> fits;
  };

  bool is_eager() const { return tuning.is_eager(); }
  bool may_stream_alone(const Launch& launch) const;
  std::size_t count_candidates(std::span<const Step> steps, std::size_t most);
  std::optional<Fusion> try_fusion(std::span<const Step> steps, std::size_t launches);
  bool accept(const Fusion& fusion, double repeats);
  Key key_of(std::span<const Step> steps, std::size_t launches, Int extra) const;
  int best_length(std::span<const Step> steps, std::size_t most);
  double time_in_parts(std::span<const Step> steps, double repeats);
  int seamless_depth(const Loop& loop, double repeats);
  int best_depth(const Loop& loop, int most, std::size_t launches);

  const Target& target_;
  Advisor& advisor_;
  std::map<KernelPtr, double> kernel_time_;
  std::map<Recipe, Record> recipes_;
  std::map<Key, std::pair<int, std::string>> choices_;  // of length or depth, and their limits
  std::map<std::vector<KernelPtr>, int> longest_;       // pass of these kernels so far
  std::size_t compiled_ = 0;
  std::uint64_t last_buffer_ = 0;  // counts down, away from the program's own ids
};

}  // namespace gridloomd
