#include "server/device/cpu_fibers.h"

#include <sys/mman.h>

#include <boost/context/fiber.hpp>
#include <vector>

#include "server/core/error.h"
#include "server/device/cpu_guard.h"

namespace gridloomd {
namespace {

namespace context = boost::context;

// Stacks that all started a page would compete for the same cache sets.
constexpr Int stack_pitch = fiber_stack_bytes + Int{5} * 64;
constexpr Int all_stack_bytes = abi::max_group_points * stack_pitch;

// Only the pages that are used take memory.
struct Stacks {
  Stacks() { invariant(memory != MAP_FAILED, "there is no address space for a group's stacks"); }
  ~Stacks() { munmap(memory, all_stack_bytes); }
  void* memory = mmap(nullptr, all_stack_bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
};

struct OneStack {
  char* top;
  context::stack_context allocate() const { return {fiber_stack_bytes, top}; }
  void deallocate(context::stack_context&) const {}
};

thread_local abi::Header* running = nullptr;
thread_local context::fiber* scheduler = nullptr;  // as the running fiber knows it

void barrier() {
  context::fiber* const back = scheduler;
  sigjmp_buf* const route = escape_route();
  *back = std::move(*back).resume();
  scheduler = back;
  escape_route() = route;
}

void run_fibers(int members, void* state, void (*body)(void*, int)) {
  thread_local const Stacks stacks;
  thread_local std::vector<context::fiber> fibers;
  sigjmp_buf* const route = escape_route();
  fibers.reserve(members);
  for (int member = 0; member < members; ++member) {
    fibers.emplace_back(std::allocator_arg,
                        OneStack{static_cast<char*>(stacks.memory) + (member + 1) * stack_pitch},
                        [=](context::fiber&& back) {
                          scheduler = &back;
                          call_guarded(*running, body, state, member);
                          return std::move(back);
                        });
  }
  while (!fibers.empty()) {
    for (context::fiber& fiber : fibers) fiber = std::move(fiber).resume();
    std::erase_if(fibers, [](const context::fiber& fiber) { return !fiber; });
  }
  escape_route() = route;
}

}  // namespace

void offer_fibers(abi::Header& header) {
  running = &header;
  header.run_fibers = run_fibers;
  header.barrier = barrier;
}

}  // namespace gridloomd
