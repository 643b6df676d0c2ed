#include "server/worker/worker.h"

#include <cstdio>
#include <cstring>

#include "server/store/checksum.h"

namespace gridloomd {
namespace {

Report checksum(const Checksum& part, int worker) {
  try {
    return {.checksum = checksum_of(part.path, part.first + worker * part.blocks, part.blocks)};
  } catch (const Error& error) {
    return {.failure = error.failure};
  }
}

}  // namespace

Worker::Worker(Parts parts)
    : parts_(std::move(parts)),
      pool_(*parts_.device, parts_.budget),
      timekeeper_(*parts_.device, *parts_.transport, parts_.worker, parts_.workers),
      site_{*parts_.device, pool_, timekeeper_, parts_.worker, parts_.workers},
      fault_(allocate(*parts_.device, Memory::host, sizeof(abi::Fault))),
      signals_(allocate(*parts_.device, Memory::device, sizeof(abi::Signals))) {
  invariant(fault_ && signals_, "there is no memory left");
  parts_.device->zero(signals_.get(), sizeof(abi::Signals));
  site_.signals = reinterpret_cast<abi::Signals*>(signals_.get());
  std::memset(fault_.get(), 0, sizeof(abi::Fault));
}

Worker::~Worker() { parts_.device->make_current(); }

Report Worker::obey(const Command& command, std::span<char> host) {
  parts_.device->make_current();
  Report report;
  std::visit(Overloaded{[&](const LoadModule& module) { report = load(module); },
                        [&](const RunSlice& slice) { report = run(slice, host); },
                        [&](const EndSession& end) { tenants_.erase(end.session); },
                        [&](const Checksum& part) { report = checksum(part, site_.worker); },
                        [&](const Spill& spill) {
                          // Its session may just have ended.
                          if (const auto found = tenants_.find(spill.session);
                              found != tenants_.end())
                            found->second.holdings.spill(spill.buffer);
                        },
                        [&](const Examine& order) {
                          report.examinations.push_back(examine(
                              site_, *parts_.transport, parts_.compiler->toolchain(), order.marks));
                        },
                        [&](Trim) { pool_.trim(); },
                        [&](Describe) { report.usage.push_back(usage()); }, [](Quit) {}},
             command);
  return report;
}

Usage Worker::usage() const {
  Int spilled = 0;
  for (const auto& [session, tenant] : tenants_) spilled += tenant.holdings.spilled_bytes();
  const Effort& past = timekeeper_.past();
  return {site_.worker,          pool_.used(), spilled,      past.bytes_exchanged,
          past.bytes_in_and_out, site_.passes, site_.points, site_.seconds};
}

Report Worker::load(const LoadModule& command) {
  try {
    std::unique_ptr<Module> module;
    if (has_code(command.form.routine))
      module = parts_.device->load(parts_.compiler->build(command.unit), command.unit.entry,
                                   command.form);
    if (command.form.routine == RoutineKind::matmul) parts_.device->matmul();
    tenants_.try_emplace(command.session, site_).first->second.holdings.modules[command.module] = {
        std::move(module), command.form, command.unit.title};
    return {};
  } catch (const Error& error) {
    return {.failure = error.failure};
  }
}

Report Worker::run(const RunSlice& slice, std::span<char> host) {
  Tenant& tenant = tenants_.try_emplace(slice.session, site_).first->second;
  if (slice.plan)
    tenant.execution.emplace(*slice.plan, site_, tenant.holdings,
                             *reinterpret_cast<abi::Fault*>(fault_.get()));
  timekeeper_.traces = slice.traces;
  Report report = tenant.execution.value().run(slice, host);
  report.effort = timekeeper_.take_effort();
  if (report.progress.finished) tenant.execution.reset();
  std::fflush(stdout);  // what kernels have printed
  return report;
}

}  // namespace gridloomd
