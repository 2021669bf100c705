#include "kernels/cpu/thread_pool.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include "kernels/cpu/machine.h"

#include "kernels/runtime/per_process.h"

namespace kw::cpu {
namespace {

// Waking a sleeping thread takes tens of microseconds, so waits begin by spinning.
template <class Condition>
void SpinBriefly(const Condition& done) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (!done() && std::chrono::steady_clock::now() < limit) std::this_thread::yield();
}

class Job {
 public:
  Job(int workers, int64_t tasks, const TaskBody& body)
      : workers_(workers), tasks_(tasks), body_(body) {}

  void Work() {
    const int worker = arrived_++;
    if (worker >= workers_) return;
    const DefaultFloatingPoint floating_point;
    try {
      for (int64_t task; (task = next_++) < tasks_;) body_(task, worker);
    } catch (...) {
      next_ = tasks_;
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void RethrowError() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  const int workers_;
  const int64_t tasks_;
  const TaskBody& body_;
  std::atomic<int> arrived_{0};
  std::atomic<int64_t> next_{0};
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
};

// Never destroyed, and its threads never end: the library is linked so that it is never unloaded.
class Pool {
 public:
  void Run(Job& job, int helpers) {
    if (busy_.exchange(true)) return job.Work();
    Grow(helpers);
    {
      const std::lock_guard lock(mutex_);
      job_ = &job;
      openings_ = helpers;
    }
    for (int i = 0; i < helpers; ++i) work_offered_.notify_one();
    job.Work();

    std::unique_lock lock(mutex_);
    openings_ = 0;
    lock.unlock();
    SpinBriefly([&] { return working_ == 0; });
    lock.lock();
    work_finished_.wait(lock, [&] { return working_ == 0; });
    busy_ = false;
  }

 private:
  void Grow(int size) {
    try {
      for (; size_ < size; ++size_) std::thread([this] { Serve(); }).detach();
    } catch (const std::exception&) {
      // The system allows no more threads. Those that there are do all the work.
    }
  }

  [[noreturn]] void Serve() {
    for (;;) {
      SpinBriefly([&] { return openings_ > 0; });
      std::unique_lock lock(mutex_);
      work_offered_.wait(lock, [&] { return openings_ > 0; });
      --openings_;
      ++working_;
      Job* const job = job_;
      lock.unlock();
      job->Work();
      lock.lock();
      if (--working_ == 0) work_finished_.notify_one();
    }
  }

  std::atomic<bool> busy_{false};
  int size_ = 0;
  std::mutex mutex_;
  std::condition_variable work_offered_, work_finished_;
  Job* job_ = nullptr;
  // Changed only under the mutex; atomic so that they can be watched without it.
  std::atomic<int> openings_{0}, working_{0};
};

}  // namespace

void Team::Share(int64_t tasks, const TaskBody& body) const {
  const int workers = std::min<int64_t>(threads_, tasks);
  Job job(workers, tasks, body);
  if (host_.run) {
    host_.run(host_.context, workers, [](void* it) { static_cast<Job*>(it)->Work(); }, &job);
  } else {
    PerProcess<Pool>::Get().Run(job, workers - 1);
  }
  job.RethrowError();
}

}  // namespace kw::cpu
