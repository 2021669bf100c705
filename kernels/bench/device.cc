#include "kernels/bench/device.h"

#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <chrono>
#include <climits>
#include <cstring>
#include <fstream>
#include <set>

namespace kw::bench {
namespace {

// The value of the first `key : value` line.
std::string Lookup(const char* path, const std::string& key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const size_t value = line.find_first_not_of(" \t:", key.size());
    if (line.rfind(key, 0) == 0 && value != std::string::npos) return line.substr(value);
  }
  return "unknown";
}

FactSink SinkOf(Fields& fields) {
  return {[](void* context, const char* key, const char* text, double number) {
            Fields& facts = *static_cast<Fields*>(context);
            text ? facts.Text(key, text) : facts.Number(key, number);
          },
          &fields};
}

// Twice the last level, which keeps a part of what is only a little too large for it.
int64_t HostCacheBytes() {
  int64_t kib = 32 << 10;
  std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kib;
  return 2 * Min(kib << 10, 256 << 20);
}

const Library& Find(const std::string& name) {
  if (name.empty()) return LinkedLibrary();
  if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") != name.npos) {
    throw UsageError("--backend: expected a name such as cpu, not '", name, "'");
  }
  return FindLibrary(name, [] { return LibraryPlace{ProgramFolder(), "kernelworks"}; });
}

}  // namespace

Device::Device(const std::string& name, Purpose purpose)
    : library(Find(name)), backend(*library.backend), services(backend.device), purpose(purpose) {
  Fields facts;
  library.Check(backend.describe(SinkOf(facts)));
  if (services) library.Check(services->stream(&stream_));
}

std::vector<const Peer*> Device::Peers() const {
  std::vector<const Peer*> peers;
  for (auto* peer = backend.first_peer ? backend.first_peer() : nullptr; peer; peer = peer->next) {
    peers.push_back(peer);
  }
  return peers;
}

kw_launch Device::Launch(const char* kernel, int threads) const {
  // A program that cares for speed does not wait for the device to check its lists.
  return {sizeof(kw_launch), kernel,  threads, {},
          stream_,           nullptr, 0,       purpose != Purpose::kTesting};
}

