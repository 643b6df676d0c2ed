#include "server/worker/posting.h"

#include <algorithm>

#include "server/worker/routines/launcher.h"

namespace gridloomd {
namespace {

class Post {
 public:
  Post(Site& site, const Posting& posting)
      : site_(site),
        posting_(posting),
        lanes_(posting.kernel.max_partials()),
        capacity_(outbox_bytes / posting.update_size) {}

  // Takes the last box, or a part of it. Returns whether any worker has more.
  bool round(std::vector<Box>& boxes) {
    std::vector<Int> to_each(site_.workers), notes;
    const Block outbox = boxes.empty() ? site_.pool.take(0) : write_updates(boxes, to_each);

    // An inbox takes an equal part from each worker at a time, so that its size has a bound.
    const Int each = std::max<Int>(capacity_ / site_.workers, 1);
    for (const Int count : to_each) notes.insert(notes.end(), {count, Int{!boxes.empty()}});
    notes = all_to_all(site_, notes, 2);
    bool has_more = false;
    std::vector<Int> from_each(site_.workers);
    for (int peer = 0; peer < site_.workers; ++peer) {
      from_each[peer] = notes[2 * peer];
      has_more |= notes[2 * peer + 1] != 0;
    }
    const std::vector<Int> starts = Runs::packed(nullptr, to_each).starts;
    const Int most =
        std::max(*std::ranges::max_element(to_each), *std::ranges::max_element(from_each));
    for (Int done = 0; done < most; done += each) {
      Runs out{outbox.get()}, in;
      for (int peer = 0; peer < site_.workers; ++peer) {
        out.add(starts[peer] + done, std::clamp<Int>(to_each[peer] - done, 0, each));
        in.add(in.end(), std::clamp<Int>(from_each[peer] - done, 0, each));
      }
      const Block inbox = site_.pool.take(in.end() * posting_.update_size);
      in.data = inbox.get();
      exchange(site_, out, in, posting_.update_size);
      absorb(inbox.get(), in.end());
    }
    return has_more;
  }

 private:
  Block write_updates(std::vector<Box>& boxes, std::vector<Int>& to_each) {
    abi::Header& header = posting_.arguments.header();
    const Int count = Int{lanes_} * site_.workers;
    for (;;) {
      const Box box = boxes.back();
      boxes.pop_back();
      Block cursors = site_.pool.take(count * Int{sizeof(Int)});
      site_.device.zero(cursors.get(), count * Int{sizeof(Int)});
      header.cursors = cursors.get();
      header.outbox = nullptr;
      posting_.visit(box);

      std::vector<Int> places = downloaded(site_, cursors.get(), count);
      Int total = 0;
      for (int peer = 0; peer < site_.workers; ++peer) {
        const Int start = total;
        for (Int at = peer; at < count; at += site_.workers)
          total += std::exchange(places[at], total);
        to_each[peer] = total - start;
      }
      if (total > capacity_ && box.volume() > 1) {
        const Chunks halves(box, ceil_div(box.volume(), 2));
        for (Int i = 0; i < halves.size(); ++i) boxes.push_back(halves[i]);
        continue;
      }
      Block outbox = site_.pool.take(total * posting_.update_size);
      cursors = uploaded(site_, places);
      header.cursors = cursors.get();
      header.outbox = outbox.get();
      if (total > 0) posting_.visit(box);
      return outbox;
    }
  }

  void absorb(const char* inbox, Int count) {
    const Strided cells = posting_.cells.elements();
    abi::Absorb job{inbox, count, cells.origin};
    std::copy(cells.strides.begin() + 1, cells.strides.end(), job.strides);
    Launcher launcher(site_, posting_.absorber, posting_.arguments.header());
    for (const int phase : {abi::Absorb::survey, abi::Absorb::add}) launcher.run(phase, job, count);
  }

  Site& site_;
  const Posting& posting_;
  int lanes_;
  Int capacity_;  // updates
};

}  // namespace

void post_updates(Site& site, const Posting& posting, std::vector<Box> boxes) {
  for (Post post(site, posting); post.round(boxes);) continue;
}

}  // namespace gridloomd
