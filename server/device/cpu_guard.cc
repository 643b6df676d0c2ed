#include "server/device/cpu_guard.h"

#include <csignal>
#include <utility>

namespace gridloomd {
namespace {

[[noreturn]] void abandon() { siglongjmp(*escape_route(), -1); }

void on_trap(int signal) {
  if (escape_route() != nullptr) siglongjmp(*escape_route(), signal);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

sigjmp_buf*& escape_route() {
  thread_local sigjmp_buf* route = nullptr;
  return route;
}

void call_guarded(abi::Header& header, void (*body)(void*, int), void* argument, int member) {
  header.abandon = abandon;
  sigjmp_buf here;
  sigjmp_buf* const outer = std::exchange(escape_route(), &here);
  const int signal = sigsetjmp(here, 0);
  if (signal == 0) body(argument, member);
  escape_route() = outer;
  if (signal <= 0 || header.fault->kind != abi::FaultKind::none) return;
  header.fault->kind = signal == SIGFPE ? abi::FaultKind::division : abi::FaultKind::trap;
  header.fault->tag = header.tag;
}

void catch_kernel_traps() {
  struct sigaction action{};
  action.sa_handler = on_trap;
  action.sa_flags = SA_NODEFER;  // the handler never returns to unblock its signal
  for (const int signal : {SIGFPE, SIGILL, SIGTRAP}) sigaction(signal, &action, nullptr);
}

}  // namespace gridloomd
