#include "server/plan/explain.h"
#include "tests/server/support.h"

namespace gridloomd {
namespace {

constexpr const char* copy_source = "void f(float x, Out<float> y) { y = x; }";

Traffic halo_traffic(const Plan& plan, const Planner& planner) {
  Explainer explainer;
  explainer.add(plan, planner);
  for (const Explained& entry : explainer.entries()) {
    if (entry.text.starts_with("refresh the halo")) return entry.traffic;
  }
  return {};
}

TEST(Layout, HasTheLeastSurface) {
  EXPECT_EQ(Layout::choose({1000, 1000}, {4}).grid, (Dims{2, 2}));
  EXPECT_EQ(Layout::choose({1000, 1000}, {2}).grid, (Dims{2, 1}));
  EXPECT_EQ(Layout::choose({100, 9000}, {6}).grid, (Dims{1, 6}));
  EXPECT_EQ(Layout::choose({512, 512, 512}, {4096}).grid, (Dims{16, 16, 16}));
}

TEST(Layout, KeepsSmallArraysWholeAndLeavesSurplusWorkersEmpty) {
  EXPECT_TRUE(Layout::choose({100, 100}, {8, 1 << 14}).replicated);
  const Layout three = Layout::choose({3}, {7});
  EXPECT_EQ(three.box_of(2), (Box{{2}, {3}}));
  EXPECT_TRUE(three.box_of(3).empty());
}

TEST(Need, AHaloInvolvesTheSameFewPeersOnAnyNumberOfWorkers) {
  const Margin margin{{1, 1, 1}, {1, 1, 1}, {true, true, true}};
  for (const int workers : {64, 4096}) {
    const Layout layout = Layout::choose({512, 512, 512}, {workers});
    const Transfers transfers =
        Need::halo({}, layout, margin).transfers(layout, Direction::gather, 0, workers);
    EXPECT_EQ(transfers.wanted.size(), 27);
    EXPECT_EQ(transfers.held.size(), 26);
  }
}

TEST(Planner, DoubleBuffersAStencilInPlaceAndExchangesOnlyItsHalo) {
  Rehearsal session({4});
  const Array u = session.zeros("u", "float32", {100, 100});
  session.launch(heat_source, {u, u});
  const Plan plan = session.plan();
  EXPECT_EQ(std::get<Pass>(plan.at(1)).bindings[1].access, Access::flipped);

  const Traffic halo = halo_traffic(plan, session.planner);
  EXPECT_EQ(halo.messages, 4 * 3);
  EXPECT_EQ(halo.bytes, 4 * (50 + 50 + 1) * 4);
  EXPECT_EQ(session.planner.peak(), 2 * session.planner.resident());
}

TEST(Planner, ReachesShiftedViewsThroughAHaloAndTransposedOnesThroughAWindow) {
  Rehearsal session({4});
  const Array x = session.zeros("x", "float32", {100, 100});
  session.zeros("y", "float32", {100, 100});
  session.launch(copy_source, {session.view("x", {Slice{2}}), session.view("y", {Slice{0, -2}})});
  session.launch(copy_source, {session.view("y", {}, {1, 0}), x});
  const std::vector<Pass> passes = session.passes();
  EXPECT_EQ(passes.at(0).bindings[0].access, Access::direct);
  EXPECT_EQ(passes.at(0).halos.at(0).margin.above, (Dims{2, 0}));
  EXPECT_EQ(passes.at(1).bindings[0].access, Access::staged);
  EXPECT_NE(passes.at(1).bindings[0].window, WindowId::none);
}

TEST(Planner, ExchangesOneDeepHaloForAllTheStepsOfAPass) {
  Rehearsal session({2});
  session.planner.tuning().depth = 8;
  const Array u = session.zeros("u", "float32", {200, 100});
  session.builder.begin_loop(64, "", {});
  session.launch(heat_source, {u, u});
  session.builder.end_loop({});
  const Plan plan = session.plan();
  EXPECT_EQ(std::get<LoopBegin>(plan.at(1)).stride, 8);
  EXPECT_EQ(std::get<LoopBegin>(plan.at(1)).length, 2);
  const Traffic halo = halo_traffic(plan, session.planner);
  EXPECT_EQ(halo.messages, 2);
  EXPECT_EQ(halo.bytes, 2 * 8 * 100 * 4);
}

TEST(Planner, SendsAHaloWhileTheInteriorAndIndependentWorkRun) {
  Rehearsal session({2});
  const Array u = session.zeros("u", "float32", {200, 100}),
              v = session.zeros("v", "float32", {300, 50});
  session.launch(heat_source, {u, u});
  session.launch(heat_source, {v, v});
  session.launch(heat_source, {v, v});
  const std::vector<Pass> passes = session.passes();
  EXPECT_TRUE(passes.at(0).overlaps);
  EXPECT_EQ(passes.at(0).halos_ahead.at(0).buffer, v.buffer());
  EXPECT_TRUE(passes.at(1).halos_ahead.empty());
}

TEST(Planner, SaysWhyStepsDoNotShareAPass) {
  Rehearsal session({1});
  session.planner.tuning().depth = 8;
  const Array u = session.zeros("u", "float32", {200, 100});
  session.builder.begin_loop(64, "", {});
  session.launch("void f(Near<float, 1, 1> u, float& y) { assert(y >= 0); y = u(1, 0); }", {u, u});
  session.builder.end_loop({});
  EXPECT_EQ(std::get<LoopBegin>(session.plan().at(1)).limit, "f can fail or print");
}

TEST(Planner, CompilesOnceForAnyShape) {
  Rehearsal session({3});
  for (const Int rows : {50, 70}) {
    const Array u = session.zeros("u", "float32", {rows, 2 * rows});
    session.launch(heat_source, {u, u});
  }
  const std::vector<Pass> passes = session.passes();
  EXPECT_EQ(passes.at(0).module, passes.at(1).module);
}

TEST(Planner, UndoingAPlanReturnsItsMemory) {
  Rehearsal session({2});
  session.zeros("kept", "int8", {1024});
  session.plan();
  session.zeros("refused", "int8", {1 << 30});
  session.plan();
  session.planner.undo();
  EXPECT_EQ(session.planner.resident(), 512);
}

}  // namespace
}  // namespace gridloomd
