// Describes plans to people, with their traffic and their predicted time.
#pragma once

#include <map>

#include "server/plan/audience.h"
#include "server/plan/prediction.h"

namespace gridloomd {

struct Explained {
  int depth;
  std::string text;
  Traffic traffic;                   // of one run, if every halo and window is stale
  double kernels = 0, exchange = 0;  // predicted seconds, of all runs
};

class Explainer : public Audience {
 public:
  explicit Explainer(const Speeds& speeds = {}) : speeds_(speeds) {}

  void name(BufferId buffer, const std::string& name) override { names_.try_emplace(buffer, name); }
  void add(const Plan& plan, const Planner& planner) override;

  const std::vector<Explained>& entries() const { return entries_; }
  // Of the kernels or the exchanges of all entries.
  double total(double Explained::* seconds) const;

 private:
  struct OpenLoop {
    double runs;  // of its body, in all
    std::set<BufferId> changing;
  };

  std::string name_of(BufferId buffer) const;
  void add(const Pass& pass, const Planner& planner);
  void add_halos(const Pass& pass, double kernels, int workers);
  void add_fields(const Pass& pass, const Form& form, int workers);
  void add_collectives(const Pass& pass, const Recipe& recipe, int workers);
  Explained& note(std::string text, int indent = 0);
  // `hidden` is the time for which kernels run beside it.
  void note(std::string text, const Traffic& traffic, double runs, double hidden = 0);
  Traffic traffic(const Need& need, Direction direction, int workers) const;
  double runs() const { return loops_.empty() ? 1 : loops_.back().runs; }
  // How often a copy of it is stale, where the plan has got to.
  double refreshes(BufferId buffer) const;

  Speeds speeds_;
  std::map<BufferId, std::string> names_;
  std::map<BufferId, Allocate> buffers_;
  std::vector<Explained> entries_;
  std::vector<OpenLoop> loops_;
  std::map<BufferId, double> under_way_;  // halos, and for how long
};

}  // namespace gridloomd