double Device::Time(const std::function<void()>& work) const {
  if (services) {
    double microseconds;
    library.Check(services->start_clock());
    work();
    library.Check(services->stop_clock(&microseconds));
    return microseconds;
  }
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

Fields Device::Machine(bool with_limits) const {
  Fields facts = HostMachine();
  library.Check(backend.describe(SinkOf(facts)));
  for (const Peer* peer : Peers()) peer->describe(SinkOf(facts));
  if (with_limits && backend.measure_limits) library.Check(backend.measure_limits(SinkOf(facts)));
  return facts;
}

std::vector<std::string> Device::Kernels(kw_operation operation) const {
  std::vector<std::string> names;
  while (const char* name = library.kernel_name(operation, names.size())) names.push_back(name);
  return names;
}

bool Device::Accept(kw_status status, Result& result) const {
  if (status == KW_UNAVAILABLE) throw Error(status, library.last_error());
  if (status == KW_OK) return true;
  std::string reason = library.last_error();
  if (reason.rfind(result.kernel + ": ", 0) == 0) reason.erase(0, result.kernel.size() + 2);
  result.Reject(status == KW_UNSUPPORTED ? Status::kUnsupported : Status::kFailed, reason);
  return false;
}

Memory::Memory(const Device& device, int64_t bytes, int64_t bytes_of_all_inputs)
    : device_(device), bytes_(bytes) {
#if defined(__SANITIZE_ADDRESS__)
  const bool guarded = false;  // The sanitizer guards both ends.
#else
  const bool guarded = device.purpose == Device::Purpose::kTesting;
#endif
  if (guarded) {
    const int64_t page = sysconf(_SC_PAGESIZE), usable = RoundUp(bytes, page);
    mapped_bytes_ = usable + page;
    mapping_ =
        mmap(nullptr, mapped_bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping_ == MAP_FAILED) throw std::bad_alloc();
    host_ = static_cast<char*>(mapping_) + usable - bytes;
    if (mprotect(host_ + bytes, page, PROT_NONE) != 0) throw std::bad_alloc();
  } else {
    host_ = buffer_.Reserve<char>(bytes);
  }
  std::memset(host_, 0xFF, bytes);
  const bool cold = bytes_of_all_inputs && device.purpose != Device::Purpose::kTesting &&
                    (device.services || device.purpose == Device::Purpose::kTimingCold);
  if (!(device.services || cold) || bytes == 0) return;

  if (cold) {
    // Between two uses of one copy, the others fill the cache twice over.
    int64_t cache = HostCacheBytes();
    if (device.services) device.library.Check(device.services->cache_bytes(&cache));
    copies_ = 1 + (2 * cache - 1) / Max(bytes_of_all_inputs, 1024);
    copies_ += bool(device.services);
  }
  stride_ = RoundUp(bytes, 256);
  const int64_t total = stride_ * (copies_ - 1) + bytes;
  void* memory = nullptr;
  if (device.services) device.library.Check(device.services->allocate(total, &memory));
  if (!device.services && copies_ > 1) memory = cold_copies_.Reserve<char>(total);
  placed_ = static_cast<char*>(memory);
  if (device.services) Upload();
}

Memory::~Memory() {
  if (placed_ && device_.services) device_.services->release(placed_);
  if (mapping_) munmap(mapping_, mapped_bytes_);
}

char* Memory::At(Side side) const {
  if (side == Side::kHost || !(placed_ || device_.services)) return host_;
  return placed_ + turn_++ % copies_ * stride_;
}

void Memory::Copy(char* to, const char* from, int64_t bytes) const {
  if (!device_.services) return void(std::memcpy(to, from, bytes));
  device_.library.Check(device_.services->copy(to, from, bytes));
}

void Memory::Upload() const {
  if (!placed_) return;
  Copy(placed_, host_, bytes_);
  for (int64_t done = 1; done < copies_; done *= 2) {
    Copy(placed_ + done * stride_, placed_, (Min(done, copies_ - done) - 1) * stride_ + bytes_);
  }
}

void Memory::Download() const {
  if (placed_) Copy(host_, placed_, bytes_);
}

Fields HostMachine() {
  utsname system = {};
  uname(&system);
  return Fields()
      .Text("cpu", Lookup("/proc/cpuinfo", "model name"))
      .Text("architecture", system.machine)
      .Number("cores", sysconf(_SC_NPROCESSORS_ONLN))
      .Number("l2_cache_kib", sysconf(_SC_LEVEL2_CACHE_SIZE) >> 10)
      .Number("memory_mib", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20)
      .Text("system", Join(system.sysname, " ", system.release))
      .Text("compiler", __VERSION__);
}

std::string ProgramFolder() {
  std::string path(PATH_MAX, '\0');
  path.resize(Max(readlink("/proc/self/exe", path.data(), path.size()), 0));
  return path.substr(0, path.rfind('/'));
}

std::vector<size_t> Matching(const std::vector<std::string>& names,
                             const std::vector<std::string>& parts) {
  std::set<size_t> found;
  for (const std::string& part : parts) {
    bool matched = false;
    for (size_t index = 0; index < names.size(); ++index) {
      if (part != "all" && names[index].find(part) == std::string::npos) continue;
      found.insert(index);
      matched = true;
    }
    if (matched) continue;
    std::string listed;
    for (size_t index = 0; index < names.size() && index < 50; ++index) {
      listed += "\n  " + names[index];
    }
    throw std::runtime_error(Join("no kernel's name holds '", part, "'; this --backend has ",
                                  names.size(), ":", listed));
  }
  return {found.begin(), found.end()};
}

}  // namespace kw::bench
