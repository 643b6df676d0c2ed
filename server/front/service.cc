#include "server/front/service.h"

#include <arpa/inet.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <openssl/crypto.h>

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
  Handlers(Cluster& cluster, const std::string& token, std::function<void()> request_shutdown)
      : cluster_(cluster),
        authorization_("Bearer " + token),
        request_shutdown_(std::move(request_shutdown)) {}

  grpc::Status Session(ServerContext* context,
                       grpc::ServerReaderWriter<v1::Reply, v1::Request>* stream) override {
    return authorized(*context, [&] {
      with_session(*context, *stream, false, [&](gridloomd::Session& session, const Send& send) {
        Conversation conversation(session, send);
        for (v1::Request request; stream->Read(&request); request.Clear()) {
          conversation.take(std::move(request));
        }
      });
    });
  }

  grpc::Status Submit(ServerContext* context, const v1::Job* job,
                      grpc::ServerWriter<v1::Reply>* stream) override {
    return authorized(*context, [&] {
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
    });
  }

  grpc::Status Explain(ServerContext* context, const v1::ExplainRequest* request,
                       v1::Explanation* explanation) override {
    return authorized(*context, [&] { *explanation = explain(cluster_, *request); });
  }

  grpc::Status Cancel(ServerContext* context, const v1::CancelRequest* request,
                      v1::Empty*) override {
    return authorized(*context, [&] {
      const std::lock_guard lock(mutex_);
      const auto found = sessions_.find(SessionId{request->session()});
      if (found == sessions_.end()) return;
      found->second->cancel(request->steps() == 0 ? UINT64_MAX : request->steps());
    });
  }

  grpc::Status Status(ServerContext* context, const v1::Empty*,
                      v1::ServiceStatus* status) override {
    return authorized(*context, [&] {
      *status = status_of(cluster_);
      const std::lock_guard lock(mutex_);
      status->set_sessions(static_cast<int>(sessions_.size()));
    });
  }

  grpc::Status Shutdown(ServerContext* context, const v1::Empty*, v1::Empty*) override {
    return authorized(*context, request_shutdown_);
  }

 private:
  template <class Call>
  grpc::Status authorized(const ServerContext& context, const Call& call) const {
    const auto given = context.client_metadata().find("authorization");
    if (given == context.client_metadata().end() || given->second.size() != authorization_.size() ||
        CRYPTO_memcmp(given->second.data(), authorization_.data(), authorization_.size()) != 0) {
      return {grpc::UNAUTHENTICATED,
              "the token is missing or wrong; use the service's current connection.json"};
    }
    call();
    return grpc::Status::OK;
  }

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
  std::string authorization_;
  std::function<void()> request_shutdown_;
  std::atomic<std::uint64_t> last_session_ = 0;
  std::mutex mutex_;
  std::map<SessionId, gridloomd::Session*> sessions_;
};

// The token would cross the network in the clear.
void require_loopback(const std::string& listen) {
  const std::string host = listen.substr(0, listen.rfind(':'));
  in_addr address{};
  const bool is_ipv4_loopback =
      inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == 127;
  if (host == listen || !(is_ipv4_loopback || host == "localhost" || host == "[::1]")) {
    refuse(ErrorKind::invalid,
           "--listen takes a loopback address and a port, such as 127.0.0.1:5000, not '{}'. Reach "
           "it from other hosts through an SSH tunnel",
           listen);
  }
}

}  // namespace

struct Service::Running {
  Handlers handlers;
  std::unique_ptr<grpc::Server> server;
};

Service::Service(Cluster& cluster, const std::string& listen, const std::string& token,
                 std::function<void()> request_shutdown)
    : running_(new Running{{cluster, token, std::move(request_shutdown)}, nullptr}) {
  require_loopback(listen);
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(listen, grpc::InsecureServerCredentials(), &port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Clients ping, to tell a frozen service from a busy one.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 1000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.SetMaxReceiveMessageSize(max_request_bytes);
  builder.RegisterService(&running_->handlers);
  running_->server = builder.BuildAndStart();
  if (!running_->server || port == 0) refuse(ErrorKind::invalid, "cannot listen on {}", listen);
  address_ = fmt::format("{}:{}", listen.substr(0, listen.rfind(':')), port);
}

Service::~Service() {
  // The moment lets the answer to Shutdown leave.
  running_->server->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(20));
}

}  // namespace gridloomd
