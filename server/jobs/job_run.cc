#include "server/jobs/job_run.h"

#include <algorithm>

#include "server/store/catalogue.h"

namespace gridloomd {
namespace {

namespace fs = std::filesystem;

// Fewer would keep launches from being fused.
constexpr Int steps_between_offers = 96;
constexpr Int most_read_bytes = Int{1} << 30;

// A loop may go on updating the array that a state started as. This names it meanwhile.
std::string kept_name(int state) { return fmt::format("\tinitial {}", state); }

const std::string* input_made_by(const v1::Step& step) {
  return step.has_load()     ? &step.load().array()
         : step.has_attach() ? &step.attach().array()
                             : nullptr;
}

// The file or the published name that a step reads or replaces, if any.
std::string subject_of(const v1::Step& step) {
  std::error_code ignored;
  if (step.has_load() || step.has_save())
    return fs::weakly_canonical((step.has_load() ? step.load() : step.save()).path(), ignored);
  return step.has_attach()    ? step.attach().name()
         : step.has_publish() ? step.publish().name()
                              : step.unpublish();
}

bool changes_the_disk(const v1::Step& step) {
  return step.has_save() || step.has_publish() || step.has_unpublish();
}

bool has_output(const v1::Step& step) {
  return step.has_read() || step.has_locate() || step.has_list();
}

}  // namespace

fs::path file_of(const v1::Checkpoint& checkpoint, int array) {
  return fmt::format("{}/{}.npy", checkpoint.serial(), array);
}

JobRun::JobRun(Session& session, const v1::Job& job, v1::Checkpoint start, fs::path folder,
               Host host)
    : session_(session),
      job_(job),
      place_(std::move(start)),
      folder_(std::move(folder)),
      host_(std::move(host)),
      send_([this](v1::Reply& reply) {
        host_.output(place_.outputs(), reply);
        place_.set_outputs(place_.outputs() + 1);
      }) {}

void JobRun::run() && {
  session_.advance();
  define_sources(session_, job_);
  if (place_.serial() > 0) replay();
  for (; place_.steps() < job_.steps_size(); place_.set_steps(place_.steps() + 1)) {
    const v1::Step& step = job_.steps(int(place_.steps()));
    if (step.has_begin_loop() || step.has_end_loop() || step.has_upload() || step.has_data() ||
        step.has_costs()) {
      refuse(ErrorKind::invalid, "{}",
             located(step.origin(), "this kind of step is for sessions only"));
    }
    // A job that has failed shows nothing more, and replaces no file.
    if (step.has_read() || changes_the_disk(step) || step.has_loop() ||
        (place_.steps() + 1) % steps_between_offers == 0) {
      session_.sync();
      if (place_.loop_steps() == 0)
        offer(changes_the_disk(step) && inputs_.contains(subject_of(step)));
    }
    session_.advance();
    step.has_loop() ? run_loop(step) : run_step(step);
  }
  session_.sync();
}

void JobRun::offer(bool is_needed) {
  if (host_.offer(place_, is_needed)) inputs_.clear();
}

void JobRun::run_step(const v1::Step& step) {
  if (step.has_unpublish() && host_.may_have_run &&
      !Catalogue(session_.catalogue()).has(step.unpublish()))
    return;
  v1::Reply reply = apply_step(session_, step, false, send_);
  if (const std::string* name = input_made_by(step)) {
    const Array& array = session_.builder().array(*name);
    const Dims shape = array.shape();
    v1::Checkpoint::Input& input = (*place_.mutable_inputs())[place_.steps()];
    input.set_dtype(array.type.name());
    input.mutable_shape()->Assign(shape.begin(), shape.end());
    inputs_.insert(subject_of(step));
  }
  if (step.has_read()) {
    const Array& array = session_.builder().array(step.read());
    if ((read_bytes_ += product(array.shape()) * array.type.size) > most_read_bytes) {
      refuse(ErrorKind::invalid, "{}",
             located(step.origin(), "a job can `read` 1 GiB; use `save` for large arrays"));
    }
  }
  if (has_output(step)) send_(reply);
}

void JobRun::run_loop(const v1::Step& step) {
  session_.pause_when(can_enter_again(step.loop()) ? host_.wants_checkpoint : nullptr);
  v1::Step turn = place_.loop_steps() > 0 ? step : with_initials_kept(step);
  while (true) {
    for (int i = 0; i < place_.initial_size(); ++i) {
      v1::LoopState& state = *turn.mutable_loop()->mutable_state(i);
      state.set_initial(place_.initial(i));
      if (state.initial() != state.array()) session_.builder().forget(state.array());
    }
    session_.commit(false);
    apply_step(session_, turn, false, send_, place_.loop_steps());
    session_.sync();
    const std::optional<Pause> pause = session_.take_pause();
    if (!pause) break;
    note_pause(turn.loop(), *pause);
    offer(false);
  }
  place_.clear_loop_steps();
  place_.clear_initial();
  forget_kept_initials(step);
}

// Not if its body would then mean something else.
bool JobRun::can_enter_again(const v1::Loop& loop) const {
  const auto outlasts_the_body = [&](const std::string& name) {
    return session_.builder().has(name) ||
           std::ranges::any_of(loop.state(),
                               [&](const v1::LoopState& state) { return state.array() == name; });
  };
  return std::ranges::none_of(loop.body(), [&](const v1::Step& step) {
    return step.has_kernel() || step.has_function() ||
           (step.has_free() && outlasts_the_body(step.free())) ||
           (step.has_loop() && !can_enter_again(step.loop()));
  });
}

// Only those that can still be seen when the loop is over.
v1::Step JobRun::with_initials_kept(const v1::Step& step) {
  Builder& builder = session_.builder();
  v1::Step result = step;
  std::set<std::string> replaced;
  for (const v1::LoopState& state : step.loop().state()) {
    if (!state.next().empty() && state.next() != state.array()) replaced.insert(state.array());
  }
  // Such a name goes on standing for its initial array.
  for (const v1::LoopState& state : step.loop().state()) {
    if (!replaced.contains(state.array())) replaced.erase(state.initial());
  }
  for (int i = 0; v1::LoopState& state : *result.mutable_loop()->mutable_state()) {
    const std::string name = kept_name(i++);
    if (!builder.has(state.initial()) ||
        (replaced.contains(state.initial()) && !builder.is_shared(state.initial())))
      continue;
    builder.alias(name, state.initial());
    state.set_initial(name);
  }
  return result;
}

void JobRun::forget_kept_initials(const v1::Step& step) {
  for (int i = 0; i < step.loop().state_size(); ++i) session_.builder().forget(kept_name(i));
  session_.commit(false);
}

void JobRun::note_pause(const v1::Loop& loop, const Pause& pause) {
  const Builder& builder = session_.builder();
  std::map<BufferId, std::string> kept_for;
  for (const v1::LoopState& state : loop.state()) {
    if (state.initial().starts_with('\t'))
      kept_for[builder.array(state.array()).buffer()] = state.initial();
  }
  const std::map<BufferId, BufferId> aliases(pause.aliases.begin(), pause.aliases.end());
  place_.set_loop_steps(pause.step);
  place_.clear_initial();
  for (const v1::LoopState& state : loop.state()) {
    const auto alias = aliases.find(builder.array(state.array()).buffer());
    const bool is_kept = alias != aliases.end() && kept_for.contains(alias->second);
    place_.add_initial(is_kept ? kept_for.at(alias->second) : state.array());
  }
}

void JobRun::replay() {
  session_.begin_replay();
  for (int index = 0; index < place_.steps(); ++index) {
    const v1::Step& step = job_.steps(index);
    if (const std::string* name = input_made_by(step)) {
      const v1::Checkpoint::Input& input = place_.inputs().at(index);
      v1::Step stand_in;
      v1::Zeros& zeros = *stand_in.mutable_zeros();
      zeros.set_array(*name);
      zeros.set_dtype(input.dtype());
      *zeros.mutable_shape() = input.shape();
      *zeros.mutable_placement() =
          step.has_load() ? step.load().placement() : step.attach().placement();
      apply_step(session_, stand_in, false, send_);
    } else if (!has_output(step) && !changes_the_disk(step)) {
      apply_step(session_, step, false, send_);
    }
  }
  if (place_.loop_steps() > 0)
    apply_step(session_, with_initials_kept(job_.steps(int(place_.steps()))), false, send_);
  session_.end_replay();
  for (int i = 0; i < place_.arrays_size(); ++i)
    session_.restore(place_.arrays(i).name(), folder_ / file_of(place_, i),
                     place_.arrays(i).checksum());
}

}  // namespace gridloomd
