#include "service.h"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>
#include <gridloom/errors.h>
#include <gridloom/v1/gridloom.grpc.pb.h>
#include <grpcpp/create_channel.h>

#include <algorithm>
#include <chrono>
#include <optional>

#include "proto/user_dirs.h"
#include "text.h"

namespace gridloom::detail {
namespace {

// How long a service may take over what it answers at once: connecting, a ping, Status or Cancel.
constexpr int patience_ms = 10'000;

v1::Connection read_connection(const std::filesystem::path& file) try {
  v1::Connection connection;
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  const bool parsed = JsonStringToMessage(read_text(file), &connection, options).ok();
  const auto printable = [](unsigned char c) { return c >= ' ' && c <= '~'; };
  // gRPC aborts the process on metadata that is not printable.
  if (!parsed || connection.address().empty() ||
      !std::ranges::all_of(connection.token(), printable)) {
    throw FileError(fmt::format(
        "{} is not a connection file: name the connection.json in the service's state directory",
        file.string()));
  }
  return connection;
} catch (const MissingFile&) {
  throw ServiceLost(fmt::format(
      "no service is running: {} does not exist. Start one with `gridloom up`", file.string()));
}

std::shared_ptr<grpc::Channel> channel_to(const v1::Connection& connection) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // Retries would keep a copy of what is sent, and work must not run twice.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A shared subchannel would bring along its back-off from an earlier service at this address.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, patience_ms);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, patience_ms);
  // While no call is waiting, gRPC looks for the answer to a ping only every five seconds.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 2 * patience_ms);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetMaxReceiveMessageSize(-1);
  if (!connection.name().empty()) arguments.SetSslTargetNameOverride(connection.name());
  return grpc::CreateCustomChannel(
      connection.address(),
      connection.certificate().empty()
          ? grpc::InsecureChannelCredentials()
          : grpc::SslCredentials({.pem_root_certs = connection.certificate()}),
      arguments);
}

struct Context : grpc::ClientContext {
  explicit Context(const v1::Connection& connection) {
    AddMetadata("authorization", "Bearer " + connection.token());
  }
};

void throw_if_abandoned(const std::stop_token& abandon) {
  if (abandon.stop_requested()) throw Cancelled("stopped waiting for the service");
}

}  // namespace

std::filesystem::path connection_file_in(const std::filesystem::path& state_dir) {
  return state_dir / "connection.json";
}

std::filesystem::path connection_from_environment() {
  const char* named = std::getenv("GRIDLOOM_CONNECTION");
  return named ? named : "";
}

std::filesystem::path default_connection_file() {
  const std::filesystem::path named = connection_from_environment();
  return named.empty() ? connection_file_in(default_state_dir()) : named;
}

void throw_error(const v1::Error& error) {
  const std::string& message = error.message();
  switch (error.kind()) {
    case v1::Error::INVALID: throw InvalidRequest(message);
    case v1::Error::TYPE: throw TypeError(message);
    case v1::Error::SHAPE: throw ShapeError(message);
    case v1::Error::INDEX: throw IndexError(message);
    case v1::Error::COMPILE: throw CompileError(message);
    case v1::Error::KERNEL: throw KernelError(message);
    case v1::Error::FILE: throw FileError(message);
    case v1::Error::OUT_OF_MEMORY: throw OutOfMemory(message);
    case v1::Error::CANCELLED:
      throw Cancelled(message, error.has_step() ? std::optional(error.step()) : std::nullopt);
    case v1::Error::LOST: throw ServiceLost(message);
    default: throw Error(message);
  }
}

struct Service::Channel {
  explicit Channel(const std::filesystem::path& file)
      : file(file), connection(read_connection(file)), stub(channel_to(connection)) {}

  [[noreturn]] void fail(const grpc::Status& status) const {
    switch (status.error_code()) {
      case grpc::INVALID_ARGUMENT:
      case grpc::RESOURCE_EXHAUSTED: throw InvalidRequest(status.error_message());
      case grpc::UNAUTHENTICATED:
        throw ServiceLost(
            fmt::format("the service at {} refused the token in {}: use the "
                        "connection file that this service wrote",
                        connection.address(), file.string()));
      default:
        throw ServiceLost(fmt::format(
            "the service at {} is gone or does not answer ({}): see its log, and start it again",
            connection.address(), status.ok() ? "it ended the session" : status.error_message()));
    }
  }

  template <class Request, class Reply>
  using Method = grpc::Status (v1::Gridloom::Stub::*)(grpc::ClientContext*, const Request&, Reply*);

