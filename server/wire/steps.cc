#include "server/wire/steps.h"

#include <boost/locale/encoding_utf.hpp>

#include "server/store/catalogue.h"
#include "server/wire/arguments.h"

namespace gridloomd {
namespace {

void describe(const std::string& name, const Array& array, v1::Reply& reply) {
  v1::ArrayInfo& info = *reply.mutable_array();
  info.set_array(name);
  info.set_dtype(array.type.name());
  for (const Int extent : array.shape()) info.add_shape(extent);
}

std::span<const Int> as_span(const google::protobuf::RepeatedField<Int>& values) {
  return {values.data(), values.data() + values.size()};
}

template <class Message>
std::pair<ElementType, Dims> type_and_shape(const Message& message) {
  const ElementType type =
      ElementType::named(message.dtype().empty() ? "float64" : message.dtype());
  return {type, checked_shape(as_span(message.shape()), type.size)};
}

const std::string& id_of(const v1::Kernel& kernel) {
  return kernel.id().empty() ? kernel.name() : kernel.id();
}

FileSpec spec_of(const v1::File& file) {
  return {file.path(),
          file.dataset(),
          from_wire(file.index()),
          {file.chunks().begin(), file.chunks().end()},
          file.compression()};
}

void locate(Session& session, const std::string& name, v1::Reply& reply) {
  session.refuse_in_loop("locate an array");
  const Array& array = session.builder().array(name);
  describe(name, array, reply);
  for (int worker = 0; worker < session.workers(); ++worker) {
    const Box box = array.layout.box_of(worker);
    v1::Shard& shard = *reply.add_shards();
    shard.set_worker(worker);
    shard.mutable_low()->Add(box.low.begin(), box.low.end());
    shard.mutable_high()->Add(box.high.begin(), box.high.end());
    shard.set_bytes(box.volume() * array.type.size);
  }
}

void list(Session& session, v1::Catalogue& listed) {
  session.refuse_in_loop("list the published arrays");
  for (const Catalogue::Entry& found : Catalogue(session.catalogue()).list()) {
    v1::Catalogue::Entry& entry = *listed.add_arrays();
    entry.set_name(found.name);
    entry.set_dtype(found.type);
    entry.mutable_shape()->Add(found.shape.begin(), found.shape.end());
    entry.set_bytes(found.bytes);
  }
}

void begin_loop(Builder& builder, const v1::Loop& loop, Int first_step = 0) {
  std::vector<Builder::State> state;
  for (const v1::LoopState& variable : loop.state()) {
    state.push_back({variable.array(), variable.initial()});
  }
  builder.begin_loop(loop.count(), loop.step(), state, first_step);
}

// An error that names its step already.
class LocatedError : public Error {
  using Error::Error;
};

void apply_loop(Session& session, const v1::Loop& loop, const Send& send, Int first_step) {
  begin_loop(session.builder(), loop, first_step);
  try {
    for (const v1::Step& step : loop.body()) {
      if (step.has_begin_loop() || step.has_end_loop()) {
        refuse(ErrorKind::invalid, "begin_loop and end_loop cannot be in the body of `loop`");
      }
      apply_step(session, step, true, send);
    }
  } catch (const Error&) {
    session.builder().abandon_loop();
    throw;
  }
  std::vector<std::string> next;
  for (const v1::LoopState& variable : loop.state()) {
    next.push_back(variable.next().empty() ? variable.array() : variable.next());
  }
  session.builder().end_loop(next);
}

void read(Session& session, const std::string& name, v1::Reply& reply, const Send& send) {
  describe(name, session.builder().array(name), reply);
  session.read(name, [&](std::string&& bytes, bool is_last) {
    reply.set_data(std::move(bytes));
    if (is_last) return;
    reply.set_more(true);
    send(reply);
    reply.Clear();
  });
}

// Returns the name of the array that the step makes, if any.
const std::string* dispatch(Session& session, const v1::Step& step, v1::Reply& reply,
                            const Send& send, Int first_step) {
  Builder& builder = session.builder();
  switch (step.kind_case()) {
    case v1::Step::kKernel:
      builder.define_kernel(id_of(step.kernel()), from_wire(step.kernel()));
      break;
    case v1::Step::kFunction:
      builder.define_function(id_of(step.function()), from_wire(step.function()));
      break;
    case v1::Step::kLocate: locate(session, step.locate(), reply); break;
    case v1::Step::kZeros: {
      auto [type, shape] = type_and_shape(step.zeros());
      if (const std::string& like = step.zeros().like(); !like.empty()) {
        if (step.zeros().dtype().empty()) type = builder.array(like).type;
        if (shape.empty()) shape = builder.array(like).shape();
        checked_shape(shape, type.size);
      }
      builder.create(step.zeros().array(), type, shape, true,
                     {from_wire(step.zeros().placement()), step.zeros().like()});
      return &step.zeros().array();
    }
    case v1::Step::kView: {
      const v1::View& view = step.view();
      builder.view(view.array(), view.of(), from_wire(view.index()), as_span(view.axes()));
      return &view.array();
    }
    case v1::Step::kLaunch: {
      const v1::Launch& launch = step.launch();
      reply.set_repeatable(builder.launch(launch.kernel(), from_wire(launch.args(), builder),
                                          from_wire(launch.over()), step.origin()));
      break;
    }
    case v1::Step::kCall: {
      const v1::Call& call = step.call();
      const bool made = builder.call(call.array(), from_wire(call, builder), step.origin());
      // Its verdict depends on the values of its bounds.
      if (call.function() == "integers") reply.set_repeatable(false);
      return made ? &call.array() : nullptr;
    }
    case v1::Step::kLoop: apply_loop(session, step.loop(), send, first_step); break;
    case v1::Step::kBeginLoop: begin_loop(builder, step.begin_loop()); break;
    case v1::Step::kEndLoop: {
      const v1::EndLoop& end = step.end_loop();
      end.abandon() ? builder.abandon_loop()
                    : builder.end_loop(std::vector(end.next().begin(), end.next().end()));
      break;
    }
    case v1::Step::kUntil: builder.until(step.until()); break;
    case v1::Step::kLoad:
      session.load(step.load().array(), spec_of(step.load()), from_wire(step.load().placement()));
      return &step.load().array();
    case v1::Step::kSave: session.save(step.save().array(), spec_of(step.save())); break;
    case v1::Step::kPublish: session.publish(step.publish().array(), step.publish().name()); break;
    case v1::Step::kAttach:
      session.attach(step.attach().array(), step.attach().name(),
                     from_wire(step.attach().placement()));
      return &step.attach().array();
    case v1::Step::kUnpublish: session.unpublish(step.unpublish()); break;
    case v1::Step::kList: list(session, *reply.mutable_catalogue()); break;
    case v1::Step::kRead: read(session, step.read(), reply, send); break;
    case v1::Step::kFree: builder.forget(step.free()); break;
    case v1::Step::kUpload: {
      const auto [type, shape] = type_and_shape(step.upload());
      session.begin_upload(step.upload().array(), type, shape,
                           from_wire(step.upload().placement()));
      return &step.upload().array();
    }
    case v1::Step::kData: session.upload(step.data()); break;
    case v1::Step::kTune: session.tune(from_wire(step.tune())); break;
    case v1::Step::kTrace: session.trace(step.trace()); break;
    case v1::Step::kCosts:
      session.sync();
      to_wire(session.costs(), *reply.mutable_costs());
      break;
    case v1::Step::kSync: session.sync(); break;
    case v1::Step::KIND_NOT_SET:
      refuse(ErrorKind::invalid, "a step is empty, or of a kind that this service does not know");
  }
  return nullptr;
}

}  // namespace

v1::Reply apply_step(Session& session, const v1::Step& step, bool waited, const Send& send,
                     Int first_step) {
  try {
    v1::Reply reply;
    reply.set_repeatable(true);
    const std::string* made = dispatch(session, step, reply, send, first_step);
    if (!session.commit(waited, step.origin())) reply.set_repeatable(false);
    if (made != nullptr && waited) describe(*made, session.builder().array(*made), reply);
    return reply;
  } catch (const LocatedError&) {
    throw;
  } catch (Error& error) {
    // What earlier work raises through this step has its own origin.
    const ErrorKind kind = error.failure.kind;
    if (kind != ErrorKind::kernel && kind != ErrorKind::cancelled) {
      error.failure.message = located(step.origin(), error.what());
    }
    throw LocatedError(error.failure);
  }
}

void define_sources(Session& session, const v1::Job& job) {
  for (const v1::Kernel& kernel : job.kernels())
    session.builder().define_kernel(id_of(kernel), from_wire(kernel));
  for (const v1::Kernel& function : job.functions())
    session.builder().define_function(id_of(function), from_wire(function));
}

void to_wire(const Failure& failure, v1::Error& error) {
  error.set_kind(static_cast<v1::Error::Kind>(failure.kind));
  // A compiler's log, or a name that was cut short, need not be valid UTF-8.
  error.set_message(boost::locale::conv::utf_to_utf<char>(failure.message));
  if (failure.step) error.set_step(*failure.step);
}

void to_wire(const Costs& costs, v1::Costs& wire) {
  wire.set_compiling(costs.compiling);
  wire.set_kernels(costs.kernels);
  wire.set_exchange(costs.exchange);
  wire.set_input_output(costs.input_output);
  wire.set_bytes_exchanged(costs.bytes_exchanged);
  wire.set_bytes_in_and_out(costs.bytes_in_and_out);
}

Failure from_wire(const v1::Error& error) {
  return {static_cast<ErrorKind>(error.kind()), error.message(),
          error.has_step() ? std::optional(error.step()) : std::nullopt};
}

}  // namespace gridloomd
