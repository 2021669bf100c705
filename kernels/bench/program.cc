#include "kernels/bench/program.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace kw::bench {
namespace {

volatile std::sig_atomic_t interruption = 0;
int output_error = 0;

void WatchSignals() {
  std::signal(SIGPIPE, SIG_IGN);
  struct sigaction action = {};
  action.sa_handler = [](int number) { interruption = number; };
  action.sa_flags = SA_RESETHAND;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before;
    sigaction(number, nullptr, &before);
    if (before.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);
  }
}

}  // namespace

// A reader that has gone, as `head` does, changes no verdict.
void Print(const std::string& line) {
  if (std::puts(line.c_str()) != EOF && std::fflush(stdout) == 0) return;
  if (errno != EPIPE && errno != EBADF) output_error = errno;
}

int Interruption() { return interruption; }

int RunProgram(const std::string& name, const std::function<int()>& body) {
  const auto fail = [&](const std::string& message, int status) {
    std::fprintf(stderr, "%s: error: %s\n", name.c_str(), message.c_str());
    return status;
  };
  WatchSignals();
  try {
    // `bazel run` starts a program inside its runfiles.
    const char* const folder = std::getenv("BUILD_WORKING_DIRECTORY");
    if (folder && chdir(folder) != 0) return fail(Join("cannot enter ", folder), 1);
    const int status = body();
    if (interruption) return fail("interrupted", 128 + interruption);
    if (output_error) return fail(Join("standard output: ", std::strerror(output_error)), 1);
    return status;
  } catch (const UsageError& error) {
    return fail(Join(error.what(), " (see --help)"), 2);
  } catch (const Error& error) {
    return fail(error.what(), error.status() == KW_UNAVAILABLE ? 3 : 1);
  } catch (const std::bad_alloc&) {
    return fail("out of memory; try a smaller shape", 1);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}

}  // namespace kw::bench
