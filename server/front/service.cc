#include "server/front/service.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include "gridloom/v1/gridloom.grpc.pb.h"
#include "server/front/conversation.h"
#include "server/front/reports.h"

namespace gridloomd {
namespace {

using grpc::ServerContext;

constexpr int max_request_bytes = 16 << 20;
constexpr std::chrono::milliseconds progress_interval(100);

class Handlers final : public v1::Gridloom::Service {
 public:
  Handlers(Cluster& cluster, std::function<void()> request_shutdown)
      : cluster_(cluster), request_shutdown_(std::move(request_shutdown)) {}

  grpc::Status Session(ServerContext* context,
                       grpc::ServerReaderWriter<v1::Reply, v1::Request>* stream) override {
    with_session(*context, *stream, false, [&](gridloomd::Session& session, const Send& send) {
      Conversation conversation(session, send);
      for (v1::Request request; stream->Read(&request); request.Clear()) {
        conversation.take(std::move(request));
      }
    });
    return grpc::Status::OK;
  }

  grpc::Status Submit(ServerContext* context, const v1::Job* job,
                      grpc::ServerWriter<v1::Reply>* stream) override {
    with_session(*context, *stream, true, [&](gridloomd::Session& session, const Send& send) {
      v1::Reply end;
      try {
        check_job(cluster_, *job);
        run_job(session, *job, send);
      } catch (const Error& error) {
        to_wire(error.failure, *end.mutable_error());
        send(end);
      }
    });
    return grpc::Status::OK;
  }

  grpc::Status Explain(ServerContext*, const v1::ExplainRequest* request,
                       v1::Explanation* explanation) override {
    *explanation = explain(cluster_, *request);
    return grpc::Status::OK;
  }

  grpc::Status Cancel(ServerContext*, const v1::CancelRequest* request, v1::Empty*) override {
    const std::lock_guard lock(mutex_);
    if (const auto found = sessions_.find(SessionId{request->session()}); found != sessions_.end())
      found->second->cancel(request->steps() == 0 ? UINT64_MAX : request->steps());
    return grpc::Status::OK;
  }

  grpc::Status Status(ServerContext*, const v1::Empty*, v1::ServiceStatus* status) override {
    *status = status_of(cluster_);
    const std::lock_guard lock(mutex_);
    status->set_sessions(static_cast<int>(sessions_.size()));
    return grpc::Status::OK;
  }

  grpc::Status Shutdown(ServerContext*, const v1::Empty*, v1::Empty*) override {
    request_shutdown_();
    return grpc::Status::OK;
  }

 private:
  template <class Stream, class Body>
  void with_session(ServerContext& context, Stream& stream, bool shows_progress, const Body& body) {
    const Send send = [&](v1::Reply& reply) { stream.Write(reply); };
    Hooks hooks{.client_is_gone = [&] { return context.IsCancelled(); }};
    auto last_progress = std::chrono::steady_clock::now();
    if (shows_progress) {
      hooks.progress = [&](Int step, Int count) {
        if (std::chrono::steady_clock::now() - last_progress < progress_interval) return;
        last_progress = std::chrono::steady_clock::now();
        v1::Reply reply;
        reply.mutable_progress()->set_step(step);
        reply.mutable_progress()->set_count(count);
        send(reply);
      };
    }

    const SessionId id{++last_session_};
    gridloomd::Session session(cluster_, id, cluster_.target(), std::move(hooks));
    std::unique_lock lock(mutex_);
    sessions_.emplace(id, &session);
    lock.unlock();
    v1::Reply hello;
    hello.set_session(static_cast<std::uint64_t>(id));
    send(hello);
    body(session, send);
    lock.lock();
    sessions_.erase(id);
  }

  Cluster& cluster_;

  std::function<void()> request_shutdown_;
  std::atomic<std::uint64_t> last_session_ = 0;
  std::mutex mutex_;
  std::map<SessionId, gridloomd::Session*> sessions_;
};

}  // namespace

struct Service::Running {
  Handlers handlers;
  std::unique_ptr<grpc::Server> server;
};

Service::Service(Cluster& cluster, const Gate& gate, std::function<void()> request_shutdown)
    : running_(new Running{{cluster, std::move(request_shutdown)}, nullptr}) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;

  builder.AddListeningPort(gate.listen(), gate.credentials(), &port_);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Clients ping, to tell a frozen service from a busy one.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 1000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.SetMaxReceiveMessageSize(max_request_bytes);
  builder.RegisterService(&running_->handlers);
  running_->server = builder.BuildAndStart();
  if (!running_->server || port_ == 0)
    refuse(ErrorKind::invalid, "cannot listen on {}", gate.listen());
}

Service::~Service() {
  // The moment lets the answer to Shutdown leave.
  running_->server->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(20));
}

}  // namespace gridloomd
