#include "kernels/bench/timing.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <iostream>
#include <optional>

namespace kw::bench {
namespace {

constexpr double kBudgetMicroseconds = 30e6;
constexpr double kSamplesThatNeedNoWarmUp = 25;

double TimeBatch(const Device& device, const Contender& contender, int64_t calls) {
  kw_status status = KW_OK;
  const double elapsed = device.Time([&] {
    for (int64_t call = 0; call < calls && status == KW_OK; ++call) status = contender.call();
  });
  device.Accept(status, *contender.result);
  return elapsed / calls;
}

// Cores differ in speed, by design or by their neighbours' load. For the length of a one-thread
// sample this stays on its core, and the peer is told to run there too.
class OnOneCore {
 public:
  OnOneCore() : core_(sched_getcpu()) {
    if (core_ < 0 || sched_getaffinity(0, sizeof allowed_, &allowed_) != 0) return;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(core_, &one);
    pinned_ = sched_setaffinity(0, sizeof one, &one) == 0;
  }
  ~OnOneCore() {
    if (pinned_) sched_setaffinity(0, sizeof allowed_, &allowed_);
  }
  std::string Json() const { return pinned_ ? Join(core_) : "null"; }

 private:
  const int core_;
  cpu_set_t allowed_;
  bool pinned_ = false;
};

void WaitForTurn(const Result& result, const std::optional<OnOneCore>& core) {
  Fields turn;
  turn.Text("implementation", result.implementation).Raw("case", result.problem.Json());
  turn.Raw("core", core ? core->Json() : "null");
  Print(turn.Json());
  if (std::string line; !std::getline(std::cin, line) && !Interruption()) {
    throw std::runtime_error("--interleave: standard input has ended");
  }
}

void ShowProgress(const std::string& text) {
  if (isatty(STDERR_FILENO)) std::fprintf(stderr, "\r\x1b[K%s", text.c_str());
}

}  // namespace

double Verify(const Device& device, const Contender& contender,
              const std::function<std::string()>& check) {
  Result& result = *contender.result;
  ShowProgress("verifying " + result.kernel);
  const double elapsed = TimeBatch(device, contender, 1);
  if (result.status == Status::kPassed) {
    if (const std::string fault = check(); !fault.empty()) result.Reject(Status::kIncorrect, fault);
  }
  ShowProgress("");
  return elapsed;
}

Timer::Timer(const Flags& flags)
    : repetitions_(flags.Given("repetitions") ? flags.Integer("repetitions", 1, 100000) : 0),
      sample_us_(1e3 * flags.Real("sample_ms", 1e4)),
      interleaved_(flags.Given("interleave")) {}

void Timer::Measure(const Device& device, const std::vector<Contender>& contenders,
                    double round_us) const {
  const int64_t rounds =
      repetitions_ ? repetitions_ : std::clamp(kBudgetMicroseconds / round_us, 3.0, 9.0);
  for (int64_t round = 0; round < rounds && !Interruption(); ++round) {
    ShowProgress(Join("timing, round ", round + 1, " of ", rounds));
    for (const Contender& contender : contenders) {
      Result& result = *contender.result;
      if (result.status != Status::kPassed || Interruption()) continue;
      std::optional<OnOneCore> core;
      if (interleaved_ && result.problem.Get("threads") == "1") core.emplace();
      if (interleaved_) WaitForTurn(result, core);
      if (Interruption()) break;
      // A call that already fills a sample is its own warm-up; the verifying call came before it.
      const bool slow = result.samples_us.empty()
                            ? round_us / contenders.size() > kSamplesThatNeedNoWarmUp * sample_us_
                            : result.samples_us.back() > sample_us_;
      const double warm_up = slow ? sample_us_ : TimeBatch(device, contender, 1);
      const double calls = std::ceil(sample_us_ / std::max(warm_up, 0.1));
      const double sample = TimeBatch(device, contender, calls);
      if (result.status == Status::kPassed) result.samples_us.push_back(sample);
    }
  }
  ShowProgress("");
}

}  // namespace kw::bench