  template <class Request, class Reply>
  Reply await(Method<Request, Reply> method, const Request& request, const std::stop_token& abandon,
              std::chrono::system_clock::time_point deadline =
                  std::chrono::system_clock::time_point::max()) {
    Context context(connection);
    context.set_deadline(deadline);
    const std::stop_callback on_abandon(abandon, [&] { context.TryCancel(); });
    Reply reply;
    const grpc::Status status = (stub.*method)(&context, request, &reply);
    throw_if_abandoned(abandon);
    if (!status.ok()) fail(status);
    return reply;
  }

  template <class Request, class Reply>
  Reply ask(Method<Request, Reply> method, const Request& request) {
    return await(method, request, {},
                 std::chrono::system_clock::now() + std::chrono::milliseconds(patience_ms));
  }

  std::filesystem::path file;
  v1::Connection connection;
  v1::Gridloom::Stub stub;
};

// gRPC's blocking calls do their I/O on the calling thread, so a round trip has no thread hop.
class Service::SessionCall final : public Stream {
 public:
  explicit SessionCall(Channel& channel)
      : channel_(channel), context_(channel.connection), call_(channel.stub.Session(&context_)) {}

  void write(const v1::Request& request) override {
    if (has_ended_ || !call_->Write(request)) {
      const std::lock_guard lock(reading_);
      fail();
    }
  }

  void read(v1::Reply& reply) override {
    const std::lock_guard lock(reading_);
    if (end_ || !call_->Read(&reply)) fail();
    if (note_loss(reply)) fail();
  }

  void abort() override { context_.TryCancel(); }

 private:
  bool note_loss(const v1::Reply& reply) {
    if (reply.error().kind() == v1::Error::LOST) loss_ = reply.error();
    return loss_.has_value();
  }

  [[noreturn]] void fail() {
    has_ended_ = true;
    if (!end_) {
      // Finish blocks while replies are unread.
      for (v1::Reply unread; call_->Read(&unread);) note_loss(unread);
      end_ = call_->Finish();
    }
    if (loss_) throw_error(*loss_);
    channel_.fail(*end_);
  }

  Channel& channel_;
  Context context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::Request, v1::Reply>> call_;
  std::atomic<bool> has_ended_ = false;
  std::mutex reading_;  // guards the next two as well
  std::optional<grpc::Status> end_;
  std::optional<v1::Error> loss_;
};

Service::Service(const std::filesystem::path& connection_file)
    : channel_(std::make_unique<Channel>(connection_file)) {}

Service::~Service() = default;

const std::string& Service::address() const { return channel_->connection.address(); }

std::unique_ptr<Stream> Service::open_session() const {
  return std::make_unique<SessionCall>(*channel_);
}

v1::JobInfo Service::submit(const v1::Submission& submission,
                            const std::stop_token& abandon) const {
  v1::JobInfo info = channel_->await(&v1::Gridloom::Stub::Submit, submission, abandon);
  if (info.id().empty()) throw_error(info.error());
  return info;
}

void Service::watch(const v1::WatchRequest& request,
                    const std::function<void(const v1::Reply&)>& on_reply,
                    const std::stop_token& abandon) const {
  Context context(channel_->connection);
  const std::stop_callback on_abandon(abandon, [&] { context.TryCancel(); });
  const auto call = channel_->stub.Watch(&context, request);
  for (v1::Reply reply; call->Read(&reply);) {
    if (reply.has_error()) throw_error(reply.error());
    on_reply(reply);
  }
  if (const auto status = call->Finish(); !status.ok()) {
    throw_if_abandoned(abandon);
    channel_->fail(status);
  }
}

v1::Explanation Service::explain(const v1::ExplainRequest& request,
                                 const std::stop_token& abandon) const {
  v1::Explanation explanation = channel_->await(&v1::Gridloom::Stub::Explain, request, abandon);
  if (explanation.has_error()) throw_error(explanation.error());
  return explanation;
}

v1::Diagnosis Service::diagnose(const std::stop_token& abandon) const {
  return channel_->await(&v1::Gridloom::Stub::Diagnose, v1::Empty(), abandon);
}

void Service::cancel(std::uint64_t session, std::uint64_t steps) const {
  v1::CancelRequest request;
  request.set_session(session);
  request.set_steps(steps);
  channel_->ask(&v1::Gridloom::Stub::Cancel, request);
}

void Service::cancel(const std::string& job) const {
  v1::CancelRequest request;
  request.set_job(job);
  channel_->ask(&v1::Gridloom::Stub::Cancel, request);
}

v1::JobList Service::jobs() const { return channel_->ask(&v1::Gridloom::Stub::Jobs, v1::Empty()); }

v1::ServiceStatus Service::status() const {
  return channel_->ask(&v1::Gridloom::Stub::Status, v1::Empty());
}

void Service::shutdown() const { channel_->ask(&v1::Gridloom::Stub::Shutdown, v1::Empty()); }

}  // namespace gridloom::detail
