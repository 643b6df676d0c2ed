// Turns one session's steps into plans, and accounts for the memory that they take.
#pragma once

#include <map>

#include "server/plan/fuser.h"

namespace gridloomd {

// All sizes are in bytes, on the fullest worker.
class Planner {
 public:
  Planner(const Target& target, Advisor& advisor)
      : target_(target), advisor_(advisor), fuser_(target_, advisor) {}

  Tuning& tuning() { return fuser_.tuning; }

  // Plans follow each other: each assumes that those before it will run.
  Plan plan(const Steps& steps, bool may_fuse = true);
  // For each of those steps, how many of the plan's instructions it takes until the step is done.
  const std::vector<Int>& ends() const { return ends_; }
  // A plan that gives up the windows kept for later passes.
  Plan drop_windows();
  // Takes back the last plan.
  void undo();

  // What the session holds after the last plan, and the most that it held during it.
  Int resident() const { return resident_; }
  Int peak() const { return peak_; }
  // 0 if it does not exist.
  Int bytes_of(BufferId buffer) const;

  const Target& target() const { return target_; }
  Advisor& advisor() const { return advisor_; }
  void set_shares(std::vector<double> shares) { target_.shares = std::move(shares); }
  const Recipe& recipe(ModuleId module) const { return *recipes_.at(static_cast<int>(module)); }

 private:
  struct Window {
    WindowId id;
    Need need;
    Int bytes;
    std::optional<Layout> slabs;  // if it is an index array's exchange, for arrays held thus
  };
  struct Buffer {
    Layout layout;
    int element_size;
    Margin halo;
    std::vector<Window> windows;  // oldest first

    Int shard_bytes(const Target& target) const;
  };

  void begin();
  // `as_one` says that the fuser has had these unrolled, to make one pass of them.
  void add(const Steps& steps, bool as_one = false);
  void add(Fusion fusion, std::span<const Step> steps);
  void add(PlannedPass planned);
  void add_rounds(const Loop& loop, Int first, int depth, bool is_rest);
  void add(const Create& create);
  void add(const Free& free);
  void add(const Launch& launch);
  void add(const Until& until);
  void add(const Rebind& rebind);
  void add(const Unshare& unshare);
  void add(Loop loop);
  std::vector<BufferId> changing_on_trial(const Loop& loop);

  void limit_specialising(Recipe& recipe);
  Buffer& edit(BufferId id);
  const Buffer& admit(const Array& array);
  void account_for(Pass& pass, const Form& form);
  Int keep_listing(const Need& list, Binding& binding);
  WindowId keep_window(Window wanted);
  void release_windows(Buffer& buffer, std::size_t count);
  void take(Int lasting, Int passing = 0);
  ModuleId module_for(Recipe recipe);

  Target target_;
  Advisor& advisor_;
  Fuser fuser_;
  std::map<BufferId, Buffer> buffers_;
  std::map<Recipe, ModuleId> modules_;
  std::vector<const Recipe*> recipes_;
  std::map<KernelPtr, std::set<std::vector<Dims>>> shapes_;
  std::uint64_t windows_ = 0;
  Int resident_ = 0, peak_ = 0;

  Plan plan_;
  std::vector<Int> ends_;
  bool may_fuse_ = true;
  int loop_depth_ = 0;
  std::vector<BufferId> changing_;  // for the `until` of the loop being added
  Int trial_bytes_ = 0;
  double repeats_ = 1;                                // of the steps being added
  std::map<BufferId, std::optional<Buffer>> before_;  // of what the last plan changed
  Int resident_before_ = 0;
};

}  // namespace gridloomd
