#include "preprocess/worker_pool.h"

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace edgert::preprocess {

struct WorkerPool::State {
  std::mutex in_use;
  std::mutex mutex;
  std::condition_variable work_arrived;
  std::condition_variable work_done;
  std::vector<std::thread> threads;
  const void* body = nullptr;
  Call call = nullptr;
  int unclaimed = 0;
  int unfinished = 0;
  std::exception_ptr failure;
  bool stopping = false;

  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    {
      const std::lock_guard lock(mutex);
      stopping = true;
    }
    work_arrived.notify_all();
    for (std::thread& thread : threads) thread.join();
  }

  void take_parts(std::unique_lock<std::mutex>& lock) {
    while (unclaimed > 0) {
      const int part = --unclaimed;
      std::exception_ptr thrown;
      lock.unlock();
      try {
        call(body, part);
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      if (thrown) failure = thrown;
      if (--unfinished == 0) work_done.notify_one();
    }
  }

  void help() {
    std::unique_lock lock(mutex);
    while (!stopping) {
      take_parts(lock);
      work_arrived.wait(lock, [&] { return stopping || unclaimed > 0; });
    }
  }
};

WorkerPool::WorkerPool(int helpers) : state_(std::make_unique<State>()) {
  for (int i = 0; i < helpers; ++i) state_->threads.emplace_back(&State::help, state_.get());
}

WorkerPool::~WorkerPool() {
  // A forked child has the threads' handles but not the threads, so joining would hang.
  if (process_.forked()) [[maybe_unused]]
    const State* abandoned = state_.release();
}

void WorkerPool::run(int parts, const void* body, Call call) {
  State& state = *state_;
  std::unique_lock turn(state.in_use, std::defer_lock);
  if (parts == 1 || process_.forked() || !turn.try_lock()) {
    for (int part = 0; part < parts; ++part) call(body, part);
    return;
  }
  std::unique_lock lock(state.mutex);
  state.body = body;
  state.call = call;
  state.unclaimed = state.unfinished = parts;
  state.work_arrived.notify_all();
  state.take_parts(lock);
  state.work_done.wait(lock, [&] { return state.unfinished == 0; });
  if (state.failure) std::rethrow_exception(std::exchange(state.failure, nullptr));
}

}  // namespace edgert::preprocess
