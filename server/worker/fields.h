// Brings a pass's arrays within one worker's reach, and takes back what it has written.
#pragma once

#include "server/worker/holdings.h"

namespace gridloomd {

class Fields {
 public:
  Fields(const Pass& pass, const Form& form, Site& site, Holdings& holdings);

  // Both are collective. If the pass overlaps, its halos are still on their way after begin().
  void begin(abi::Word* words);
  void end();
  void await_halos();

  // By the positions of the field's view.
  const Strided& to_read(int field) const { return fields_[field].read; }
  const Strided& to_write(int field) const { return fields_[field].write; }

 private:
  struct Field {
    std::optional<Route> gather, scatter;

    // Only during a run.
    std::optional<Window> window;
    std::optional<Shard> flipped;
    Strided read, write;
  };

  void locate(int index);
  Listing::Part part_of(int index) const;

  const Pass& pass_;
  const Form& form_;
  Site& site_;
  Holdings& holdings_;
  std::vector<std::pair<Halo, Route>> halos_;
  std::vector<Field> fields_;
};

}  // namespace gridloomd
