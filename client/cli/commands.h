// The subcommands. Each prints its result, or throws.
#pragma once

#include <string>
#include <vector>

namespace gridloom::cli {

struct Options {
  std::string job, id, name, file;
  std::vector<std::string> parameters;  // each NAME=VALUE
  std::string timeline = "trace.json";
  double deadline = 0;  // seconds
  bool detaches = false;
  int ranks = 1;
  std::string device = "auto";
  std::string listen, launcher;
  std::string state_dir;
  std::string connection;
  int workers = 0;
  double latency = 0, bandwidth = 0, worker_speed = 0;  // as in the wire API's Speeds
  bool wants_private_service = false;
  bool json = false;
};

void run(const Options& options);
void submit(const Options& options);
void trace(const Options& options);
void wait(const Options& options);
void cancel(const Options& options);
void jobs(const Options& options);
void explain(const Options& options);
void up(const Options& options);
void down(const Options& options);
void status(const Options& options);
void doctor(const Options& options);
void put(const Options& options);
void get(const Options& options);
void ls(const Options& options);
void rm(const Options& options);

}  // namespace gridloom::cli
